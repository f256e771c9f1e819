package graph_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

func TestATimeoutAbandonsTheNodeAndItsLateWrite(t *testing.T) {
	stubborn := func(ctx context.Context, s *sheet) error {
		if task, _ := graph.TaskOf(ctx); task.Attempt > 1 {
			return slowly(time.Second/2, "second attempt")(ctx, s)
		}
		time.Sleep(time.Second + time.Second/4)
		assert.ErrorIs(t, context.Cause(ctx), graph.ErrTimeout)
		return say("late")(ctx, s)
	}
	synctest.Test(t, func(t *testing.T) {
		thread := threadOf(t, lone(stubborn, graph.Timeout(time.Second), graph.Retry{Attempts: 2, Delay: 1}))
		assert.Equal(t, []string{"second attempt"}, succeeds(t)(thread.Invoke(t.Context(), nil)).State.Log.Get())
		assert.Equal(t, []string{"second attempt"}, reloaded(t, thread).Log.Get())
	})
	for name, b := range map[string]*graph.Builder[sheet]{
		"node":     lone(stubborn, graph.Timeout(time.Second)),
		"branch":   lone(inParallel(strand("a", stubborn), strand("b", stubborn)), graph.Timeout(time.Second)),
		"subgraph": around(compiled(t, lone(stubborn)), graph.Timeout(time.Second)),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				thread, began := threadOf(t, b), time.Now()
				require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), nil)), graph.ErrTimeout)
				assert.Equal(t, time.Second, time.Since(began))
				time.Sleep(time.Minute)
				assert.Empty(t, succeeds(t)(thread.State(t.Context())).State.Log.Get())
			})
		})
	}
}

func TestARetryAfterATimeoutContinuesTheSubgraph(t *testing.T) {
	for _, store := range []checkpoint.Store{nil, checkpoint.NewMemory()} {
		synctest.Test(t, func(t *testing.T) {
			runs, child := new(tally), sketch()
			for _, name := range []string{"a", "b", "c"} {
				child.AddNode(name, slowly(2*time.Second, name))
			}
			b := around(compiled(t, inSeries(child, "a", "b", "c"), runs.option()), graph.Timeout(3*time.Second), graph.Retry{Attempts: 3})
			g := compiled(t, b, graph.WithCheckpointer(store))
			invoke := func() (*graph.Snapshot[sheet], error) { return g.Invoke(t.Context(), nil) }
			if store != nil {
				invoke = func() (*graph.Snapshot[sheet], error) { return g.Thread("t").Invoke(t.Context(), nil) }
			}
			assert.Equal(t, []string{"a", "b", "c"}, succeeds(t)(invoke()).State.Log.Get())
			assert.Equal(t, map[string]int{"a": 1, "b": 2, "c": 2}, runs.runs)
		})
	}
}

func TestANodeThatReturnsBecauseItsTimeIsUpHasTimedOut(t *testing.T) {
	g := compiled(t, lone(func(ctx context.Context, s *sheet) error {
		<-ctx.Done()
		return say("late")(ctx, s)
	}, graph.Timeout(time.Nanosecond)))
	for range 2000 {
		require.ErrorIs(t, errorOf(g.Invoke(t.Context(), nil)), graph.ErrTimeout)
	}
}

func TestRequestsAreRefusedAfterTheirAttemptHasEnded(t *testing.T) {
	child := compiled(t, lone(say("child")))
	refused := func(t *testing.T, ctx context.Context, s *sheet) {
		for name, err := range map[string]error{
			"Once":      errorOf(graph.Once(ctx, "k", func(context.Context, string) (int, error) { return 0, errBoom })),
			"Send":      graph.Target[struct{}]("only").Send(ctx, struct{}{}),
			"Goto":      graph.Goto(ctx, "only"),
			"Interrupt": errorOf(graph.Interrupt[int](ctx, "q")),
			"Sleep":     graph.Sleep(ctx, time.Hour),
			"OnCommit":  checkpoint.AddHook(ctx, func(context.Context, any) error { return errBoom }),
			"Parallel":  graph.Parallel(ctx, s, strand("k", say("a"))),
			"Call":      errorOf(child.Call(ctx, "k", nil)),
			"Parent":    graph.Parent(ctx, say("a")),
		} {
			assert.ErrorIs(t, err, graph.ErrNoTask, name)
		}
	}
	t.Run("it returned", func(t *testing.T) {
		var later func()
		succeeds(t)(threadOf(t, lone(func(ctx context.Context, s *sheet) error {
			later = func() { refused(t, ctx, s) }
			return nil
		})).Invoke(t.Context(), nil))
		later()
	})
	t.Run("it timed out", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			checked := make(chan struct{})
			_, err := threadOf(t, lone(func(ctx context.Context, s *sheet) error {
				defer close(checked)
				time.Sleep(time.Minute)
				refused(t, ctx, s)
				return nil
			}, graph.Timeout(time.Second))).Invoke(t.Context(), nil)
			assert.ErrorIs(t, err, graph.ErrTimeout)
			<-checked
		})
	})
}

func TestCancellingLeavesTheThreadContinuable(t *testing.T) {
	for name, wrap := range map[string]func(*graph.Builder[sheet]) *graph.Builder[sheet]{
		"at the top":    func(b *graph.Builder[sheet]) *graph.Builder[sheet] { return b },
		"in a subgraph": func(b *graph.Builder[sheet]) *graph.Builder[sheet] { return around(compiled(t, b)) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ok, runs, b := succeeds(t), new(tally), sketch("quick")
				b.AddNode("slow", slowly(time.Minute, "slow"), graph.OnError(func(context.Context, *sheet, error) error { return nil }))
				b.AddNode("waiting to retry", failing(1, say("retried")), graph.Retry{Attempts: 2, Delay: 30 * time.Second})
				thread, began := threadOf(t, wrap(sideBySide(b, "quick", "slow", "waiting to retry")), runs.option()), time.Now()

				ctx, cancel := context.WithCancelCause(t.Context())
				time.AfterFunc(time.Second, func() { cancel(io.EOF) })
				_, err := thread.Invoke(ctx, nil)
				assert.ErrorIs(t, err, context.Canceled)
				assert.ErrorIs(t, err, io.EOF)
				assert.Equal(t, time.Second, time.Since(began))
				assert.Equal(t, graph.Failed, ok(thread.State(t.Context())).Status)

				assert.Equal(t, []string{"quick", "slow", "retried"}, ok(thread.Continue(t.Context())).State.Log.Get())
				assert.Equal(t, 1, runs.runs["quick"])
			})
		})
	}
}

func TestACancelledContextRunsNoNode(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	runs := new(tally)
	assert.ErrorIs(t, errorOf(compiled(t, lone(say("a")), runs.option()).Invoke(ctx, nil)), context.Canceled)
	assert.ErrorIs(t, errorOf(threadOf(t, lone(say("a")), runs.option()).Invoke(ctx, nil)), context.Canceled)
	assert.Empty(t, runs.runs)
}

func TestADrainStopsAtTheNextStepBoundary(t *testing.T) {
	for _, depth := range []int{0, 2} {
		t.Run(fmt.Sprint("depth ", depth), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ok, runs, b := succeeds(t), new(tally), sketch("second")
				b.AddNode("first", slowly(time.Minute, "first"))
				inSeries(b, "first", "second")
				for range depth {
					b = around(compiled(t, b))
				}
				g, drain := remembering(t, b, runs.option()), make(chan struct{})
				time.AfterFunc(time.Second, func() { close(drain) })
				assert.Equal(t, graph.Running, ok(g.Thread("t").Invoke(t.Context(), nil, graph.WithDrain(drain))).Status)
				assert.Zero(t, runs.runs["second"])

				ran, err := g.Recover(t.Context())
				require.NoError(t, err)
				assert.Equal(t, []string{"t"}, ran)
				assert.Equal(t, []string{"first", "second"}, reloaded(t, g.Thread("t")).Log.Get())
				assert.Equal(t, 1, runs.runs["first"])
			})
		})
	}
}

// endless starts a graph whose node runs for ever.
func endless(node graph.Node[sheet]) *graph.Builder[sheet] {
	b := lone(node)
	b.AddEdge("only", "only")
	return b
}

func TestTheDefaultStepLimitIsHighAndEndsAnEndlessLoop(t *testing.T) {
	steps := 0
	_, err := compiled(t, endless(do(func(*sheet) { steps++ }))).Invoke(t.Context(), nil)
	assert.ErrorIs(t, err, graph.ErrStepLimit)
	assert.ErrorContains(t, err, "WithStepLimit")
	assert.Equal(t, 10_000, steps)
}

func TestANodeSeesHowManyStepsRemain(t *testing.T) {
	var left []int
	thread := threadOf(t, endless(func(ctx context.Context, _ *sheet) error {
		task, _ := graph.TaskOf(ctx)
		left = append(left, task.StepsLeft)
		return nil
	}), graph.WithStepLimit(3))
	require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), nil)), graph.ErrStepLimit)
	require.ErrorIs(t, errorOf(thread.Continue(t.Context(), graph.WithStepLimit(2))), graph.ErrStepLimit)
	assert.Equal(t, []int{2, 1, 0, 1, 0}, left)
}

func TestADrainedCallDoesNotPassForAFinishedOne(t *testing.T) {
	drain := make(chan struct{})
	close(drain)
	assert.Error(t, errorOf(compiled(t, lone(say("a")), graph.WithDrain(drain)).Call(t.Context(), "name", nil)))
}
