package graph_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
)

const greeter graph.Target[string] = "greet"

// greeting starts a graph in which "a" runs first, and "greet" asks about its argument.
func greeting(a graph.Node[sheet]) *graph.Builder[sheet] {
	b := sketch("other")
	b.AddNode("a", a)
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
	b := greeting(func(ctx context.Context, _ *sheet) error { return graph.Goto(ctx, "other") })
	b.AddConditionalEdges("a", func(ctx context.Context, s *sheet) (string, error) {
		return graph.End, greeter.Send(ctx, fmt.Sprint(s.Log.Len()))
	}, string(greeter))
	thread := threadOf(t, b)
	ok(thread.Invoke(t.Context(), nil, graph.PauseAfter("a")))
	assert.Equal(t, []string{"other", "greet"}, ok(thread.Update(t.Context(), edit)).Next)
	assert.Equal(t, []string{"greet 1"}, questionsOf(t, ok(thread.Continue(t.Context()))))
}

func TestAnUpdateDoesNotPlanAFinishedTaskAgain(t *testing.T) {
	ok := succeeds(t)
	b := greeting(say("a"))
	b.AddEdge("a", "other")
	b.AddEdge("a", string(greeter))
	thread := threadOf(t, b)
	ok(thread.Invoke(t.Context(), nil))
	updated := ok(thread.Update(t.Context(), edit))
	assert.Equal(t, [][]string{{"greet"}, {"a", "other", "edited"}}, [][]string{updated.Next, updated.State.Log.Get()})
}

func TestAnUpdateRepeatsNoSideEffectUnlessToldTo(t *testing.T) {
	pay := func(ctx context.Context, _ *sheet) error {
		return errorOf(graph.Once(ctx, "pay", func(context.Context, string) (bool, error) { return true, nil }))
	}
	child := graph.New[sheet]("child")
	child.AddNode("pay", pay)
	child.AddNode("ask", ask("ok?"))
	for name, b := range map[string]*graph.Builder[sheet]{
		"in a node":     lone(func(ctx context.Context, s *sheet) error { _ = pay(ctx, s); return ask("ok?")(ctx, s) }),
		"in a subgraph": around(compiled(t, inSeries(child, "pay", "ask"))),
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
