package graph_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

const greeter graph.Target[string] = "greet"

// greeting starts a graph in which "a" runs first, and "greet" asks about its argument.
func greeting(a graph.Node[sheet], options ...graph.NodeOption) *graph.Builder[sheet] {
	b := sketch("other")
	b.AddNode("a", a, options...)
	graph.AddWorker(b, greeter, func(ctx context.Context, s *sheet, who string) error { return ask("greet "+who)(ctx, s) })
	return inSeries(b, "a")
}

func edit(s *sheet) { s.Log.Append("edited") }

func TestAnUpdateKeepsWhatGotoAndSendPlanned(t *testing.T) {
	ok := succeeds(t)
	thread := threadOf(t, greeting(func(ctx context.Context, _ *sheet) error {
		_ = graph.Goto(ctx, string(greeter))
		return greeter.Send(ctx, "ann", "bo")
	}))
	asked := questionsOf(t, ok(thread.Invoke(t.Context(), nil)))
	require.Len(t, asked, 3)
	for range 2 {
		assert.Equal(t, graph.Paused, ok(thread.Update(t.Context(), edit)).Status)
	}
	assert.Equal(t, asked, questionsOf(t, ok(thread.Continue(t.Context()))))
	assert.Equal(t, graph.Done, ok(thread.Update(t.Context(), edit, graph.As("a"))).Status, "naming the node replaces them")
}

func TestAnUpdateHasRoutesChooseAgain(t *testing.T) {
	ok := succeeds(t)
	b := greeting(say("a"))
	b.AddConditionalEdges("a", func(ctx context.Context, s *sheet) (string, error) {
		return graph.End, greeter.Send(ctx, fmt.Sprint(s.Log.Len()))
	}, string(greeter))
	thread := threadOf(t, b)
	ok(thread.Invoke(t.Context(), nil))
	for _, want := range []string{"greet 2", "greet 3"} {
		ok(thread.Update(t.Context(), edit))
		assert.Equal(t, []string{want}, questionsOf(t, ok(thread.Continue(t.Context()))))
	}
}

func TestAnUpdateKeepsAPlanThatEdgesAloneDidNotMake(t *testing.T) {
	jump := func(ctx context.Context, _ *sheet) error { return graph.Goto(ctx, string(greeter)) }
	toOther := func(b *graph.Builder[sheet]) *graph.Builder[sheet] {
		b.AddEdge("a", "other")
		return b
	}
	halfDone := toOther(greeting(say("a")))
	halfDone.AddEdge("a", string(greeter))
	amongTargets := greeting(jump)
	amongTargets.AddConditionalEdges("a", func(context.Context, *sheet) (string, error) { return graph.End, nil }, string(greeter))
	const splitter graph.Target[string] = "split"
	workers := greeting(func(ctx context.Context, _ *sheet) error { return splitter.Send(ctx, "ann", "bo") })
	graph.AddWorker(workers, splitter, func(ctx context.Context, s *sheet, who string) error { return say(who)(ctx, s) })
	workers.AddConditionalEdges(string(splitter), func(ctx context.Context, s *sheet) (string, error) {
		who := s.Log.Last()
		return graph.End, greeter.Send(ctx, who)
	}, string(greeter))

	for name, c := range map[string]struct {
		builder *graph.Builder[sheet]
		options []graph.InvokeOption
	}{
		"a sibling has finished":          {builder: halfDone},
		"a Goto chose a route's target":   {builder: amongTargets},
		"each worker had its own route":   {builder: workers},
		"the input said where to go":      {greeting(say("a")), []graph.InvokeOption{graph.GoingTo(string(greeter))}},
		"the input went to the end":       {greeting(say("a")), []graph.InvokeOption{graph.GoingTo(graph.End)}},
		"an error handler left the edges": {builder: toOther(greeting(failing(1, say("a")), graph.OnError(func(ctx context.Context, s *sheet, _ error) error { return jump(ctx, s) })))},
	} {
		t.Run(name, func(t *testing.T) {
			ok, thread := succeeds(t), threadOf(t, c.builder)
			before := ok(thread.Invoke(t.Context(), nil, c.options...))
			for range 2 {
				assert.Equal(t, before.Next, ok(thread.Update(t.Context(), edit)).Next)
			}
			after := ok(thread.Continue(t.Context()))
			assert.Equal(t, questionsOf(t, before), questionsOf(t, after))
			assert.Equal(t, append(before.State.Log.Get(), "edited", "edited"), after.State.Log.Get())
		})
	}
}

func TestAnUpdateRepeatsNoSideEffectUnlessToldTo(t *testing.T) {
	pay := func(ctx context.Context, _ *sheet) error {
		return errorOf(graph.Once(ctx, "pay", func(context.Context, string) (bool, error) { return true, nil }))
	}
	book := func(ctx context.Context, _ *sheet) error {
		return checkpoint.AddHook(ctx, func(context.Context, any) error { return nil })
	}
	below := func(effect graph.Node[sheet]) *graph.Builder[sheet] {
		child := graph.New[sheet]("child")
		child.AddNode("effect", effect)
		child.AddNode("ask", ask("ok?"))
		return around(compiled(t, inSeries(child, "effect", "ask")))
	}
	for name, b := range map[string]*graph.Builder[sheet]{
		"in a node":            lone(func(ctx context.Context, s *sheet) error { _ = pay(ctx, s); return ask("ok?")(ctx, s) }),
		"in a subgraph":        below(pay),
		"a hook in a subgraph": below(book),
		"a sleep":              lone(func(ctx context.Context, _ *sheet) error { return graph.Sleep(ctx, time.Hour) }),
	} {
		t.Run(name, func(t *testing.T) {
			thread := threadOf(t, b)
			succeeds(t)(thread.Invoke(t.Context(), nil))
			require.ErrorIs(t, errorOf(thread.Update(t.Context(), edit)), graph.ErrUnfinished)
			assert.Len(t, pastOf(t, thread), 1)
			assert.Len(t, succeeds(t)(thread.Update(t.Context(), edit, graph.DiscardPending())).Next, 1)
		})
	}
}

func TestAnUpdateThatDiscardsStillKeepsWhatGotoPlanned(t *testing.T) {
	ok := succeeds(t)
	thread := threadOf(t, greeting(func(ctx context.Context, _ *sheet) error { return graph.Goto(ctx, "other", string(greeter)) }))
	require.Equal(t, []string{"other"}, ok(thread.Invoke(t.Context(), nil)).State.Log.Get())
	updated := ok(thread.Update(t.Context(), edit, graph.DiscardPending()))
	assert.Equal(t, [][]string{{"greet", "other"}, {"edited"}}, [][]string{updated.Next, updated.State.Log.Get()})
}

func TestAnUpdateNeitherMovesNorLosesADeadline(t *testing.T) {
	const waiter graph.Target[time.Duration] = "wait"
	waiting := func() *graph.Builder[sheet] {
		b := lone(func(ctx context.Context, _ *sheet) error { return waiter.Send(ctx, time.Hour, 2*time.Hour) })
		graph.AddWorker(b, waiter, func(ctx context.Context, s *sheet, d time.Duration) error {
			_, err := graph.Interrupt[bool](ctx, s.Log.Len(), graph.Deadline(d))
			if errors.Is(err, graph.ErrDeadline) {
				return say("missed "+d.String())(ctx, s)
			}
			return err
		})
		return b
	}
	for _, b := range []*graph.Builder[sheet]{waiting(), around(compiled(t, waiting()))} {
		synctest.Test(t, func(t *testing.T) {
			ok, g := succeeds(t), remembering(t, b)
			thread := g.Thread("t")
			first := ok(thread.Invoke(t.Context(), nil))
			for range 2 {
				time.Sleep(30 * time.Minute)
				assert.Equal(t, first.WakeAt, ok(thread.Update(t.Context(), edit)).WakeAt)
			}
			woken, err := g.Recover(t.Context())
			require.NoError(t, err)
			require.Equal(t, []string{"t"}, woken)
			for i, q := range ok(thread.State(t.Context())).Interrupts {
				assert.Equal(t, first.Interrupts[i].Deadline, q.Deadline)
			}
			time.Sleep(time.Hour)
			assert.Equal(t, []string{"edited", "edited", "missed 1h0m0s", "missed 2h0m0s"}, ok(thread.Recover(t.Context())).State.Log.Get())

			updated := pastOf(t, thread)
			again := ok(thread.Replay(t.Context(), updated[len(updated)-2].ID))
			assert.True(t, again.WakeAt.After(time.Now()), "a replay asks anew")
		})
	}
}
