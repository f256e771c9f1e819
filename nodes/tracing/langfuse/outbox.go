package langfuse

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// losses counts what could not be sent.
type losses struct {
	mu            sync.Mutex
	spans, scores int
	cause         error
	// logged is when a loss was last logged. A server that never flushes learns
	// of its losses that way.
	logged time.Time
}

func (l *losses) add(spans, scores int, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spans, l.scores = l.spans+spans, l.scores+scores
	if l.cause == nil {
		l.cause = cause
	}
	if time.Since(l.logged) > time.Minute && !errors.Is(cause, context.Canceled) {
		l.logged = time.Now()
		slog.Warn("could not send to Langfuse", "error", cause)
	}
}

func (l *losses) take() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cause == nil {
		return nil
	}
	// The cause is quoted because it can hold the server's reply.
	err := fmt.Errorf("langfuse: %d spans and %d scores were not sent: %.500q", l.spans, l.scores, l.cause.Error())
	l.spans, l.scores, l.cause = 0, 0, nil
	return err
}

// An outbox sends scores in the background. Those with one id go in order, so
// that the last stands.
type outbox struct {
	ctx    context.Context
	close  context.CancelFunc
	losses *losses
	slots  chan struct{}

	mu     sync.Mutex
	queued int
	// last holds, for each id with a score on its way, a channel that is closed
	// when the latest has been sent or lost.
	last map[string]chan struct{}
}

func newOutbox(losses *losses) *outbox {
	o := &outbox{losses: losses, slots: make(chan struct{}, 8), last: map[string]chan struct{}{}}
	o.ctx, o.close = context.WithCancel(context.Background())
	return o
}

func (o *outbox) post(id string, send func(context.Context) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued == maxQueue {
		o.losses.add(0, 1, errQueueFull)
		return
	}
	o.queued++
	previous, done := o.last[id], make(chan struct{})
	o.last[id] = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		o.slots <- struct{}{}
		if err := send(o.ctx); err != nil {
			o.losses.add(0, 1, err)
		}
		<-o.slots

		o.mu.Lock()
		defer o.mu.Unlock()
		if o.queued--; o.last[id] == done {
			delete(o.last, id)
		}
	}()
}

// wait returns when all that was posted before it has been sent or lost.
func (o *outbox) wait(ctx context.Context) error {
	o.mu.Lock()
	pending := slices.Collect(maps.Values(o.last))
	o.mu.Unlock()
	for _, done := range pending {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
