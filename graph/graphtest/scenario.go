package graphtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/internal/jsondiff"
)

// A Scenario is one thread from its input to its end. Playing it passes
// breakpoints and skips sleeps.
type Scenario[S any] struct {
	// Graph builds the graph afresh, with its fakes, for each play. If it has a
	// checkpointer, that must be new too; if not, it gets one in memory, which
	// runs no OnCommit function.
	Graph func() (*graph.Graph[S], error)
	// Input, which may be nil, makes the first writes.
	Input func(*S)
	// Answer returns the answer to a question, [graph.ErrDeadline] to let its
	// deadline pass, or nil to leave it open. After a crash it may be asked again.
	Answer func(graph.Question) any
	// Signal returns the value of a signal that the thread waits for, or nil if it does not
	// come. Then any timer or deadline beside it passes. After a crash it may be asked again.
	Signal func(name string) any
	// Scratch names channels whose copies nodes may change without writing them
	// back. Doing that to any other fails the test, as a write that was forgotten.
	Scratch []string
}

const (
	scenarioThread = "scenario"
	// scenarioSeed has every play make the same ids.
	scenarioSeed = "5ce7a210-0000-4000-8000-000000000000"
	// maxCalls ends a thread that pauses for ever.
	maxCalls = 1000
)

// Run plays a scenario, and returns its final state and its trace. An error
// from the graph ends the test.
func Run[S any](t testing.TB, s Scenario[S]) (*S, *Trace) {
	t.Helper()
	p := s.baseline(t)
	return p.state, p.trace
}

// A performance is one play of a scenario.
type performance[S any] struct {
	Scenario[S]
	graph   *graph.Graph[S]
	effects ledger

	// These are set by finish.
	state  *S
	values map[string]jsontext.Value
	trace  *Trace
}

func (s Scenario[S]) prepare(t testing.TB) *performance[S] {
	t.Helper()
	g, err := s.Graph()
	if err == nil && g.Checkpointer() == nil {
		g, err = g.With(graph.WithCheckpointer(hookless{checkpoint.NewMemory()}))
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := checkpoint.Stat(t.Context(), g.Checkpointer(), scenarioThread); err == nil {
		t.Fatal("Scenario.Graph must give each graph a new checkpointer, or none")
	}
	return &performance[S]{Scenario: s, graph: g}
}

// hookless stands in for a SQL store, and so drops the hooks that need one.
type hookless struct{ checkpoint.Store }

func (s hookless) Append(ctx context.Context, c checkpoint.Commit) error {
	c.Hooks = nil
	return s.Store.Append(ctx, c)
}

// baseline plays the scenario undisturbed.
func (s Scenario[S]) baseline(t testing.TB) *performance[S] {
	t.Helper()
	p := s.prepare(t)
	var mu sync.Mutex
	forgotten := map[string]bool{}
	watch := watchCopies(func(node, channel string) {
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains(s.Scratch, channel) {
			forgotten[fmt.Sprintf("node %q changed its copy of channel %q and never wrote it back", node, channel)] = true
		}
	})
	if err := p.finish(t.Context(), graph.WithMiddleware(watch)); err != nil {
		t.Fatal(err)
	}
	for _, fault := range sorted(forgotten) {
		t.Errorf("%s; write it, or list the channel in Scenario.Scratch", fault)
	}
	return p
}

// finish takes the thread from wherever it stands to its end, and notes how that is.
func (p *performance[S]) finish(ctx context.Context, options ...graph.RunOption) error {
	result, err := p.drive(ctx, p.graph, options...)
	if err != nil {
		return err
	}
	d, err := checkpoint.Export(ctx, p.graph.Checkpointer(), scenarioThread)
	if err != nil {
		return err
	}
	l, err := d.Log()
	if err != nil {
		return err
	}
	p.state, p.trace = result.State, traceOf(d, transcribe(d.Records))
	p.values, err = l.Head.Values()
	return err
}

// drive makes whatever call the thread needs next, until it needs none. It goes
// by what is stored, as a program that has just started would.
func (p *performance[S]) drive(ctx context.Context, g *graph.Graph[S], options ...graph.RunOption) (*graph.Snapshot[S], error) {
	ctx = context.WithValue(ctx, ledgerKey{}, &p.effects)
	thread := g.Thread(scenarioThread)
	options = append(options, graph.WaitIfBusy())
	result, err := thread.State(ctx)
	if errors.Is(err, graph.ErrEmptyThread) {
		result, err = thread.Invoke(ctx, p.input, graph.RunOptions(options))
	}
	for range maxCalls {
		if err != nil || result.Status == graph.Done {
			return result, err
		}
		var answers graph.Answers
		var expired []*checkpoint.Record
		if result.Status == graph.Interrupted || result.Status == graph.Sleeping {
			var open bool
			if answers, expired, open, err = p.respond(ctx, g.Checkpointer(), result); err != nil || open {
				return result, err
			}
		}
		switch {
		case len(answers) > 0:
			result, err = thread.Resume(ctx, answers, options...)
		case len(expired) > 0:
			err = giveAnswers(ctx, g.Checkpointer(), scenarioThread, expired)
			result.Status = graph.Paused
		default:
			result, err = thread.Continue(ctx, options...)
		}
	}
	return nil, fmt.Errorf("the thread has not ended after %d calls", maxCalls)
}

func (p *performance[S]) input(s *S) {
	if inInput(s, func(scope *exec.Scope) error { return reseed(scope, scenarioSeed) }); p.Input != nil {
		p.Input(s)
	}
}

// respond says what to do about a waiting thread's questions and sleeps. open
// means that there is nothing to do.
func (p *performance[S]) respond(ctx context.Context, store checkpoint.Store, at *graph.Snapshot[S]) (answers graph.Answers, expired []*checkpoint.Record, open bool, err error) {
	answers = graph.Answers{}
	lapsed := map[string]bool{}
	for _, q := range at.Interrupts {
		if p.Answer == nil {
			break
		}
		answer := p.Answer(q)
		if err, _ := answer.(error); errors.Is(err, graph.ErrDeadline) {
			lapsed[q.ID] = true
		} else if answer != nil {
			answers[q.ID] = answer
		}
	}
	if len(answers) > 0 {
		return answers, nil, false, nil
	}
	l, err := checkpoint.Load(ctx, store, scenarioThread)
	if err != nil {
		return nil, nil, false, err
	}
	for _, q := range l.Head.Pending() {
		if lapsed[q.ID] && q.Deadline.IsZero() {
			return nil, nil, false, fmt.Errorf("the question of node %q has no deadline to let pass", q.Node)
		}
		answer, err := p.signal(q.Signals)
		if err != nil {
			return nil, nil, false, err
		} else if answer == nil && (lapsed[q.ID] || !q.Deadline.IsZero() && (q.Sleep || !q.Since.IsZero())) {
			answer = &checkpoint.Answer{Expired: true}
		}
		if answer != nil {
			answer.ID = q.ID
			expired = append(expired, &checkpoint.Record{At: q.At, Task: q.Task, Answer: answer})
		}
	}
	return nil, expired, expired == nil && !l.Head.AtBreakpoint(), nil
}

// signal returns the first of the awaited signals that comes, as an answer, or nil.
func (p *performance[S]) signal(awaited []checkpoint.Awaited) (*checkpoint.Answer, error) {
	for i := 0; p.Signal != nil && i < len(awaited); i++ {
		if value := p.Signal(awaited[i].Name); value != nil {
			data, err := codec.EncodeAny(value)
			return &checkpoint.Answer{Value: data, Signal: &checkpoint.SignalRecord{ID: uuid.NewString(), Name: awaited[i].Name}}, err
		}
	}
	return nil, nil
}

// against lists how a finished performance differs from the undisturbed one.
func (p *performance[S]) against(want *performance[S]) []string {
	faults := p.effects.against(&want.effects)
	if p.trace.Status != want.trace.Status || !slices.Equal(p.trace.Path, want.trace.Path) {
		faults = append(faults, fmt.Sprintf("the thread is %s after %s, not %s after %s",
			p.trace.Status, list(p.trace.Path), want.trace.Status, list(want.trace.Path)))
	}
	var d differ
	if changes := jsondiff.States(d.before.renameAll(want.values), d.after.renameAll(p.values)); len(changes) > 0 {
		faults = append(faults, "the final state differs (- undisturbed, + now)\n  "+strings.ReplaceAll(describe(changes), "\n", "\n  "))
	}
	return faults
}

func (a *aliases) renameAll(state map[string]jsontext.Value) map[string]jsontext.Value {
	state = maps.Clone(state)
	for _, name := range sorted(state) {
		state[name] = a.rename(state[name])
	}
	return state
}

// steady plays the scenario undisturbed, twice, so that what differs from run to
// run anyway is not blamed on a disturbance.
func (s Scenario[S]) steady(t testing.TB) *performance[S] {
	t.Helper()
	want := s.baseline(t)
	again := s.prepare(t)
	if err := again.finish(t.Context()); err != nil {
		t.Fatal(err)
	}
	if faults := again.against(want); faults != nil {
		t.Fatalf("two undisturbed plays differ, so the graph depends on timing, the clock, the text of an idempotency key or something that its plays share:\n%s", strings.Join(faults, "\n"))
	}
	return want
}
