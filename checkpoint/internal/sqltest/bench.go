package sqltest

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/checkpoint"
)

// Benchmark times a store. floor is one bare commit that updates a row and
// inserts a body; the two take turns, so that their ratio survives a noisy machine.
func Benchmark(b *testing.B, store checkpoint.Store, floor func(ctx context.Context, seq int64, body []byte) error) {
	b.Helper()
	const turn = 100 // calls in a row, so that each side runs with warm caches
	var seq int64
	overFloor := func(b *testing.B, work func(context.Context) error) {
		b.ReportAllocs()
		var ours, bare []time.Duration
		timed := func(fn func(context.Context) error) time.Duration {
			start := time.Now()
			if err := fn(b.Context()); err != nil {
				b.Fatal(err)
			}
			return time.Since(start)
		}
		for b.Loop() {
			ours = append(ours, timed(work))
			for len(bare) < len(ours) && (len(ours)%turn == 0 || len(bare) == 0) {
				bare = append(bare, timed(func(ctx context.Context) error { seq++; return floor(ctx, seq, body) }))
			}
		}
		b.ReportMetric(median(ours), "ns/op")
		b.ReportMetric(median(ours)/median(bare), "floors")
	}

	b.Run("step", func(b *testing.B) {
		run := Start(b, store, rand.Text())
		overFloor(b, func(ctx context.Context) error { return run.Step(ctx) })
	})
	b.Run("acquire", func(b *testing.B) {
		overFloor(b, func(ctx context.Context) error {
			_, err := Acquire(ctx, store, rand.Text())
			return err
		})
	})
	b.Run("interrupt and resume", func(b *testing.B) {
		overFloor(b, func(ctx context.Context) error {
			id := rand.Text()
			if err := invoke(ctx, store, id, 2, checkpoint.Interrupted); err != nil {
				return err
			}
			return invoke(ctx, store, id, 2, checkpoint.Done)
		})
	})
	b.Run("64 threads", func(b *testing.B) {
		const threads, steps = 64, 21
		for b.Loop() {
			var group errgroup.Group
			for range threads {
				group.Go(func() error { return invoke(b.Context(), store, rand.Text(), steps, checkpoint.Done) })
			}
			require.NoError(b, group.Wait())
		}
		b.ReportMetric(float64(b.N*threads*steps)/b.Elapsed().Seconds(), "appends/s")
	})
	b.Run("read 1000 entries", func(b *testing.B) {
		id := LongChat(b, store)
		for b.Loop() {
			require.Equal(b, 1000, Stored(b, store, id))
		}
	})
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}

func invoke(ctx context.Context, store checkpoint.Store, thread string, steps int, end checkpoint.Status) error {
	run, err := Acquire(ctx, store, thread)
	for i := 1; i < steps && err == nil; i++ {
		err = run.Step(ctx)
	}
	if err != nil {
		return err
	}
	return run.Finish(ctx, end)
}

// LongChat stores a thread of 1,000 entries of 1,300 random bytes, one a commit.
func LongChat(t testing.TB, store checkpoint.Store) (thread string) {
	t.Helper()
	run := Start(t, store, rand.Text())
	run.Next.Entries[0].Body = make([]byte, 1300)
	for range 1000 {
		rand.Read(run.Next.Entries[0].Body)
		require.NoError(t, run.Step(t.Context()))
	}
	return run.Next.Thread
}

// BenchmarkList times a page of 50 from 100,000 threads, under filters that
// match few or many. It calls settle, if there is one, once they are stored.
func BenchmarkList(b *testing.B, store checkpoint.Store, settle func()) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(256)
	for i := range 100_000 {
		group.Go(func() error {
			run, err := Acquire(b.Context(), store, strconv.Itoa(i))
			if err != nil {
				return err
			}
			status := checkpoint.Done
			run.Next.Metadata = map[string]string{"user": strconv.Itoa(i % 5000), "tier": "basic"}
			switch {
			case i%5000 == 0:
				status = checkpoint.Running
			case i%5000 == 1:
				status = checkpoint.Failed
			case i%10 == 2:
				status, run.Next.WakeAt = checkpoint.Sleeping, time.Now().Add(time.Hour)
			}
			return run.Finish(b.Context(), status)
		})
	}
	require.NoError(b, group.Wait())
	if settle != nil {
		settle()
	}
	for _, c := range []struct {
		name   string
		filter checkpoint.Filter
		want   int
	}{
		{"all", checkpoint.Filter{}, 50},
		{"a late page", checkpoint.Filter{Graph: "graph", Before: 1000}, 50},
		{"due", checkpoint.Filter{Due: true, Graph: "graph"}, 20},
		{"unknown graph", checkpoint.Filter{Graph: "other"}, 0},
		{"rare status", checkpoint.Filter{Graph: "graph", Status: []checkpoint.Status{checkpoint.Failed}}, 20},
		{"common statuses", checkpoint.Filter{Status: []checkpoint.Status{checkpoint.Done, checkpoint.Sleeping}}, 50},
		{"rare metadata", checkpoint.Filter{Metadata: map[string]string{"user": "7"}}, 20},
		{"common metadata", checkpoint.Filter{Metadata: map[string]string{"tier": "basic"}}, 50},
		{"rare and common metadata", checkpoint.Filter{Metadata: map[string]string{"tier": "basic", "user": "7"}}, 20},
		{"rare status, common metadata", checkpoint.Filter{Status: []checkpoint.Status{checkpoint.Failed}, Metadata: map[string]string{"tier": "basic"}}, 20},
		{"common status and graph", checkpoint.Filter{Graph: "graph", Status: []checkpoint.Status{checkpoint.Done}}, 50},
		{"age", checkpoint.Filter{UpdatedBefore: time.Now().Add(-time.Hour)}, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.filter.Limit = 50
			for b.Loop() {
				threads, err := store.List(b.Context(), c.filter)
				require.NoError(b, err)
				require.Len(b, threads, c.want)
			}
		})
	}
}
