package graph_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/proof"
	"github.com/superstep-go/superstep/reducers"
)

type durabState struct {
	Log  reducers.List[string] `json:"log"`
	Text graph.Value[string]   `json:"text"`
}

// durabChain compiles nodes that run one after another, named a, b, c and so on.
func durabChain[S any](t *testing.T, store checkpoint.Store, nodes ...graph.Node[S]) *graph.Graph[S] {
	t.Helper()
	b, last := graph.New[S]("chain"), graph.Start
	for i, node := range nodes {
		name := string(rune('a' + i))
		b.AddNode(name, node)
		b.AddEdge(last, name)
		last = name
	}
	return durabCompile(t, b, store)
}

// durabFan compiles nodes that run in one step, named a, b, c and so on.
func durabFan[S any](t *testing.T, store checkpoint.Store, nodes ...graph.Node[S]) *graph.Graph[S] {
	t.Helper()
	b := graph.New[S]("fan")
	for i, node := range nodes {
		b.AddNode(string(rune('a'+i)), node)
		b.AddEdge(graph.Start, string(rune('a'+i)))
	}
	return durabCompile(t, b, store)
}

func durabCompile[S any](t *testing.T, b *graph.Builder[S], store checkpoint.Store, options ...graph.Option) *graph.Graph[S] {
	t.Helper()
	g, err := b.Compile(append(options, graph.WithCheckpointer(store))...)
	require.NoError(t, err)
	return g
}

func durabWith[S any](t *testing.T, g *graph.Graph[S], options ...graph.Option) *graph.Graph[S] {
	t.Helper()
	g, err := g.With(options...)
	require.NoError(t, err)
	return g
}

func durabLog(line string) graph.Node[durabState] {
	return func(_ context.Context, s *durabState) error {
		s.Log.Append(line)
		return nil
	}
}

func durabAsk(ctx context.Context, s *durabState) error {
	answer, err := graph.Interrupt[string](ctx, "go on?")
	s.Log.Append(answer)
	return err
}

// durabExpect returns a check of a call's result: its status and its log.
func durabExpect(t *testing.T, status graph.Status, log ...string) func(*graph.Snapshot[durabState], error) *graph.Snapshot[durabState] {
	return func(s *graph.Snapshot[durabState], err error) *graph.Snapshot[durabState] {
		t.Helper()
		require.NoError(t, err)
		require.Equal(t, status, s.Status)
		require.Equal(t, append([]string{}, log...), append([]string{}, s.State.Log.Get()...))
		return s
	}
}

func durabOnEachStore(t *testing.T, test func(t *testing.T, store checkpoint.Store)) {
	t.Helper()
	for _, b := range allBackends(t) {
		t.Run(b.name, func(t *testing.T) { test(t, b.store(t)) })
	}
}

// durabStart makes a call in the background.
func durabStart[S any](call func() (*graph.Snapshot[S], error)) (wait func() (*graph.Snapshot[S], error)) {
	var result *graph.Snapshot[S]
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		done <- err
	}()
	return func() (*graph.Snapshot[S], error) {
		err := <-done
		return result, err
	}
}

// durabOutage returns a store that is unavailable while down is set.
func durabOutage(store checkpoint.Store, down *atomic.Bool) checkpoint.Store {
	return proof.Intercept(store, func(c proof.Call) error {
		if down.Load() {
			return checkpoint.ErrUnavailable
		}
		return c.Do()
	})
}

func TestDurabASecondCallerIsToldThatTheThreadIsBusyAndRunsNoNode(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx, entered, leave := t.Context(), make(chan struct{}), make(chan struct{})
		g := durabChain(t, store, durabAsk, func(context.Context, *durabState) error {
			close(entered) // a second run would panic
			<-leave
			return nil
		})
		asked := durabExpect(t, graph.Interrupted)(g.Thread("t").Invoke(ctx, nil))
		first := durabStart(func() (*graph.Snapshot[durabState], error) { return g.Thread("t").Resume(ctx, "first") })
		<-entered

		other := durabWith(t, g).Thread("t")
		for _, r := range []func() (*graph.Snapshot[durabState], error){
			func() (*graph.Snapshot[durabState], error) { return other.Resume(ctx, "second") },
			func() (*graph.Snapshot[durabState], error) { return other.Invoke(ctx, nil, graph.DiscardPending()) },
			func() (*graph.Snapshot[durabState], error) { return other.Continue(ctx) },
			func() (*graph.Snapshot[durabState], error) { return other.Recover(ctx) },
			func() (*graph.Snapshot[durabState], error) { return other.Update(ctx, nil) },
			func() (*graph.Snapshot[durabState], error) { return other.Replay(ctx, asked.ID) },
			func() (*graph.Snapshot[durabState], error) { return nil, other.Delete(ctx) },
		} {
			_, err := r()
			assert.ErrorIs(t, err, graph.ErrBusy)
			assert.ErrorContains(t, err, `thread "t"`)
		}
		durabExpect(t, graph.Running, "first")(other.State(ctx))
		close(leave)
		durabExpect(t, graph.Done, "first")(first())
	})
}

func TestDurabACallerMayWaitForABusyThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thread := durabChain(t, checkpoint.NewMemory(), func(_ context.Context, s *durabState) error {
			time.Sleep(time.Minute)
			s.Log.Append("turn " + strconv.Itoa(s.Log.Len()))
			return nil
		}).Thread("t")
		first := durabStart(func() (*graph.Snapshot[durabState], error) { return thread.Invoke(t.Context(), nil) })
		synctest.Wait()

		impatient, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		_, err := thread.Invoke(impatient, nil, graph.WaitIfBusy())
		assert.ErrorIs(t, err, graph.ErrBusy)
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		durabExpect(t, graph.Done, "turn 0", "turn 1")(thread.Invoke(t.Context(), nil, graph.WaitIfBusy()))
		durabExpect(t, graph.Done, "turn 0")(first())
	})
}

func TestDurabTheHeartbeatKeepsANodeThatOutlastsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		g := durabChain(t, checkpoint.NewMemory(), func(ctx context.Context, s *durabState) error {
			runs.Add(1)
			time.Sleep(10 * time.Minute)
			return ctx.Err()
		})
		slow := durabStart(func() (*graph.Snapshot[durabState], error) { return g.Thread("t").Invoke(t.Context(), nil) })
		for range 10*60 - 1 {
			time.Sleep(time.Second)
			ran, err := g.Recover(t.Context())
			require.NoError(t, err)
			require.Empty(t, ran)
		}
		durabExpect(t, graph.Done)(slow())
		assert.EqualValues(t, 1, runs.Load())
	})
}

func TestDurabAnOwnerCutOffIsStoppedBeforeItsThreadIsTakenOverWithinTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		var cutOff, stopped, takenOver time.Time
		store := checkpoint.NewMemory()
		owner := durabChain(t, durabOutage(store, &down), durabLog("a"), func(ctx context.Context, s *durabState) error {
			cutOff = time.Now()
			down.Store(true)
			<-ctx.Done()
			stopped = time.Now()
			s.Log.Append("too late")
			return nil
		})
		heir := durabChain(t, store, durabLog("again"), func(ctx context.Context, s *durabState) error {
			takenOver = time.Now()
			return durabLog("b")(ctx, s)
		})
		lost := durabStart(func() (*graph.Snapshot[durabState], error) { return owner.Thread("t").Invoke(t.Context(), nil) })
		synctest.Wait()

		durabExpect(t, graph.Done, "a", "b")(heir.Thread("t").Recover(t.Context(), graph.WaitIfBusy()))
		_, err := lost()
		assert.ErrorIs(t, err, checkpoint.ErrLeaseLost)
		assert.Less(t, takenOver.Sub(cutOff), 10*time.Second)
		assert.False(t, stopped.After(takenOver), "stopped at %v, taken over at %v", stopped, takenOver)
	})
}

func TestDurabARunOutlastsAnOutageShorterThanItsLease(t *testing.T) {
	for _, ttl := range []time.Duration{checkpoint.DefaultLeaseTTL, time.Minute} {
		t.Run(ttl.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var down atomic.Bool
				g := durabChain(t, durabOutage(checkpoint.NewMemory(), &down), func(context.Context, *durabState) error {
					down.Store(true)
					time.AfterFunc(ttl*3/4, func() { down.Store(false) })
					return nil
				}, durabLog("b"))
				durabExpect(t, graph.Done, "b")(g.Thread("t").Invoke(t.Context(), nil, graph.WithLeaseTTL(ttl)))
			})
		})
	}
}

func TestDurabALongOutageStopsTheRunAndLeavesItToRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down, once atomic.Bool
		g := durabChain(t, durabOutage(checkpoint.NewMemory(), &down), durabLog("a"), func(ctx context.Context, s *durabState) error {
			down.Store(!once.Swap(true))
			return durabLog("b")(ctx, s)
		}, durabLog("c"))
		began := time.Now()
		_, err := g.Thread("t").Invoke(t.Context(), nil)
		require.ErrorIs(t, err, checkpoint.ErrUnavailable)
		assert.Less(t, time.Since(began), 10*time.Second)

		down.Store(false)
		durabExpect(t, graph.Done, "a", "b", "c")(g.Thread("t").Recover(t.Context(), graph.WaitIfBusy()))
	})
}

func TestDurabACancelledRunKeepsItsFinishedWorkAndLetsGo(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx, cancel := context.WithCancel(t.Context())
		thread := durabChain(t, store, func(ctx context.Context, s *durabState) error {
			cancel()
			return durabLog("a")(ctx, s)
		}, durabLog("b")).Thread("t")
		_, err := thread.Invoke(ctx, nil)
		require.ErrorIs(t, err, context.Canceled)
		durabExpect(t, graph.Failed, "a")(thread.State(t.Context()))
		durabExpect(t, graph.Done, "a", "b")(thread.Continue(t.Context()))
	})
}

func TestDurabAThreadThatIsStuckInACommitHoldsUpNoOther(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		stuck, free := make(chan struct{}, 8), make(chan struct{})
		g := durabChain(t, proof.Intercept(store, func(c proof.Call) error {
			if c.Method == "Append" && c.Lease.Thread == "stuck" {
				stuck <- struct{}{}
				<-free
			}
			return c.Do()
		}), durabLog("a"))
		slow := durabStart(func() (*graph.Snapshot[durabState], error) { return g.Thread("stuck").Invoke(t.Context(), nil) })
		<-stuck
		durabExpect(t, graph.Done, "a")(g.Thread("other").Invoke(t.Context(), nil))
		close(free)
		durabExpect(t, graph.Done, "a")(slow())
	})
}

func TestDurabProcessesThatTakeTurnsSeeEachOthersWrites(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx := t.Context()
		one, two := durabChain(t, store, durabLog("one")).Thread("t"), durabChain(t, store, durabLog("two")).Thread("t")
		durabExpect(t, graph.Done, "one")(one.Invoke(ctx, nil))

		// The new thread reaches the revision at which the first process knew the old one.
		require.NoError(t, two.Delete(ctx))
		durabExpect(t, graph.Done, "two")(two.Invoke(ctx, nil))
		durabExpect(t, graph.Done, "two", "one")(one.Invoke(ctx, nil))
		durabExpect(t, graph.Done, "two", "one", "two")(two.Invoke(ctx, nil))
		durabExpect(t, graph.Done, "two", "one", "two")(one.State(ctx))
	})
}

func TestDurabARefusedCallLeavesNoThreadAndNoLease(t *testing.T) {
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		thread := durabChain(t, store, durabLog("a")).Thread("t")
		_, err := thread.Invoke(t.Context(), func(*durabState) { panic(errors.ErrUnsupported) })
		require.ErrorIs(t, err, errors.ErrUnsupported)
		_, err = checkpoint.Stat(t.Context(), store, "t")
		require.ErrorIs(t, err, checkpoint.ErrNotFound)

		durabExpect(t, graph.Done, "a")(thread.Invoke(t.Context(), nil))
		_, err = durabFan(t, store, durabLog("b")).Thread("t").Invoke(t.Context(), nil)
		require.ErrorContains(t, err, `belongs to graph "chain"`)
		durabExpect(t, graph.Done, "a", "a")(thread.Invoke(t.Context(), nil))
	})
}
