package graph_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

func TestASubgraphOnItsOwnStateSeesOnlyWhatItIsGiven(t *testing.T) {
	type words struct {
		Text  graph.Value[string]
		Count graph.Value[int]
	}
	child := compiled(t, lone(do(func(s *words) { s.Count.Set(len(strings.Fields(s.Text.Get()))) })))
	b := sketch()
	graph.AddNested(b, "count", child,
		func(parent *sheet, child *words) { child.Text.Set(parent.Last.Get()) },
		func(child *words, parent *sheet) { parent.Sum.Add(child.Count.Get()) })
	inSeries(b, "count")
	bothWays(t, func(t *testing.T, invoke invoker) {
		result := succeeds(t)(invoke(b, update{Last: new("one two"), Sum: new(10)}.Write))
		assert.Equal(t, values{Last: "one two", Sum: 12}, result.State.Values())
	})
}

func TestSubgraphsOnSharedStateMergeAsAnyTasksDo(t *testing.T) {
	twoSteps := func(first, second update) *graph.Graph[sheet] {
		b := sketch()
		b.AddNode("first", do(first.Write))
		b.AddNode("second", do(second.Write))
		return compiled(t, inSeries(b, "first", "second"), graph.PauseAfter("first"))
	}
	b := sketch()
	b.AddSubgraph("a", twoSteps(update{Log: []string{"a1"}, Sum: new(1), N: new(1)}, update{Log: []string{"a2"}, N: new(2)}))
	b.AddSubgraph("b", twoSteps(update{Sum: new(100), Overwrite: []string{"sum"}}, update{Log: []string{"b2"}, Sum: new(5)}))
	ok, thread := succeeds(t), threadOf(t, sideBySide(b, "a", "b"))
	input := update{Log: []string{"input"}, Sum: new(10), Last: new("untouched")}
	require.Equal(t, graph.Paused, ok(thread.Invoke(t.Context(), input.Write)).Status)

	want := values{Log: []string{"input", "a1", "a2", "b2"}, Sum: 105, N: 2, Last: "untouched"}
	assert.Equal(t, want, ok(thread.Continue(t.Context())).State.Values())
	assert.Equal(t, want, reloaded(t, thread).Values())
}

func TestAnyNodeCanBeBothTriggeredAndSentTo(t *testing.T) {
	const work graph.Target[int] = "work"
	b := lone(func(ctx context.Context, s *sheet) error {
		s.Last.Set("committed")
		return errors.Join(work.Send(ctx, 7), graph.Target[struct{}]("sub").Send(ctx, struct{}{}), graph.Goto(ctx, "sub", "work"))
	})
	b.AddSubgraph("sub", compiled(t, lone(say("child"))))
	graph.AddWorker(b, work, func(ctx context.Context, s *sheet, n int) error { return say(fmt.Sprint(n, " ", s.Last.Get()))(ctx, s) })
	b.AddConditionalEdges("work", func(_ context.Context, s *sheet) (string, error) {
		assert.Equal(t, "committed", s.Last.Get())
		return graph.End, nil
	}, graph.End)
	bothWays(t, func(t *testing.T, invoke invoker) {
		assert.Equal(t, []string{"child", "0 committed", "7 committed", "child"}, succeeds(t)(invoke(b, nil)).State.Log.Get())
	})
}

func TestASubgraphsCheckpointsAreOpenToInspection(t *testing.T) {
	ok, b := succeeds(t), sketch("first")
	b.AddNode("ask", ask("q"))
	inner := compiled(t, inSeries(b, "first", "ask"))
	middle := compiled(t, around(inner))
	thread := threadOf(t, around(middle))
	innermost := func(top *graph.Snapshot[sheet]) (lines []string) {
		require.Len(t, top.Subgraphs, 1)
		newest := collect(t, middle.Inspect(t.Context(), top.Subgraphs[0]))[0]
		require.Len(t, newest.Subgraphs, 1)
		for _, s := range collect(t, inner.Inspect(t.Context(), newest.Subgraphs[0])) {
			lines = append(lines, fmt.Sprint(s.State.Log.Get(), s.Next))
		}
		return lines
	}

	paused := ok(thread.Invoke(t.Context(), update{Log: []string{"input"}}.Write))
	assert.Equal(t, []string{"[input first] [ask]", "[input] [first]"}, innermost(paused))
	ok(thread.Resume(t.Context(), "a"))
	assert.Equal(t, []string{"[input first q=a] []", "[input first] [ask]", "[input] [first]"}, innermost(pastOf(t, thread)[1]))

	for _, err := range inner.Inspect(t.Context(), paused.Subgraphs[0]) {
		assert.ErrorContains(t, err, `a run of graph "outer"`)
	}
}

func TestASubgraphInheritsItsCallersStepLimitOrKeepsALowerOne(t *testing.T) {
	for _, c := range []struct{ outer, inner, want int }{{3, 100, 3}, {100, 2, 2}} {
		steps := 0
		child := compiled(t, endless(do(func(*sheet) { steps++ })), graph.WithStepLimit(c.inner))
		_, err := threadOf(t, around(child, graph.Retry{Attempts: 2})).Invoke(t.Context(), nil, graph.WithStepLimit(c.outer))
		assert.ErrorIs(t, err, graph.ErrStepLimit)
		assert.Equal(t, c.want, steps)
	}
}

func TestAGraphThatCallsItselfForEverIsStopped(t *testing.T) {
	var g *graph.Graph[sheet]
	g = remembering(t, lone(func(ctx context.Context, _ *sheet) error { return errorOf(g.Call(ctx, "again", nil)) }))
	assert.ErrorIs(t, errorOf(g.Thread("t").Invoke(t.Context(), nil)), checkpoint.ErrTooLarge)
}

func TestACommandToTheParent(t *testing.T) {
	child := sketch("skipped")
	child.AddNode("hand off", func(ctx context.Context, s *sheet) error {
		s.Log.Append("child")
		return graph.Parent(ctx, func(ctx context.Context, s *sheet) error {
			s.Log.Append("command")
			return graph.Goto(ctx, "other")
		})
	})
	g := compiled(t, inSeries(child, "hand off", "skipped"))
	shared, own := around(g), sketch()
	graph.AddNested(own, "sub", g, func(_, _ *sheet) {}, func(_, parent *sheet) { parent.Log.Append("out") })
	shared.AddNode("other", say("other"))
	inSeries(own, "sub").AddNode("other", say("other"))
	bothWays(t, func(t *testing.T, invoke invoker) {
		assert.Equal(t, []string{"child", "command", "other"}, succeeds(t)(invoke(shared, nil)).State.Log.Get())
		assert.Equal(t, []string{"command", "other"}, succeeds(t)(invoke(own, nil)).State.Log.Get())
		assert.ErrorContains(t, errorOf(invoke(lone(func(ctx context.Context, _ *sheet) error { return graph.Parent(ctx, say("a")) }), nil)), "outside any subgraph")
		wrongType := compiled(t, lone(func(ctx context.Context, _ *sheet) error { return graph.Parent(ctx, look("")) }))
		assert.ErrorContains(t, errorOf(invoke(around(wrongType), nil)), "for the state graph_test.relay")
	})
}

func TestANodeCanRunAnotherGraphOnAThreadOfItsOwn(t *testing.T) {
	ok, store := succeeds(t), graph.WithCheckpointer(checkpoint.NewMemory())
	worker := compiled(t, lone(ask("q")), store)
	b := graph.New[sheet]("dispatcher")
	b.AddNode("dispatch", func(ctx context.Context, s *sheet) error {
		result, err := worker.Thread("job").Invoke(ctx, nil)
		if err == nil {
			s.Last.Set(string(result.Status))
		}
		return err
	})
	result := ok(compiled(t, inSeries(b, "dispatch"), store).Thread("boss").Invoke(t.Context(), nil))
	assert.Equal(t, graph.Done, result.Status, "the other thread's question does not pause this one")
	assert.Equal(t, "interrupted", result.State.Last.Get())
	assert.Equal(t, []string{"q=a"}, ok(worker.Thread("job").Resume(t.Context(), "a")).State.Log.Get())
}

func TestANodeThatRunsItsOwnThreadFindsItBusy(t *testing.T) {
	var thread *graph.Thread[sheet]
	thread = threadOf(t, lone(func(ctx context.Context, _ *sheet) error { return errorOf(thread.Continue(ctx)) }))
	assert.ErrorIs(t, errorOf(thread.Invoke(t.Context(), nil)), graph.ErrBusy)
}

func TestCallOutsideANodeJustRunsTheGraph(t *testing.T) {
	final, err := remembering(t, lone(say("a"))).Call(t.Context(), "name", update{Log: []string{"input"}}.Write)
	require.NoError(t, err)
	assert.Equal(t, []string{"input", "a"}, final.Log.Get())
}
