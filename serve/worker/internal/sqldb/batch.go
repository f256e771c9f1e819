package sqldb

import (
	"context"

	"github.com/superstep-go/superstep/internal/batch"
)

// A Call is one item's part in a function that takes many.
type Call[In, Out any] func(context.Context, In) (Out, error)

// Batched has concurrent calls share one of many, and so one round trip and one
// flush to disk. At most width of those are under way; with 0, nothing is shared.
func Batched[In, Out any](width int, many func(context.Context, []In) ([]Out, error)) Call[In, Out] {
	alone := func(ctx context.Context, in In) (out Out, err error) {
		outs, err := many(ctx, []In{in})
		if err != nil {
			return out, err
		}
		return outs[0], nil
	}
	if width == 0 {
		return alone
	}
	queue := &batch.Queue[In, Out]{
		Width: width,
		Alone: alone,
		Together: func(ctx context.Context, ins []In) ([]batch.Result[Out], error) {
			outs, err := many(ctx, ins)
			results := make([]batch.Result[Out], len(outs))
			for i, out := range outs {
				results[i] = batch.Result[Out]{Settled: true, Out: out}
			}
			return results, err
		},
	}
	return queue.Do
}
