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

// Each test here is named for a wart in internal/conformance/testdata/README.md, and
// shows the right behaviour.

func TestWartSubgraphDuplicates(t *testing.T) {
	child := compiled(t, lone(do(func(s *sheet) {
		s.Log.Append(fmt.Sprint("child saw ", s.Log.Len()))
		s.Sum.Add(1)
	})))
	bothWays(t, func(t *testing.T, invoke invoker) {
		result := succeeds(t)(invoke(around(child), update{Log: []string{"input"}, Sum: new(10)}.Write))
		assert.Equal(t, values{Log: []string{"input", "child saw 1"}, Sum: 11}, result.State.Values())
	})
}

func TestWartChildRerunsFinished(t *testing.T) {
	t.Run("a sibling in the child's step", func(t *testing.T) {
		ok, runs, child := succeeds(t), new(tally), sketch("work")
		child.AddNode("ask", ask("q"))
		thread := threadOf(t, around(compiled(t, sideBySide(child, "ask", "work"))), runs.option())
		ok(thread.Invoke(t.Context(), nil))
		assert.Equal(t, []string{"q=a", "work"}, ok(thread.Resume(t.Context(), "a")).State.Log.Get())
		assert.Equal(t, 1, runs.runs["work"])
	})
	t.Run("a child that commanded its parent", func(t *testing.T) {
		ok, runs := succeeds(t), new(tally)
		child := compiled(t, lone(func(ctx context.Context, s *sheet) error {
			return errors.Join(ask("inner")(ctx, s), graph.Parent(ctx, say("commanded")))
		}), runs.option())
		thread := threadOf(t, lone(func(ctx context.Context, s *sheet) error {
			if _, err := child.Call(ctx, "child", nil); err != nil {
				return err
			}
			return ask("outer")(ctx, s)
		}))
		ok(thread.Invoke(t.Context(), nil))
		assert.Equal(t, []string{"outer"}, questionsOf(t, ok(thread.Resume(t.Context(), "a"))))
		assert.Equal(t, []string{"commanded", "outer=b"}, ok(thread.Resume(t.Context(), "b")).State.Log.Get())
		assert.Equal(t, 2, runs.runs["only"])
	})
}

func TestWartInvokeDiscardsPending(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(ask("q")))
	first := ok(thread.Invoke(t.Context(), nil))
	require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), update{Log: []string{"refused"}}.Write)), graph.ErrUnfinished)
	assert.Equal(t, first.Interrupts, ok(thread.State(t.Context())).Interrupts)

	second := ok(thread.Invoke(t.Context(), update{Log: []string{"taken"}}.Write, graph.DiscardPending()))
	assert.Equal(t, []string{"taken"}, second.State.Log.Get())
	assert.NotEqual(t, first.Interrupts[0].ID, second.Interrupts[0].ID)
}

func TestWartLimitOffByOne(t *testing.T) {
	ok, names := succeeds(t), []string{"a", "b", "c", "d", "e", "f"}
	g := remembering(t, inSeries(sketch(names...), names...))
	assert.Equal(t, graph.Done, ok(g.Thread("exact").Invoke(t.Context(), nil, graph.WithStepLimit(6))).Status)

	thread := g.Thread("short")
	require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), nil, graph.WithStepLimit(2))), graph.ErrStepLimit)
	require.ErrorIs(t, errorOf(thread.Continue(t.Context(), graph.WithStepLimit(2))), graph.ErrStepLimit)
	assert.Equal(t, names[:4], reloaded(t, thread).Log.Get())
}

func TestWartStaleAnswer(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(ask("first", "second")))
	ok(thread.Invoke(t.Context(), nil))
	ok(thread.Resume(t.Context(), "a"))
	assert.Equal(t, []string{"second"}, questionsOf(t, ok(thread.Continue(t.Context()))))
}

func TestWartAnswerWithoutQuestion(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(ask("q")), graph.PauseBefore("only"))
	ok(thread.Invoke(t.Context(), nil))
	require.ErrorIs(t, errorOf(thread.Resume(t.Context(), "early")), graph.ErrNoQuestion)

	asked := ok(thread.Continue(t.Context()))
	require.Equal(t, []string{"q"}, questionsOf(t, asked))
	err := errorOf(thread.Resume(t.Context(), graph.Answers{asked.Interrupts[0].ID: "a", "no-such-id": "b"}))
	require.ErrorIs(t, err, graph.ErrNoQuestion)
	assert.ErrorContains(t, err, "no-such-id")
	assert.Equal(t, asked.Interrupts, ok(thread.Continue(t.Context())).Interrupts, "the good half of a refused answer is not kept")
}

func TestWartMiscountedInterrupts(t *testing.T) {
	t.Run("two in one subgraph", func(t *testing.T) {
		thread := threadOf(t, around(compiled(t, askers("x", "y"))))
		succeeds(t)(thread.Invoke(t.Context(), nil))
		assert.ErrorIs(t, errorOf(thread.Resume(t.Context(), "a")), graph.ErrAmbiguousResume)
	})
	t.Run("one left beside an answered subgraph", func(t *testing.T) {
		ok, b := succeeds(t), around(compiled(t, lone(ask("inner"))))
		b.AddNode("top", ask("top"))
		thread := threadOf(t, sideBySide(b, "top"))
		asked := ok(thread.Invoke(t.Context(), nil))
		ok(thread.Resume(t.Context(), graph.Answers{asked.Interrupts[0].ID: "a"}))
		assert.Equal(t, []string{"inner=a", "top=b"}, ok(thread.Resume(t.Context(), "b")).State.Log.Get())
	})
}

// askers starts a graph of parallel nodes that each ask their own name.
func askers(names ...string) *graph.Builder[sheet] {
	b := sketch()
	for _, name := range names {
		b.AddNode(name, ask(name))
	}
	return sideBySide(b, names...)
}

func TestWartRetryAsksAgain(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(failing(2, ask("q")), graph.Retry{Attempts: 3, Delay: 1}))
	ok(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"q=a"}, ok(thread.Resume(t.Context(), "a")).State.Log.Get())
}

func TestWartRetryRestartsChild(t *testing.T) {
	bothWays(t, func(t *testing.T, invoke invoker) {
		runs, child := new(tally), sketch("first")
		child.AddNode("flaky", failing(1, say("flaky")))
		b := around(compiled(t, inSeries(child, "first", "flaky"), runs.option()), graph.Retry{Attempts: 2, Delay: 1})
		assert.Equal(t, []string{"first", "flaky"}, succeeds(t)(invoke(b, nil)).State.Log.Get())
		assert.Equal(t, map[string]int{"first": 1, "flaky": 2}, runs.runs)
	})
}

func TestWartDeferIgnoresSends(t *testing.T) {
	b := sketch("worker")
	b.AddNode("fan", func(ctx context.Context, _ *sheet) error {
		return graph.Target[struct{}]("worker").Send(ctx, struct{}{}, struct{}{})
	})
	b.AddNode("deferred", do(func(s *sheet) { s.N.Set(s.Log.Len()) }), graph.Deferred())
	result := succeeds(t)(threadOf(t, inSeries(b, "fan", "deferred")).Invoke(t.Context(), nil))
	assert.Equal(t, 2, result.State.N.Get())
}

func TestWartStaleJoin(t *testing.T) {
	ok, b := succeeds(t), sketch("a", "b", "joined")
	b.AddConditionalEdges(graph.Start, func(_ context.Context, s *sheet) (string, error) { return s.Last.Get(), nil }, "a", "b")
	b.AddJoin([]string{"a", "b"}, "joined")
	thread := threadOf(t, b)
	ok(thread.Invoke(t.Context(), update{Last: new("a")}.Write))
	assert.Equal(t, []string{"a", "b"}, ok(thread.Invoke(t.Context(), update{Last: new("b")}.Write)).State.Log.Get())
}

func TestWartUpdateDropsFinished(t *testing.T) {
	ok, b := succeeds(t), sketch("work", "after work")
	b.AddNode("ask", ask("q"))
	thread := threadOf(t, sideBySide(inSeries(b, "work", "after work"), "ask"))
	ok(thread.Invoke(t.Context(), nil))
	updated := ok(thread.Update(t.Context(), update{Log: []string{"by hand"}}.Write, graph.As("ask")))
	assert.Equal(t, []string{"after work"}, updated.Next)
	assert.Equal(t, []string{"work", "by hand"}, reloaded(t, thread).Log.Get())
}

func TestWartUpdateKeepsTrigger(t *testing.T) {
	ok, b := succeeds(t), sideBySide(sketch("a", "b", "joined", "last"), "a", "b")
	b.AddJoin([]string{"a", "b"}, "joined")
	b.AddEdge("joined", "last")
	thread := threadOf(t, b, graph.PauseBefore("joined"))
	ok(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"last"}, ok(thread.Update(t.Context(), nil, graph.As("joined"))).Next)
	assert.Equal(t, []string{"a", "b", "last"}, ok(thread.Continue(t.Context())).State.Log.Get())
}

func TestWartReplayKeepsOldHead(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(ask("q")))
	asked := ok(thread.Invoke(t.Context(), nil))
	ok(thread.Resume(t.Context(), "old"))
	ok(thread.Replay(t.Context(), asked.ID))
	assert.Equal(t, asked.ID, ok(thread.State(t.Context())).ID)
	assert.Equal(t, []string{"q=new"}, ok(thread.Resume(t.Context(), "new")).State.Log.Get())
}

func TestWartUnknownTargetIgnored(t *testing.T) {
	for name, jump := range map[string]func(context.Context) error{
		"goto": func(ctx context.Context) error { return graph.Goto(ctx, "missing") },
		"send": func(ctx context.Context) error { return graph.Target[int]("missing").Send(ctx, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			_, err := threadOf(t, lone(func(ctx context.Context, _ *sheet) error {
				_ = jump(ctx)
				return nil
			})).Invoke(t.Context(), nil)
			assert.ErrorIs(t, err, graph.ErrUnknownNode)
			assert.ErrorContains(t, err, `"missing"`)
		})
	}
}

func TestWartUnansweredReruns(t *testing.T) {
	ok, runs := succeeds(t), new(tally)
	thread := threadOf(t, askers("x", "y"), runs.option())
	asked := ok(thread.Invoke(t.Context(), nil))
	ok(thread.Resume(t.Context(), graph.Answers{asked.Interrupts[0].ID: "a"}))
	ok(thread.Continue(t.Context()))
	assert.Equal(t, map[string]int{"x": 2, "y": 1}, runs.runs)
}

func TestWartInputCheckpoint(t *testing.T) {
	thread := threadOf(t, lone(say("node")))
	succeeds(t)(thread.Invoke(t.Context(), update{Log: []string{"input"}}.Write))
	past := pastOf(t, thread)
	require.Len(t, past, 2)
	assert.Equal(t, 0, past[0].Step)
	assert.Equal(t, checkpoint.FromInput, past[0].Source)
	assert.Equal(t, []string{"input"}, past[0].State.Log.Get())
}

func TestWartMisleadingNext(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(ask("first", "second")))
	ok(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"only"}, ok(thread.Resume(t.Context(), "a")).Next)
	assert.Equal(t, []string{"only"}, ok(thread.State(t.Context())).Next)
}

func TestWartAnsweredStillListed(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, askers("x", "y"))
	asked := ok(thread.Invoke(t.Context(), nil))
	ok(thread.Resume(t.Context(), graph.Answers{asked.Interrupts[0].ID: "a"}))
	assert.Equal(t, asked.Interrupts[1:], ok(thread.State(t.Context())).Interrupts)
}

func TestWartSharedInterruptID(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(ask("sure?", "sure?")))
	answer := graph.Answers{ok(thread.Invoke(t.Context(), nil)).Interrupts[0].ID: "yes"}
	require.Equal(t, graph.Interrupted, ok(thread.Resume(t.Context(), answer)).Status)
	assert.ErrorIs(t, errorOf(thread.Resume(t.Context(), answer)), graph.ErrNoQuestion)
}

func TestWartConflictHidesState(t *testing.T) {
	b := sketch()
	b.AddNode("a", do(update{Last: new("a"), Log: []string{"a"}}.Write))
	b.AddNode("b", do(update{Last: new("b")}.Write))
	thread := threadOf(t, sideBySide(b, "a", "b"))
	require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), update{Last: new("input")}.Write)), graph.ErrConflict)
	head := succeeds(t)(thread.State(t.Context()))
	assert.Equal(t, values{Last: "input"}, head.State.Values())
	assert.Equal(t, graph.Failed, head.Status)
}

func TestWartReplayReusesChild(t *testing.T) {
	ok, b := succeeds(t), sketch()
	graph.AddNested(b, "sub", compiled(t, lone(say("child"))), func(_, _ *sheet) {},
		func(child, parent *sheet) { parent.Log.Append(strings.Join(child.Log.Get(), "+")) })
	b.AddConditionalEdges(graph.Start, func(ctx context.Context, _ *sheet) (string, error) {
		return graph.End, graph.Target[struct{}]("sub").Send(ctx, struct{}{}, struct{}{})
	}, "sub")
	runs := new(tally)
	thread := threadOf(t, b, runs.option())
	ok(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"child", "child"}, ok(thread.Replay(t.Context(), pastOf(t, thread)[0].ID)).State.Log.Get())
	assert.Equal(t, 4, runs.runs["only"])
}
