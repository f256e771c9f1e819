package graph_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/conformance"
	"github.com/superstep-go/superstep/reducers"
)

// Every channel of a ledger shows the order of its writes.
type ledger struct {
	Log   reducers.List[string]
	Float reducers.Sum[float64]
	Tags  reducers.Map[int, string]
	Seen  reducers.Set[string]
}

// randomLedger builds a graph of edges, joins, deferred nodes, sends, branches
// and subgraphs. Its branches dawdle by *timing.
func randomLedger(t *testing.T, r *rand.Rand, timing *uint64, depth int) *graph.Builder[ledger] {
	const size = 6
	b, name := graph.New[ledger](fmt.Sprint("depth ", depth)), strconv.Itoa
	for i := range size {
		weight, sends, options := math.Pow(10, float64(r.IntN(30))), r.IntN(3), []graph.NodeOption(nil)
		write := func(ctx context.Context, s *ledger) error {
			id := graph.NewID(ctx)
			conformance.Dawdle(*timing, id)
			s.Log.Append(fmt.Sprint(i, " saw ", s.Log.Len()))
			s.Float.Add(weight)
			s.Tags.Put(i%2, id)
			s.Seen.Add(id)
			if i < size-2 {
				return graph.Target[struct{}](name(i+2)).Send(ctx, make([]struct{}, sends)...)
			}
			return nil
		}
		if r.IntN(5) == 0 {
			options = append(options, graph.Deferred())
		}
		switch kind := r.IntN(4); {
		case kind == 0 && depth > 0:
			b.AddSubgraph(name(i), compiled(t, randomLedger(t, r, timing, depth-1)), options...)
		case kind == 1:
			b.AddNode(name(i), func(ctx context.Context, s *ledger) error {
				return graph.Parallel(ctx, s, graph.Branch[ledger]{Key: "a", Run: write}, graph.Branch[ledger]{Key: "b", Run: write, Once: true})
			}, options...)
		default:
			b.AddNode(name(i), write, options...)
		}
		if i < 2 {
			b.AddEdge(graph.Start, name(i))
		} else {
			b.AddJoin([]string{name(r.IntN(i)), name(r.IntN(i))}, name(i))
		}
	}
	return b
}

func TestHistoryIsTheSameUnderShuffledTiming(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var timing uint64
				// Copies of one thread make the same ids.
				original := threadOf(t, randomLedger(t, rand.New(rand.NewPCG(seed, 0)), &timing, 1))
				require.NoError(t, errorOf(original.Update(t.Context(), nil)))
				var want []string
				for timing = range 5 {
					thread, err := original.Copy(t.Context(), fmt.Sprint(timing))
					require.NoError(t, err)
					result, err := thread.Continue(t.Context(), conformance.Shuffled(timing)...)
					require.NoError(t, err)
					require.Equal(t, jsonOf(t, result.State), jsonOf(t, reloaded(t, thread)))

					var got []string
					for _, s := range pastOf(t, thread) {
						got = append(got, fmt.Sprint(s.Step, s.Next, jsonOf(t, s.State)))
					}
					if want == nil {
						want = got
					}
					require.Equal(t, want, got, "timing %d", timing)
				}
			})
		})
	}
}
