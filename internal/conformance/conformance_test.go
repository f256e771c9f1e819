package conformance_test

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/conformance"
)

// corpus returns the named scenarios and the generated ones.
func corpus(t testing.TB) []scenario {
	t.Helper()
	scenarios, err := conformance.All()
	require.NoError(t, err)
	return scenarios
}

func namedScenarios(t testing.TB) []scenario {
	t.Helper()
	scenarios, err := conformance.Named()
	require.NoError(t, err)
	return scenarios
}

func TestConformance(t *testing.T) {
	backends := allBackends(t)
	for _, s := range corpus(t) {
		if s.Wart != "" {
			continue // graph/warts_test.go has the right behaviour
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			for _, b := range backends {
				t.Run(b.name, func(t *testing.T) {
					p := newPlayer(t, s, b.store(t))
					for _, a := range s.Script {
						p.check(a, p.play(a))
					}
				})
				t.Run(b.name+"_rebuilt", func(t *testing.T) {
					p := newPlayer(t, s, b.store(t))
					for _, a := range s.Script {
						store, done := b.reopen(t)
						p.rebuild(store)
						outcome := outcomeOf(a, p.act(a))
						p.rebuild(store)
						p.check(a, p.observe(outcome))
						done()
					}
				})
			}
		})
	}
}

func TestScenariosHoldUnderShuffledTiming(t *testing.T) {
	for _, s := range corpus(t) {
		if s.Wart != "" {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			for seed := range uint64(4) {
				synctest.Test(t, func(t *testing.T) {
					p := newPlayer(t, s, checkpoint.NewMemory())
					p.options = append(conformance.Shuffled(seed), graph.WithDurability(graph.Durability(seed%3)))
					for _, a := range s.Script {
						p.check(a, p.play(a))
					}
				})
			}
		})
	}
}

// A player plays one scenario's script on one thread.
type player struct {
	t        *testing.T
	scenario scenario
	world    world
	id       string
	thread   *graph.Thread[corpusState]
	// options go to every call.
	options []graph.RunOption
	// history and ids hold the checkpoints seen so far, oldest first.
	history []entry
	ids     []int64
}

func newPlayer(t *testing.T, s scenario, store checkpoint.Store) *player {
	t.Helper()
	p := &player{t: t, scenario: s, id: uuid.NewString()}
	p.rebuild(store)
	return p
}

func (p *player) rebuild(store checkpoint.Store) {
	g, err := p.world.build("corpus", &p.scenario.Graph, graph.WithCheckpointer(store))
	require.NoError(p.t, err)
	p.thread = g.Thread(p.id)
}

func (p *player) play(a action) observation { return p.observe(outcomeOf(a, p.act(a))) }

// A reply is what a call on a thread returned.
type reply struct {
	*graph.Snapshot[corpusState]
	err error
}

func replyOf(s *graph.Snapshot[corpusState], err error) reply { return reply{s, err} }

func (p *player) act(a action) reply {
	ctx := p.t.Context()
	options := append(graph.RunOptions{graph.WithStepLimit(cmp.Or(a.Limit, 100))}, p.options...)
	switch a.Do {
	case "invoke":
		return replyOf(p.thread.Invoke(ctx, a.Input.Write, options))
	case "continue":
		return replyOf(p.thread.Continue(ctx, options...))
	case "resume":
		return replyOf(p.thread.Resume(ctx, p.answer(a), options...))
	case "replay":
		return replyOf(p.thread.Replay(ctx, p.ids[*a.At], options...))
	case "update":
		if a.At != nil {
			options = append(options, graph.At(p.ids[*a.At]))
		}
		if a.As != "" {
			return replyOf(p.thread.Update(ctx, a.Update.Write, options, graph.As(conformance.NodeName(a.As))))
		}
		return replyOf(p.thread.Update(ctx, a.Update.Write, options))
	default:
		return reply{err: errors.New("unknown action " + a.Do)}
	}
}

func (p *player) answer(a action) any {
	if a.Answer != nil {
		return *a.Answer
	}
	head, err := p.thread.State(p.t.Context())
	require.NoError(p.t, err)
	answers := graph.Answers{}
	for text, answer := range a.Answers {
		asked := false
		for _, q := range head.Interrupts {
			if p.text(q) == text {
				answers[q.ID], asked = answer, true
			}
		}
		if !asked {
			answers[text] = answer
		}
	}
	return answers
}

func (p *player) text(q graph.Question) (text string) {
	require.NoError(p.t, q.Decode(&text))
	return text
}

func outcomeOf(a action, r reply) string {
	switch {
	case r.err == nil && a.Do == "update":
		return "updated"
	case r.err == nil:
		return string(r.Status)
	}
	for _, known := range []struct {
		name string
		err  error
	}{
		{"node", errScripted}, {"conflict", graph.ErrConflict}, {"limit", graph.ErrStepLimit},
		{"ambiguous_resume", graph.ErrAmbiguousResume}, {"ambiguous_update", graph.ErrAmbiguousUpdate},
		{"unknown_node", graph.ErrUnknownNode}, {"empty_thread", graph.ErrEmptyThread},
		{"unfinished", graph.ErrUnfinished}, {"no_question", graph.ErrNoQuestion},
	} {
		if errors.Is(r.err, known.err) {
			return "error:" + known.name
		}
	}
	return "error: " + r.err.Error()
}

func sorted(names []string) []string {
	return append([]string{}, slices.Sorted(slices.Values(names))...)
}

// observe reads the thread back. It also checks that the past has not changed.
func (p *player) observe(outcome string) observation {
	ctx := p.t.Context()
	o := observation{Outcome: outcome, Values: new(values), Next: []string{}, Interrupts: []string{}, Runs: maps.Clone(p.world.runs), History: []entry{}}
	head, err := p.thread.State(ctx)
	if errors.Is(err, graph.ErrEmptyThread) {
		return o
	}
	require.NoError(p.t, err)
	o.Values, o.Next = new(head.State.Values()), sorted(head.Next)
	for _, q := range head.Interrupts {
		o.Interrupts = append(o.Interrupts, p.text(q))
	}
	slices.Sort(o.Interrupts)

	var past []*graph.Snapshot[corpusState]
	for s, err := range p.thread.History(ctx) {
		require.NoError(p.t, err)
		past = append(past, s)
	}
	slices.Reverse(past)
	require.GreaterOrEqual(p.t, len(past), len(p.history), "checkpoints are missing")
	for i, s := range past {
		e := entry{Step: s.Step, Parent: slices.Index(p.ids, s.Parent), Source: string(s.Source), Next: sorted(s.Next), Values: s.State.Values()}
		if i < len(p.history) {
			require.Equal(p.t, p.history[i], e, "checkpoint %d changed", i)
			continue
		}
		p.history, p.ids, o.History = append(p.history, e), append(p.ids, s.ID), append(o.History, e)
	}
	return o
}

// check compares an observation with what was recorded.
func (p *player) check(a action, got observation) {
	p.t.Helper()
	want := a.Expect
	runs := map[string]int{}
	maps.Copy(runs, got.Runs)
	for name, spare := range want.Spare {
		if most := want.Runs[name]; runs[name] >= most-spare && runs[name] <= most {
			runs[name] = most
		}
	}
	if got.Runs, got.Spare = runs, want.Spare; want.Runs == nil {
		want.Runs = map[string]int{}
	}
	if want.Values == nil {
		got.Values = nil
	}
	if want.Next == nil {
		got.Next = nil
	}
	if want.Interrupts == nil {
		got.Interrupts = nil
	}
	require.Equal(p.t, want, got, "after %q", a.Do)
}
