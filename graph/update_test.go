package graph_test

import (
	"context"
	"fmt"
	"testing"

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
		who, _ := s.Log.Last()
		return graph.End, greeter.Send(ctx, who)
	}, string(greeter))

	for name, c := range map[string]struct {
		builder *graph.Builder[sheet]
		options []graph.RunOption
	}{
		"a sibling has finished":          {builder: halfDone},
		"a Goto chose a route's target":   {builder: amongTargets},
		"each worker had its own route":   {builder: workers},
		"the input said where to go":      {greeting(say("a")), []graph.RunOption{graph.GoingTo(string(greeter))}},
		"the input went to the end":       {greeting(say("a")), []graph.RunOption{graph.GoingTo(graph.End)}},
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
	} {
		t.Run(name, func(t *testing.T) {
			thread := threadOf(t, b)
			succeeds(t)(thread.Invoke(t.Context(), nil))
			require.ErrorIs(t, errorOf(thread.Update(t.Context(), edit)), graph.ErrUnfinished)
			assert.Len(t, succeeds(t)(thread.State(t.Context())).Interrupts, 1)
			assert.Equal(t, graph.Paused, succeeds(t)(thread.Update(t.Context(), edit, graph.As(graph.Start))).Status)
		})
	}
}
