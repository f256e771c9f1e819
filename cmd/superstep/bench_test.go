package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
)

// measure times whole commands, connecting included, on each database at each size.
func measure(b *testing.B, sizes []int, fill func(*shop, int), commands ...string) {
	for i, database := range []func(testing.TB) string{sqliteFile, pgtest.URL} {
		for _, size := range sizes {
			b.Run(fmt.Sprint([]string{"sqlite", "postgres"}[i], "/", size), func(b *testing.B) {
				s := newShop(b, database(b))
				fill(s, size)
				for _, command := range commands {
					b.Run(command, func(b *testing.B) {
						for b.Loop() {
							require.NoError(b, s.try(strings.Fields(command)...).err)
						}
					})
				}
			})
		}
	}
}

func BenchmarkManyThreads(b *testing.B) {
	measure(b, []int{100, 100_000}, func(s *shop, threads int) {
		s.start("rare", "kettle", 0, graph.WithMetadata(map[string]string{"n": "rare"}))
		var group errgroup.Group
		group.SetLimit(200)
		for i := range threads {
			group.Go(func() error {
				return checkpoint.Create(s.t.Context(), s.store, "other", fmt.Sprint(i), map[string]string{"n": fmt.Sprint(i)})
			})
		}
		require.NoError(s.t, group.Wait())
	}, "threads", "threads --before=60", "threads --status=failed", "threads --graph=refund", "threads --meta=n=rare", "threads --older-than=1d")
}

// Thread "steady" keeps a state of one size, and "growing" adds a note in each step.
func BenchmarkALongThread(b *testing.B) {
	measure(b, []int{10, 10_000}, func(s *shop, steps int) {
		builder := graph.New[refund]("loop")
		builder.AddNode("count", func(ctx context.Context, r *refund) error {
			if r.Amount.Set(r.Amount.Get() + 1); r.Notes.Len() > 0 {
				r.Notes.Append(strings.Repeat("note ", 20))
			}
			if r.Amount.Get() == steps {
				return nil
			}
			return graph.Goto(ctx, "count")
		}, graph.GoesTo("count"))
		builder.AddEdge(graph.Start, "count")
		g, err := builder.Compile(graph.WithCheckpointer(s.store), graph.WithDurability(graph.OnExit))
		require.NoError(s.t, err)
		_, err = g.Thread("steady").Invoke(s.t.Context(), nil)
		require.NoError(s.t, err)
		_, err = g.Thread("growing").Invoke(s.t.Context(), func(r *refund) { r.Notes.Append("first") })
		require.NoError(s.t, err)
	}, "show steady", "show steady --at=5", "history steady", "history steady --before=9", "show growing", "history growing")
}
