package graph_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
)

// waitsOf runs a node that always fails with err, and returns the waits between its attempts.
func waitsOf(t *testing.T, err error, retry graph.Retry) (waits []time.Duration) {
	t.Helper()
	var last time.Time
	_, got := compiled(t, lone(func(context.Context, *sheet) error {
		if !last.IsZero() {
			waits = append(waits, time.Since(last))
		}
		last = time.Now()
		return err
	}, retry)).Invoke(t.Context(), nil)
	require.ErrorIs(t, got, err)
	return waits
}

func TestRetryWaitsDoubleUpToACapWithJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waits := waitsOf(t, errBoom, graph.Retry{Attempts: 101, Delay: time.Second, MaxDelay: 10 * time.Second})
		require.Len(t, waits, 100)
		most := time.Second
		for _, wait := range waits {
			assert.LessOrEqual(t, wait, most)
			assert.GreaterOrEqual(t, wait, most/2)
			most = min(2*most, 10*time.Second)
		}
		assert.Greater(t, len(slices.Compact(waits)), 50)

		byDefault := waitsOf(t, errBoom, graph.Retry{Attempts: 20})
		assert.InDelta(t, 187.5, byDefault[0].Seconds()*1000, 62.5)
		assert.InDelta(t, 22.5, byDefault[18].Seconds(), 7.5)
	})
}

type throttledError time.Duration

func (throttledError) Error() string               { return "slow down" }
func (e throttledError) RetryAfter() time.Duration { return time.Duration(e) }

func TestRetryHonoursRetryAfterEvenAboveItsCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := fmt.Errorf("calling: %w", throttledError(time.Minute))
		assert.Equal(t, []time.Duration{time.Minute}, waitsOf(t, err, graph.Retry{Attempts: 2, MaxDelay: time.Second}))
	})
}

func TestWhatIsNeverRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		always := func(error) bool { return true }
		assert.Empty(t, waitsOf(t, fmt.Errorf("wrapped: %w", graph.Permanent(errBoom)), graph.Retry{Attempts: 3, If: always}))
		assert.Empty(t, waitsOf(t, errBoom, graph.Retry{Attempts: 3, If: func(error) bool { return false }}))
		assert.NoError(t, graph.Permanent(nil))

		for _, node := range []graph.Node[sheet]{ask("q"), do(func(*sheet) { panic("oops") }), do(func(s *sheet) { s.Last.Set("\xff") })} {
			runs := new(tally)
			_, _ = threadOf(t, lone(node, graph.Retry{Attempts: 3}), runs.option()).Invoke(t.Context(), nil)
			assert.Equal(t, 1, runs.runs["only"])
		}
	})
}

func TestAnErrorNamesItsGraphThreadStepAndNode(t *testing.T) {
	b := sketch("first")
	b.AddSubgraph("sub", compiled(t, lone(failing(1, say("a")))))
	_, err := threadOf(t, inSeries(b, "first", "sub")).Invoke(t.Context(), nil)
	require.ErrorIs(t, err, errBoom)
	assert.EqualError(t, err, `graph "test", thread "t", step 2, node "sub": graph "test", step 1, node "only": boom`)
	where, ok := errors.AsType[*graph.Error](err)
	require.True(t, ok)
	assert.Equal(t, &graph.Error{Graph: "test", Thread: "t", Step: 2, Node: "sub", Err: where.Err}, where)
}

func TestTheErrorsOfParallelTasksAreAllReported(t *testing.T) {
	b := sketch("fine")
	b.AddNode("a", failing(1, say("a")))
	b.AddNode("b", func(context.Context, *sheet) error { return io.EOF })
	thread := threadOf(t, sideBySide(b, "a", "b", "fine"))
	_, err := thread.Invoke(t.Context(), nil)
	assert.ErrorIs(t, err, errBoom)
	assert.ErrorIs(t, err, io.EOF)
	assert.Equal(t, []string{"a", "b"}, succeeds(t)(thread.State(t.Context())).Next)
}

func explode(*sheet) { panic(errBoom) }

func TestAPanicIsItsTasksErrorWithItsStack(t *testing.T) {
	inRoute := lone(say("a"))
	inRoute.AddConditionalEdges("only", func(ctx context.Context, s *sheet) (string, error) { return graph.End, do(explode)(ctx, s) }, graph.End)
	beside := lone(do(explode))
	beside.AddNode("first", say("first"))
	bothWays(t, func(t *testing.T, invoke invoker) {
		for name, err := range map[string]error{
			"node":             errorOf(invoke(lone(do(explode)), nil)),
			"parallel node":    errorOf(invoke(sideBySide(beside, "first"), nil)),
			"under a time-out": errorOf(invoke(lone(do(explode), graph.Timeout(time.Hour)), nil)),
			"route":            errorOf(invoke(inRoute, nil)),
			"input":            errorOf(invoke(lone(say("a")), explode)),
			"subgraph":         errorOf(invoke(around(compiled(t, lone(do(explode)))), nil)),
		} {
			var p *graph.PanicError
			require.ErrorAs(t, err, &p, name)
			assert.Contains(t, string(p.Stack), "explode", name)
			assert.ErrorIs(t, err, errBoom, name)
		}
	})
}

func TestAnErrorHandlerStandsInAfterTheLastAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		then func(context.Context) error
		want []string
	}{
		"and the edges are followed": {func(context.Context) error { return nil }, []string{"handled", "next"}},
		"and goes to a fallback":     {func(ctx context.Context) error { return graph.Goto(ctx, "fallback") }, []string{"handled", "fallback"}},
		"and ends the run":           {func(ctx context.Context) error { return graph.Goto(ctx, graph.End) }, []string{"handled"}},
		"and sends": {
			func(ctx context.Context) error { return graph.Target[struct{}]("fallback").Send(ctx, struct{}{}) },
			[]string{"handled", "fallback"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, invoke invoker) {
				attempts, b := 0, sketch("next", "fallback")
				b.AddNode("flaky", failing(9, do(func(s *sheet) {
					attempts++
					s.Log.Append("discarded")
				})), graph.Retry{Attempts: 2, Delay: 1}, graph.OnError(func(ctx context.Context, s *sheet, err error) error {
					assert.ErrorIs(t, err, errBoom)
					s.Log.Append("handled")
					return c.then(ctx)
				}))
				assert.Equal(t, c.want, succeeds(t)(invoke(inSeries(b, "flaky", "next"), nil)).State.Log.Get())
				assert.Equal(t, 2, attempts)
			})
		})
	}
}

func TestAFallbackIsRememberedAcrossASiblingsPause(t *testing.T) {
	ok, b := succeeds(t), sketch("next", "fallback")
	b.AddNode("ask", ask("q"))
	b.AddNode("flaky", failing(9, say("flaky")), graph.OnError(func(ctx context.Context, _ *sheet, _ error) error { return graph.Goto(ctx, "fallback") }))
	thread := threadOf(t, sideBySide(inSeries(b, "flaky", "next"), "ask"))
	ok(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"q=a", "fallback"}, ok(thread.Resume(t.Context(), "a")).State.Log.Get())
}

func TestAnErrorHandlerMayAskOrFail(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(failing(9, say("a")), graph.OnError(func(ctx context.Context, _ *sheet, _ error) error {
		return cmp.Or(errorOf(graph.Interrupt[string](ctx, "what now?")), io.EOF)
	})))
	assert.Equal(t, []string{"what now?"}, questionsOf(t, ok(thread.Invoke(t.Context(), nil))))
	assert.ErrorIs(t, errorOf(thread.Resume(t.Context(), "give up")), io.EOF)
}

func TestNodeDefaultsApplyUnlessANodeHasItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runs, b := new(tally), sketch()
		b.AddNode("default", slowly(time.Minute, "default"))
		b.AddNode("no retry", slowly(time.Minute, "no retry"), graph.Retry{Attempts: 1})
		b.AddNode("no time-out", slowly(time.Minute, "no time-out"), graph.Timeout(0))
		handler := graph.OnError(func(ctx context.Context, s *sheet, err error) error {
			assert.ErrorIs(t, err, graph.ErrTimeout)
			task, _ := graph.TaskOf(ctx)
			return say(fmt.Sprint(task.Node, " gave up at ", task.Attempt))(ctx, s)
		})
		thread := threadOf(t, sideBySide(b, "default", "no retry", "no time-out"), runs.option(),
			graph.WithNodeDefaults(graph.Retry{Attempts: 3}, graph.Timeout(time.Second), handler))
		assert.Equal(t, []string{"default gave up at 3", "no retry gave up at 1", "no time-out"},
			succeeds(t)(thread.Invoke(t.Context(), nil)).State.Log.Get())
	})
}

func TestAHandledFailureTakesItsSubgraphsWritesAndQuestionsWithIt(t *testing.T) {
	child := sketch("wrote")
	child.AddNode("ask", ask("inner"))
	child.AddNode("fail", failing(99, say("fail")))
	inSeries(child, "wrote", "ask").AddEdge("wrote", "fail")
	ok, b := succeeds(t), around(compiled(t, child), graph.OnError(func(ctx context.Context, s *sheet, _ error) error { return ask("handler")(ctx, s) }))
	b.AddNode("top", ask("top"))
	thread := threadOf(t, sideBySide(b, "top"))
	asked := ok(thread.Invoke(t.Context(), nil))
	handler := asked.Interrupts[slices.Index(questionsOf(t, asked), "handler")]
	assert.Equal(t, []string{"top"}, questionsOf(t, ok(thread.Resume(t.Context(), graph.Answers{handler.ID: "a"}))))
	assert.Equal(t, []string{"handler=a", "top=b"}, ok(thread.Resume(t.Context(), "b")).State.Log.Get())
}
