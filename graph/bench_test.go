package graph_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// These show the engine's own cost, for profiling. The comparison with peers and
// databases is in the bench module.

type benchCounter struct{ N reducers.Sum[int] }

func benchAdd(_ context.Context, s *benchCounter) error {
	s.N.Add(1)
	return nil
}

func benchLoop(b *testing.B, steps int, options ...graph.Option) *graph.Graph[benchCounter] {
	b.Helper()
	builder := graph.New[benchCounter]("loop")
	builder.AddNode("add", benchAdd)
	builder.AddEdge(graph.Start, "add")
	builder.AddConditionalEdges("add", func(_ context.Context, s *benchCounter) (string, error) {
		if s.N.Get() < steps {
			return "add", nil
		}
		return graph.End, nil
	}, "add", graph.End)
	g, err := builder.Compile(options...)
	require.NoError(b, err)
	b.ReportAllocs()
	return g
}

func BenchmarkLoopOf1000(b *testing.B) {
	g := benchLoop(b, 1000)
	for b.Loop() {
		if result, err := g.Invoke(b.Context(), nil); err != nil || result.State.N.Get() != 1000 {
			b.Fatal(result, err)
		}
	}
}

func BenchmarkStoredLoopOf1000(b *testing.B) {
	g := benchLoop(b, 1000, graph.WithCheckpointer(checkpoint.NewMemory()))
	for i := 0; b.Loop(); i++ {
		thread := g.Thread(strconv.Itoa(i))
		if result, err := thread.Invoke(b.Context(), nil); err != nil || result.State.N.Get() != 1000 {
			b.Fatal(result, err)
		}
		require.NoError(b, thread.Delete(b.Context()))
	}
}

func BenchmarkChainOf3(b *testing.B) {
	builder := graph.New[benchCounter]("chain")
	last := graph.Start
	for _, name := range []string{"a", "b", "c"} {
		builder.AddNode(name, benchAdd)
		builder.AddEdge(last, name)
		last = name
	}
	g, err := builder.Compile()
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if result, err := g.Invoke(b.Context(), func(s *benchCounter) { s.N.Add(1) }); err != nil || result.State.N.Get() != 4 {
			b.Fatal(result, err)
		}
	}
}

func BenchmarkFanOut(b *testing.B) {
	type state struct{ Items reducers.List[int] }
	const work graph.Target[int] = "work"
	for _, tasks := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			builder := graph.New[state]("fan")
			graph.AddWorker(builder, work, func(_ context.Context, s *state, i int) error {
				s.Items.Append(i)
				return nil
			})
			builder.AddNode("join", func(context.Context, *state) error { return nil })
			builder.AddConditionalEdges(graph.Start, func(ctx context.Context, _ *state) (string, error) {
				for i := range tasks {
					if err := work.Send(ctx, i); err != nil {
						return "", err
					}
				}
				return graph.End, nil
			}, "work")
			builder.AddEdge("work", "join")
			g, err := builder.Compile()
			require.NoError(b, err)
			b.ReportAllocs()
			for b.Loop() {
				if result, err := g.Invoke(b.Context(), nil); err != nil || result.State.Items.Len() != tasks {
					b.Fatal(result, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*tasks), "ns/task")
		})
	}
}
