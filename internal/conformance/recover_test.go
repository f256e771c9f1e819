package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/intercept"
)

func durableAskWithin(d time.Duration) graph.Node[durableState] {
	return func(ctx context.Context, s *durableState) error {
		answer, err := graph.Interrupt[string](ctx, "go on?", graph.Deadline(d))
		if errors.Is(err, graph.ErrDeadline) {
			answer, err = "timed out", nil
		}
		s.Log.Append(answer)
		return err
	}
}

func durableSleep(d time.Duration) graph.Node[durableState] {
	return func(ctx context.Context, s *durableState) error {
		s.Log.Append("slept " + d.String())
		return graph.Sleep(ctx, d)
	}
}

func durableRecovers(t *testing.T, g *graph.Graph[durableState], threads ...string) {
	t.Helper()
	ran, err := g.Recover(t.Context())
	require.NoError(t, err)
	require.Equal(t, threads, ran)
}

func TestADeadlineWakesTheNodeAndRefusesALateAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, g := t.Context(), durableChain(t, checkpoint.NewMemory(), durableAskWithin(48*time.Hour))
		deadline := time.Now().Add(48 * time.Hour)
		asked := durableExpect(t, graph.Interrupted)(g.Thread("late").Invoke(ctx, nil))
		durableExpect(t, graph.Interrupted)(g.Thread("prompt").Invoke(ctx, nil))
		assert.WithinDuration(t, deadline, asked.WakeAt, 0)
		assert.WithinDuration(t, deadline, asked.Interrupts[0].Deadline, 0)

		time.Sleep(48*time.Hour - time.Second)
		durableRecovers(t, g)
		durableExpect(t, graph.Interrupted)(g.Thread("late").Continue(ctx))
		durableExpect(t, graph.Done, "yes")(g.Thread("prompt").Resume(ctx, "yes"))

		time.Sleep(time.Second)
		_, err := g.Thread("late").Resume(ctx, "yes")
		require.ErrorIs(t, err, graph.ErrDeadline)
		durableRecovers(t, durableWith(t, g), "late")
		durableExpect(t, graph.Done, "timed out")(g.Thread("late").State(ctx))
		durableRecovers(t, g)
	})
}

func TestADeadlineThatNobodyHandlesFailsTheThreadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := durableChain(t, checkpoint.NewMemory(), func(ctx context.Context, _ *durableState) error {
			_, err := graph.Interrupt[string](ctx, "go on?", graph.Deadline(time.Hour))
			return err
		})
		durableExpect(t, graph.Interrupted)(g.Thread("t").Invoke(t.Context(), nil))
		time.Sleep(time.Hour)
		_, err := g.Recover(t.Context())
		require.ErrorIs(t, err, graph.ErrDeadline)
		durableRecovers(t, g)
	})
}

// A bubble fails if a goroutine is left in it, so each of these calls holds none.
func TestASleepHoldsNoGoroutineAndNoLease(t *testing.T) {
	store := checkpoint.NewMemory()
	g := durableChain(t, store, durableSleep(time.Hour), durableLog("b"))
	synctest.Test(t, func(t *testing.T) {
		asleep := durableExpect(t, graph.Sleeping)(g.Thread("t").Invoke(t.Context(), nil))
		assert.Equal(t, time.Hour, time.Until(asleep.WakeAt))
		assert.Empty(t, asleep.Interrupts)
		row, err := checkpoint.Stat(t.Context(), store, "t")
		require.NoError(t, err)
		assert.False(t, row.Leased)
	})
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour - time.Second)
		durableExpect(t, graph.Sleeping)(g.Thread("t").Continue(t.Context()))
		_, err := g.Thread("t").Resume(t.Context(), "wake up")
		require.ErrorIs(t, err, graph.ErrNoQuestion)
		time.Sleep(time.Second)
		durableRecovers(t, g, "t")
		durableExpect(t, graph.Done, "slept 1h0m0s", "b")(g.Thread("t").State(t.Context()))
	})
}

func TestEachSleepAndDeadlineOfAStepComesInItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := graph.New[durableState]("timers")
		b.AddNode("a", durableSleep(time.Hour))
		b.AddNode("b", durableAskWithin(2*time.Hour))
		b.AddSubgraph("c", durableChain(t, nil, durableSleep(90*time.Minute), durableSleep(2*time.Hour)))
		for _, node := range []string{"a", "b", "c"} {
			b.AddEdge(graph.Start, node)
		}
		store, began := checkpoint.NewMemory(), time.Now()
		s, err := durableCompile(t, b, store).Thread("t").Invoke(t.Context(), nil)
		var wakes []string
		for ; err == nil && s.Status != graph.Done; s, err = durableCompile(t, b, store).Thread("t").State(t.Context()) {
			wakes = append(wakes, fmt.Sprint(s.Status, " until ", s.WakeAt.Sub(began)))
			time.Sleep(time.Until(s.WakeAt))
			durableRecovers(t, durableCompile(t, b, store), "t")
		}
		durableExpect(t, graph.Done, "slept 1h0m0s", "timed out", "slept 1h30m0s", "slept 2h0m0s")(s, err)
		assert.Equal(t, []string{"interrupted until 1h0m0s", "interrupted until 1h30m0s", "interrupted until 2h0m0s", "sleeping until 3h30m0s"}, wakes)
	})
}

func TestRecoverRunsWhatIsDueOrOrphanedAndNothingElse(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx, process, drained := t.Context(), intercept.NewProcess(store), make(chan struct{})
		close(drained)
		g := durableChain(t, store, func(ctx context.Context, s *durableState) error {
			switch task, _ := graph.TaskOf(ctx); task.Thread {
			case "asking":
				return durableAskWithin(time.Hour)(ctx, s)
			case "overdue":
				return durableAskWithin(-time.Second)(ctx, s)
			case "asleep":
				return graph.Sleep(ctx, time.Hour)
			case "failed":
				return errors.ErrUnsupported
			case "crashed":
				return process.Die()
			}
			return nil
		})
		for _, id := range []string{"asking", "overdue", "asleep", "failed", "done"} {
			_, err := g.Thread(id).Invoke(ctx, nil)
			require.Equal(t, id == "failed", err != nil, "%s: %v", id, err)
		}
		durableExpect(t, graph.Paused)(g.Thread("paused").Invoke(ctx, nil, graph.PauseBefore("a")))
		durableExpect(t, graph.Running)(g.Thread("drained").Invoke(ctx, nil, graph.WithDrain(drained)))
		durableExpect(t, graph.Running)(durableFan(t, store, durableAsk).Thread("foreign").Invoke(ctx, nil, graph.WithDrain(drained)))
		_, err := durableWith(t, g, graph.WithCheckpointer(process)).Thread("crashed").Invoke(ctx, nil)
		require.ErrorIs(t, err, intercept.ErrDead)

		durableRecovers(t, g, "crashed", "drained", "overdue")
		durableRecovers(t, g)
		durableExpect(t, graph.Paused)(g.Thread("paused").Recover(ctx))
		durableExpect(t, graph.Failed)(g.Thread("failed").Recover(ctx))
	})
}

func TestRecoverInManyProcessesRunsAndReportsEachThreadOnce(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		var runs atomic.Int32
		g := durableChain(t, store, durableAskWithin(-time.Second), func(context.Context, *durableState) error {
			runs.Add(1)
			return nil
		})
		var due []string
		for i := range 50 {
			due = append(due, fmt.Sprintf("t%02d", i))
			durableExpect(t, graph.Interrupted)(g.Thread(due[i]).Invoke(t.Context(), nil))
		}
		reports := make([][]string, 4)
		var all sync.WaitGroup
		for i := range reports {
			process := durableWith(t, g)
			all.Go(func() {
				var err error
				reports[i], err = process.Recover(t.Context())
				assert.NoError(t, err)
			})
		}
		all.Wait()
		assert.EqualValues(t, len(due), runs.Load())
		assert.Equal(t, due, slices.Sorted(slices.Values(slices.Concat(reports...))))
	})
}

func TestRecoverStopsAtABreakpointOnlyIfNobodyHasPassedIt(t *testing.T) {
	store := checkpoint.NewMemory()
	process := intercept.NewProcess(store)
	g := durableWith(t, durableChain(t, store, func(_ context.Context, s *durableState) error {
		s.Log.Append("a")
		return process.Die()
	}, durableLog("b")), graph.PauseBefore("a", "b"))
	durableExpect(t, graph.Paused)(g.Thread("t").Invoke(t.Context(), nil))
	_, err := durableWith(t, g, graph.WithCheckpointer(process)).Thread("t").Continue(t.Context())
	require.ErrorIs(t, err, intercept.ErrDead)
	durableExpect(t, graph.Paused, "a")(g.Thread("t").Recover(t.Context()))
}

func TestARepeatedDeliveryChangesNothing(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx, thread := t.Context(), durableChain(t, store, durableAsk, durableAsk).Thread("t")
		write := func(s *durableState) { s.Log.Append("input") }
		calls := []func(...graph.RunOption) (*graph.Snapshot[durableState], error){
			func(o ...graph.RunOption) (*graph.Snapshot[durableState], error) {
				return thread.Invoke(ctx, write, graph.RunOptions(o))
			},
			func(o ...graph.RunOption) (*graph.Snapshot[durableState], error) {
				return thread.Resume(ctx, "yes", o...)
			},
			func(o ...graph.RunOption) (*graph.Snapshot[durableState], error) { return thread.Replay(ctx, 1, o...) },
			func(o ...graph.RunOption) (*graph.Snapshot[durableState], error) {
				return thread.Update(ctx, write, graph.RunOptions(o), graph.As("a"))
			},
			func(o ...graph.RunOption) (*graph.Snapshot[durableState], error) { return thread.Continue(ctx, o...) },
		}
		deliver := func(i int) (*graph.Snapshot[durableState], error) {
			return calls[i](graph.WithRequestID(fmt.Sprint(i)), graph.WithMetadata(map[string]string{"last": fmt.Sprint(i)}))
		}
		for i := range calls {
			first, err := deliver(i)
			require.NoError(t, err)
			before, err := checkpoint.Export(ctx, store, "t")
			require.NoError(t, err)
			for earlier := i; earlier >= 0; earlier-- {
				again := durableExpect(t, first.Status, first.State.Log.Get()...)(deliver(earlier))
				assert.Equal(t, first.Interrupts, again.Interrupts)
			}
			after, err := checkpoint.Export(ctx, store, "t")
			require.NoError(t, err)
			after.Thread.Updated = before.Thread.Updated
			require.Equal(t, before, after)
		}
	})
}

func TestARefusedRequestMayBeDeliveredAgain(t *testing.T) {
	thread := durableChain(t, checkpoint.NewMemory(), durableAsk).Thread("t")
	durableExpect(t, graph.Interrupted)(thread.Invoke(t.Context(), nil))
	_, err := thread.Resume(t.Context(), 42, graph.WithRequestID("r"))
	require.ErrorIs(t, err, graph.ErrInvalidAnswer)
	durableExpect(t, graph.Done, "yes")(thread.Resume(t.Context(), "yes", graph.WithRequestID("r")))
}

func TestARepeatFinishesItsFailedRunEvenAfterAPrune(t *testing.T) {
	store, failure := checkpoint.NewMemory(), errors.ErrUnsupported
	thread := durableChain(t, store, durableLog("a"), func(context.Context, *durableState) error { return failure }).Thread("t")
	_, err := thread.Invoke(t.Context(), nil, graph.WithRequestID("r"))
	require.ErrorIs(t, err, failure)
	_, err = checkpoint.Prune(t.Context(), store, "t", checkpoint.Retention{Last: 1})
	require.NoError(t, err)

	failure = nil
	durableExpect(t, graph.Done, "a")(thread.Invoke(t.Context(), nil, graph.WithRequestID("r")))
}

func TestARepeatedUpdateRunsNothing(t *testing.T) {
	runs := 0
	thread := durableChain(t, checkpoint.NewMemory(), func(context.Context, *durableState) error {
		runs++
		return errors.ErrUnsupported
	}).Thread("t")
	durableExpect(t, graph.Paused)(thread.Update(t.Context(), nil, graph.WithRequestID("r")))
	_, err := thread.Continue(t.Context())
	require.ErrorIs(t, err, errors.ErrUnsupported)
	durableExpect(t, graph.Failed)(thread.Update(t.Context(), nil, graph.WithRequestID("r")))
	assert.Equal(t, 1, runs)
}
