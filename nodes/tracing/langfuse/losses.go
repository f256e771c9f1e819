package langfuse

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

var errQueueFull = errors.New("the queue is full")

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
