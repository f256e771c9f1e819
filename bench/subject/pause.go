package subject

import (
	"context"

	"github.com/superstep-go/superstep/bench/trial"
	"github.com/superstep-go/superstep/graph"
)

type approval struct {
	Answer graph.Value[string]
}

// Pause is W7: one thread after another runs to an interrupt, and is resumed.
func Pause(threads int) trial.Setup {
	b := graph.New[approval]("pause")
	b.AddNode("ask", func(ctx context.Context, s *approval) error {
		answer, err := graph.Interrupt[string](ctx, "approve?")
		if err != nil {
			return err
		}
		s.Answer.Set(answer)
		return nil
	})
	b.AddEdge(graph.Start, "ask")
	b.AddEdge("ask", graph.End)

	return compiled(b, Postgres, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[approval]) (trial.Sample, error) {
		return lab.Repeat(threads, 1, func() error {
			thread := g.Thread(trial.IDs(1)[0])
			result, err := thread.Invoke(ctx, nil)
			if err != nil {
				return err
			}
			if err := trial.Expect("the status", result.Status, graph.Interrupted); err != nil {
				return err
			}
			if result, err = thread.Resume(ctx, "yes"); err != nil {
				return err
			}
			return trial.Expect("the answer", result.State.Answer.Get(), "yes")
		})
	})
}
