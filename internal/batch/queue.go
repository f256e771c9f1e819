// Package batch merges concurrent calls to a store, so that they share a round
// trip and a flush to disk.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// enoughCalls is the size at which a batch has spread its fixed cost thin,
	// and gains more by overlapping the one before it than by growing.
	enoughCalls = 32
	// maxCalls caps a batch, and so the time for which it holds its locks.
	maxCalls = 256
	// patience is how long a flight holds the next one back. A nearby database
	// answers sooner. One that takes longer is far away or stuck, and waiting
	// for it gains nothing.
	patience = 2 * time.Millisecond
	// backlog is how many waiting calls show that the database has all it can do.
	backlog = 4 * maxCalls
)

// A Queue sends a call at once, on its caller's goroutine, when nothing is in
// flight. Calls that arrive meanwhile leave together as soon as it lands, or
// sooner if they are many or it is slow. A batch never waits to fill.
type Queue[In, Out any] struct {
	// Alone makes one call.
	Alone func(context.Context, In) (Out, error)
	// Together makes several calls, and returns their results in order. A call
	// that it leaves unsettled must have had no effect; its caller then makes
	// it Alone, outside the queue. An error goes to every caller.
	Together func(context.Context, []In) ([]Result[Out], error)
	// Keep, if set, copies the input of a call that has to wait.
	Keep func(In) In
	// Width is the most flights that may be out at once; at least 1.
	Width int

	mu      sync.Mutex
	waiting []*call[In, Out]
	flying  int
	latest  int       // numbers the last flight to leave
	holdTil time.Time // zero once that flight has landed
	alarm   *time.Timer
	relief  chan struct{} // closed when the backlog is gone
}

// A Result is the outcome of one call in a batch. Its zero value is unsettled.
type Result[Out any] struct {
	Settled bool
	Out     Out
	Err     error
}

type call[In, Out any] struct {
	in        In
	abandoned <-chan struct{}
	result    chan Result[Out]
}

// Do makes a call. If ctx ends first, the call may still take effect, and in,
// or what Keep made of it, may still be read.
func (q *Queue[In, Out]) Do(ctx context.Context, in In) (out Out, err error) {
	if err := ctx.Err(); err != nil {
		return out, err
	}
	q.mu.Lock()
	if len(q.waiting) == 0 && q.clear() {
		flight := q.takeOff()
		q.mu.Unlock()
		defer q.land(flight)
		return q.Alone(ctx, in)
	}
	c := &call[In, Out]{in: in, abandoned: ctx.Done(), result: make(chan Result[Out], 1)}
	if q.Keep != nil {
		c.in = q.Keep(in)
	}
	if q.waiting = append(q.waiting, c); len(q.waiting) == 1 || len(q.waiting) == enoughCalls {
		q.dispatch()
	}
	q.mu.Unlock()

	select {
	case <-ctx.Done():
		return out, ctx.Err()
	case r := <-c.result:
		if !r.Settled {
			return q.Alone(ctx, in)
		}
		return r.Out, r.Err
	}
}

// AwaitRelief waits while the queue has a backlog. Work that would lead to more
// calls waits here, so that what has begun is not starved by what has not.
func (q *Queue[In, Out]) AwaitRelief() {
	q.mu.Lock()
	if len(q.waiting) >= backlog && q.relief == nil {
		q.relief = make(chan struct{})
	}
	relief := q.relief
	q.mu.Unlock()
	if relief != nil {
		<-relief
	}
}

// clear reports whether another flight may leave now.
func (q *Queue[In, Out]) clear() bool {
	return q.flying < q.Width && (len(q.waiting) >= enoughCalls || !time.Now().Before(q.holdTil))
}

func (q *Queue[In, Out]) takeOff() (flight int) {
	q.flying++
	q.latest++
	q.holdTil = time.Now().Add(patience)
	return q.latest
}

func (q *Queue[In, Out]) land(flight int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.flying--
	if flight == q.latest {
		q.holdTil = time.Time{}
	}
	q.dispatch()
}

// dispatch sends the waiting calls if it may, and otherwise sees to it that it
// is called again. The caller holds mu.
func (q *Queue[In, Out]) dispatch() {
	for len(q.waiting) > 0 && q.clear() {
		n := min(len(q.waiting), maxCalls)
		go q.fly(q.takeOff(), q.waiting[:n:n])
		q.waiting = q.waiting[n:]
	}
	if q.relief != nil && len(q.waiting) < backlog {
		close(q.relief)
		q.relief = nil
	}
	if q.alarm != nil {
		q.alarm.Stop()
		q.alarm = nil
	}
	if len(q.waiting) > 0 && q.flying < q.Width {
		q.alarm = time.AfterFunc(time.Until(q.holdTil), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.dispatch()
		})
	}
}

func (q *Queue[In, Out]) fly(flight int, calls []*call[In, Out]) {
	defer clear(calls) // the queue's array would keep them alive
	wanted := slices.DeleteFunc(calls, (*call[In, Out]).isAbandoned)
	results := q.send(wanted)
	q.land(flight)
	for i, c := range wanted {
		c.result <- results[i]
	}
}

// send belongs to no one caller, so none can cancel it.
func (q *Queue[In, Out]) send(calls []*call[In, Out]) []Result[Out] {
	if len(calls) == 0 {
		return nil
	}
	ins := make([]In, len(calls))
	for i, c := range calls {
		ins[i] = c.in
	}
	results, err := q.Together(context.Background(), ins)
	if err != nil {
		return slices.Repeat([]Result[Out]{{Settled: true, Err: err}}, len(calls))
	}
	return results
}

func (c *call[In, Out]) isAbandoned() bool {
	select {
	case <-c.abandoned:
		return true
	default:
		return false
	}
}
