package checkpoint

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// patience is how long a store may be unavailable before a call gives up.
const patience = 8 * time.Second

// retry calls fn until the store is available again.
func retry(ctx context.Context, fn func() error) error { return retryFor(ctx, patience, fn) }

func retryFor(ctx context.Context, patience time.Duration, fn func() error) error {
	err := fn()
	if !errors.Is(err, ErrUnavailable) {
		return err
	}
	giveUp := time.Now().Add(patience)
	for delay := time.Millisecond; errors.Is(err, ErrUnavailable) && time.Now().Before(giveUp); err = fn() {
		if backOff(ctx, &delay) != nil {
			break
		}
	}
	return err
}

// backOff sleeps for about delay and lengthens it for the next time.
func backOff(ctx context.Context, delay *time.Duration) error {
	timer := time.NewTimer(*delay/2 + rand.N(*delay))
	defer timer.Stop()
	*delay = min(2**delay, 200*time.Millisecond)
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
