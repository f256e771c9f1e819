package conformance

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/graph"
)

// Dawdle waits for a time that depends on the seed and on what is waiting.
func Dawdle(seed uint64, who ...any) {
	sum := sha256.Sum256(fmt.Append(nil, seed, who))
	time.Sleep(time.Duration(sum[0]) * time.Millisecond)
}

// Shuffled delays each task, before and after its node, and limits the
// concurrency, differently for each seed.
func Shuffled(seed uint64) graph.RunOptions {
	return graph.RunOptions{
		graph.WithMaxConcurrency(int(seed % 4)),
		graph.WithMiddleware(func(ctx context.Context, task graph.Task, next func(context.Context) error) error {
			Dawdle(seed, "before", task.Scope, task.Step, task.Index)
			defer Dawdle(seed, "after", task.Scope, task.Step, task.Index)
			return next(ctx)
		}),
	}
}
