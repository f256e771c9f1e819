package chat

import (
	"context"
	"fmt"

	"golang.org/x/time/rate"
)

// RateLimit returns a model that waits for limiter before each request. Models
// that are given the same limiter share the limit.
func RateLimit(model Model, limiter *rate.Limiter) Model {
	return NewModel(model.Name(), func(ctx context.Context, req Request) (Message, error) {
		if err := limiter.Wait(ctx); err != nil {
			return Message{}, fmt.Errorf("model %q: %w", model.Name(), err)
		}
		return model.Generate(ctx, req)
	})
}
