package sqldb

import (
	"context"

	"github.com/superstep-go/superstep/internal/batch"
)

// Batched returns a queue in which concurrent calls share one call of many, and
// so one round trip and one flush to disk.
func Batched[In, Out any](db Database, many func(context.Context, []In) ([]Out, error)) *batch.Queue[In, Out] {
	return &batch.Queue[In, Out]{
		Width: db.Writers(),
		Alone: func(ctx context.Context, in In) (out Out, err error) {
			outs, err := many(ctx, []In{in})
			if err != nil {
				return out, err
			}
			return outs[0], nil
		},
		Together: func(ctx context.Context, ins []In) ([]batch.Result[Out], error) {
			outs, err := many(ctx, ins)
			results := make([]batch.Result[Out], len(outs))
			for i, out := range outs {
				results[i] = batch.Result[Out]{Settled: true, Out: out}
			}
			return results, err
		},
	}
}
