package graph_test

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
	"github.com/superstep-go/superstep/internal/proof"
)

func durabAskWithin(d time.Duration) graph.Node[durabState] {
	return func(ctx context.Context, s *durabState) error {
		answer, err := graph.Interrupt[string](ctx, "go on?", graph.Deadline(d))
		if errors.Is(err, graph.ErrDeadline) {
			answer, err = "timed out", nil
		}
		s.Log.Append(answer)
		return err
	}
}

func durabSleep(d time.Duration) graph.Node[durabState] {
	return func(ctx context.Context, s *durabState) error {
		s.Log.Append("slept " + d.String())
		return graph.Sleep(ctx, d)
	}
}

func durabRecovers(t *testing.T, g *graph.Graph[durabState], threads ...string) {
	t.Helper()
	ran, err := g.Recover(t.Context())
	require.NoError(t, err)
	require.Equal(t, threads, ran)
}

func TestDurabADeadlineWakesTheNodeAndRefusesALateAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, g := t.Context(), durabChain(t, checkpoint.NewMemory(), durabAskWithin(48*time.Hour))
		deadline := time.Now().Add(48 * time.Hour)
		asked := durabExpect(t, graph.Interrupted)(g.Thread("late").Invoke(ctx, nil))
		durabExpect(t, graph.Interrupted)(g.Thread("prompt").Invoke(ctx, nil))
		assert.WithinDuration(t, deadline, asked.WakeAt, 0)
		assert.WithinDuration(t, deadline, asked.Interrupts[0].Deadline, 0)

		time.Sleep(48*time.Hour - time.Second)
		durabRecovers(t, g)
		durabExpect(t, graph.Interrupted)(g.Thread("late").Continue(ctx))
		durabExpect(t, graph.Done, "yes")(g.Thread("prompt").Resume(ctx, "yes"))

		time.Sleep(time.Second)
		_, err := g.Thread("late").Resume(ctx, "yes")
		require.ErrorIs(t, err, graph.ErrDeadline)
		durabRecovers(t, durabWith(t, g), "late")
		durabExpect(t, graph.Done, "timed out")(g.Thread("late").State(ctx))
		durabRecovers(t, g)
	})
}

func TestDurabADeadlineThatNobodyHandlesFailsTheThreadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := durabChain(t, checkpoint.NewMemory(), func(ctx context.Context, _ *durabState) error {
			_, err := graph.Interrupt[string](ctx, "go on?", graph.Deadline(time.Hour))
			return err
		})
		durabExpect(t, graph.Interrupted)(g.Thread("t").Invoke(t.Context(), nil))
		time.Sleep(time.Hour)
		_, err := g.Recover(t.Context())
		require.ErrorIs(t, err, graph.ErrDeadline)
		durabRecovers(t, g)
	})
}

// A bubble fails if a goroutine is left in it, so each of these calls holds none.
func TestDurabASleepHoldsNoGoroutineAndNoLease(t *testing.T) {
	store := checkpoint.NewMemory()
	g := durabChain(t, store, durabSleep(time.Hour), durabLog("b"))
	synctest.Test(t, func(t *testing.T) {
		asleep := durabExpect(t, graph.Sleeping)(g.Thread("t").Invoke(t.Context(), nil))
		assert.Equal(t, time.Hour, time.Until(asleep.WakeAt))
		assert.Empty(t, asleep.Interrupts)
		row, err := checkpoint.Stat(t.Context(), store, "t")
		require.NoError(t, err)
		assert.False(t, row.Leased)
	})
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour - time.Second)
		durabExpect(t, graph.Sleeping)(g.Thread("t").Continue(t.Context()))
		_, err := g.Thread("t").Resume(t.Context(), "wake up")
		require.ErrorIs(t, err, graph.ErrNoQuestion)
		time.Sleep(time.Second)
		durabRecovers(t, g, "t")
		durabExpect(t, graph.Done, "slept 1h0m0s", "b")(g.Thread("t").State(t.Context()))
	})
}

func TestDurabEachSleepAndDeadlineOfAStepComesInItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := graph.New[durabState]("timers")
		b.AddNode("a", durabSleep(time.Hour))
		b.AddNode("b", durabAskWithin(2*time.Hour))
		b.AddSubgraph("c", durabChain(t, nil, durabSleep(90*time.Minute), durabSleep(2*time.Hour)))
		for _, node := range []string{"a", "b", "c"} {
			b.AddEdge(graph.Start, node)
		}
		store, began := checkpoint.NewMemory(), time.Now()
		s, err := durabCompile(t, b, store).Thread("t").Invoke(t.Context(), nil)
		var wakes []string
		for ; err == nil && s.Status != graph.Done; s, err = durabCompile(t, b, store).Thread("t").State(t.Context()) {
			wakes = append(wakes, fmt.Sprint(s.Status, " until ", s.WakeAt.Sub(began)))
			time.Sleep(time.Until(s.WakeAt))
			durabRecovers(t, durabCompile(t, b, store), "t")
		}
		durabExpect(t, graph.Done, "slept 1h0m0s", "timed out", "slept 1h30m0s", "slept 2h0m0s")(s, err)
		assert.Equal(t, []string{"interrupted until 1h0m0s", "interrupted until 1h30m0s", "interrupted until 2h0m0s", "sleeping until 3h30m0s"}, wakes)
	})
}

func TestDurabRecoverRunsWhatIsDueOrOrphanedAndNothingElse(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx, process, drained := t.Context(), proof.NewProcess(store), make(chan struct{})
		close(drained)
		g := durabChain(t, store, func(ctx context.Context, s *durabState) error {
			switch task, _ := graph.TaskOf(ctx); task.Thread {
			case "asking":
				return durabAskWithin(time.Hour)(ctx, s)
			case "overdue":
				return durabAskWithin(-time.Second)(ctx, s)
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
		durabExpect(t, graph.Paused)(g.Thread("paused").Invoke(ctx, nil, graph.PauseBefore("a")))
		durabExpect(t, graph.Running)(g.Thread("drained").Invoke(ctx, nil, graph.WithDrain(drained)))
		durabExpect(t, graph.Running)(durabFan(t, store, durabAsk).Thread("foreign").Invoke(ctx, nil, graph.WithDrain(drained)))
		_, err := durabWith(t, g, graph.WithCheckpointer(process)).Thread("crashed").Invoke(ctx, nil)
		require.ErrorIs(t, err, proof.ErrDead)

		durabRecovers(t, g, "crashed", "drained", "overdue")
		durabRecovers(t, g)
		durabExpect(t, graph.Paused)(g.Thread("paused").Recover(ctx))
		durabExpect(t, graph.Failed)(g.Thread("failed").Recover(ctx))
	})
}

func TestDurabRecoverInManyProcessesRunsAndReportsEachThreadOnce(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		var runs atomic.Int32
		g := durabChain(t, store, durabAskWithin(-time.Second), func(context.Context, *durabState) error {
			runs.Add(1)
			return nil
		})
		var due []string
		for i := range 50 {
			due = append(due, fmt.Sprintf("t%02d", i))
			durabExpect(t, graph.Interrupted)(g.Thread(due[i]).Invoke(t.Context(), nil))
		}
		reports := make([][]string, 4)
		var all sync.WaitGroup
		for i := range reports {
			process := durabWith(t, g)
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

func TestDurabRecoverStopsAtABreakpointOnlyIfNobodyHasPassedIt(t *testing.T) {
	store := checkpoint.NewMemory()
	process := proof.NewProcess(store)
	g := durabWith(t, durabChain(t, store, func(_ context.Context, s *durabState) error {
		s.Log.Append("a")
		return process.Die()
	}, durabLog("b")), graph.PauseBefore("a", "b"))
	durabExpect(t, graph.Paused)(g.Thread("t").Invoke(t.Context(), nil))
	_, err := durabWith(t, g, graph.WithCheckpointer(process)).Thread("t").Continue(t.Context())
	require.ErrorIs(t, err, proof.ErrDead)
	durabExpect(t, graph.Paused, "a")(g.Thread("t").Recover(t.Context()))
}

func TestDurabARepeatedDeliveryChangesNothing(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx, thread := t.Context(), durabChain(t, store, durabAsk, durabAsk).Thread("t")
		write := func(s *durabState) { s.Log.Append("input") }
		calls := []func(...graph.RunOption) (*graph.Snapshot[durabState], error){
			func(o ...graph.RunOption) (*graph.Snapshot[durabState], error) {
				return thread.Invoke(ctx, write, o...)
			},
			func(o ...graph.RunOption) (*graph.Snapshot[durabState], error) {
				return thread.Resume(ctx, "yes", o...)
			},
			func(o ...graph.RunOption) (*graph.Snapshot[durabState], error) { return thread.Replay(ctx, 1, o...) },
			func(o ...graph.RunOption) (*graph.Snapshot[durabState], error) {
				return thread.Update(ctx, write, append(o, graph.As("a"))...)
			},
			func(o ...graph.RunOption) (*graph.Snapshot[durabState], error) { return thread.Continue(ctx, o...) },
		}
		deliver := func(i int) (*graph.Snapshot[durabState], error) {
			return calls[i](graph.WithRequestID(fmt.Sprint(i)), graph.WithMetadata(map[string]string{"last": fmt.Sprint(i)}))
		}
		for i := range calls {
			first, err := deliver(i)
			require.NoError(t, err)
			before, err := checkpoint.Export(ctx, store, "t")
			require.NoError(t, err)
			for earlier := i; earlier >= 0; earlier-- {
				again := durabExpect(t, first.Status, first.State.Log.Get()...)(deliver(earlier))
				assert.Equal(t, first.Interrupts, again.Interrupts)
			}
			after, err := checkpoint.Export(ctx, store, "t")
			require.NoError(t, err)
			after.Thread.Updated = before.Thread.Updated
			require.Equal(t, before, after)
		}
	})
}

func TestDurabARefusedRequestMayBeDeliveredAgain(t *testing.T) {
	thread := durabChain(t, checkpoint.NewMemory(), durabAsk).Thread("t")
	durabExpect(t, graph.Interrupted)(thread.Invoke(t.Context(), nil))
	_, err := thread.Resume(t.Context(), 42, graph.WithRequestID("r"))
	require.ErrorIs(t, err, graph.ErrInvalidAnswer)
	durabExpect(t, graph.Done, "yes")(thread.Resume(t.Context(), "yes", graph.WithRequestID("r")))
}

func TestDurabARepeatFinishesItsFailedRunEvenAfterAPrune(t *testing.T) {
	store, failure := checkpoint.NewMemory(), errors.ErrUnsupported
	thread := durabChain(t, store, durabLog("a"), func(context.Context, *durabState) error { return failure }).Thread("t")
	_, err := thread.Invoke(t.Context(), nil, graph.WithRequestID("r"))
	require.ErrorIs(t, err, failure)
	_, err = checkpoint.Prune(t.Context(), store, "t", checkpoint.Retention{Last: 1})
	require.NoError(t, err)

	failure = nil
	durabExpect(t, graph.Done, "a")(thread.Invoke(t.Context(), nil, graph.WithRequestID("r")))
}

func TestDurabARepeatedUpdateRunsNothing(t *testing.T) {
	runs := 0
	thread := durabChain(t, checkpoint.NewMemory(), func(context.Context, *durabState) error {
		runs++
		return errors.ErrUnsupported
	}).Thread("t")
	durabExpect(t, graph.Paused)(thread.Update(t.Context(), nil, graph.WithRequestID("r")))
	_, err := thread.Continue(t.Context())
	require.ErrorIs(t, err, errors.ErrUnsupported)
	durabExpect(t, graph.Failed)(thread.Update(t.Context(), nil, graph.WithRequestID("r")))
	assert.Equal(t, 1, runs)
}
