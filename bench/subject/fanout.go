package subject

import (
	"context"
	"errors"

	"github.com/superstep-go/superstep/bench/trial"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type gathering struct {
	Items  reducers.List[int]
	Joined graph.Value[int]
}

// FanOut is W3: calls of a graph that sends tasks which each append their
// number, and then joins them. A nil store stands for no checkpointer.
func FanOut(store Store, tasks, calls int) trial.Setup {
	const work graph.Target[int] = "work"
	b := graph.New[gathering]("fan-out")
	b.AddConditionalEdges(graph.Start, func(ctx context.Context, _ *gathering) (string, error) {
		numbers := make([]int, tasks)
		for i := range numbers {
			numbers[i] = i
		}
		return graph.End, work.Send(ctx, numbers...)
	}, string(work), graph.End)
	graph.AddWorker(b, work, func(_ context.Context, s *gathering, number int) error {
		s.Items.Append(number)
		return nil
	})
	b.AddEdge(string(work), "join")
	b.AddNode("join", func(_ context.Context, s *gathering) error {
		s.Joined.Set(s.Items.Len())
		return nil
	})
	b.AddEdge("join", graph.End)

	check := func(s *gathering) error {
		for i, item := range s.Items.Get() {
			if item != i {
				return errors.New("wrong result: the items are out of order")
			}
		}
		return trial.Expect("the number joined", s.Joined.Get(), tasks)
	}
	return compiled(b, store, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[gathering]) (trial.Sample, error) {
		return lab.Repeat(calls, tasks, func() error { return invoke(ctx, g, nil, check) })
	})
}
