package langfuse

import (
	"context"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// An outbox sends scores in the background, one batch at a time and in order.
// Those that are posted while a batch is on its way gather into the next.
type outbox struct {
	ctx    context.Context
	close  context.CancelFunc
	send   func(context.Context, map[string]jsontext.Value)
	losses *losses

	mu     sync.Mutex
	queued int
	last   *batch
}

// A batch holds events by their scores' ids, so that the last with an id stands.
type batch struct {
	events map[string]jsontext.Value
	size   int
	sealed bool
	done   chan struct{} // closed once it has been sent or lost
}

func newOutbox(send func(context.Context, map[string]jsontext.Value), losses *losses) *outbox {
	o := &outbox{send: send, losses: losses, last: &batch{sealed: true, done: make(chan struct{})}}
	close(o.last.done)
	o.ctx, o.close = context.WithCancel(context.Background())
	return o
}

func (o *outbox) post(id string, event jsontext.Value) {
	const maxEvents = 100 // as in Langfuse's own clients
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued == maxQueue {
		o.losses.add(0, 1, errQueueFull)
		return
	}
	if b := o.last; b.sealed || len(b.events) == maxEvents || b.size+len(event) > maxRequest {
		o.last = &batch{events: map[string]jsontext.Value{}, done: make(chan struct{})}
		go o.deliver(o.last, b.done)
	}
	if o.last.events[id] == nil {
		o.queued++
	}
	o.last.events[id] = event
	o.last.size += len(event)
}

func (o *outbox) deliver(b *batch, turn <-chan struct{}) {
	defer close(b.done)
	<-turn
	o.mu.Lock()
	b.sealed = true
	o.queued -= len(b.events)
	o.mu.Unlock()
	o.send(o.ctx, b.events)
}

// wait returns when all that was posted before it has been sent or lost.
func (o *outbox) wait(ctx context.Context) error {
	o.mu.Lock()
	done := o.last.done
	o.mu.Unlock()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
