package graph

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// Retry runs a node again when it fails. The wait doubles each time, and a
// random part of up to half is taken off it.
//
// An error with a method RetryAfter() time.Duration sets the least wait. One
// that is [Permanent], or a panic, is not retried, and nor is one that has used up
// the attempts of a subgraph's node. Each attempt starts from a fresh draft, and keeps
// the task's answers, [Once] results and subgraphs.
//
// With a checkpointer the count is stored, and a wait of over 30 s is a [Sleep].
type Retry struct {
	// Attempts is the most times that the node runs, the first included. An answer, or
	// [Thread.Continue] after a failure, starts a new count.
	Attempts int
	// Delay is the first wait, 250 ms by default. MaxDelay is the longest, by default 30 s
	// or Delay if that is longer.
	Delay, MaxDelay time.Duration
	// If, when set, narrows which errors are retried.
	If func(error) bool
}

// longestWaitInCall is the longest that a thread's call waits for an attempt.
const longestWaitInCall = 30 * time.Second

func (r Retry) apply(p *policy, _ *state.Layout) error {
	if p.retry = r; r.Attempts < 1 || r.Delay < 0 || r.MaxDelay < 0 {
		return errors.New("graph.Retry needs at least one attempt, and delays that are not negative")
	}
	return nil
}

func (r *Retry) covers(err error) bool {
	var permanent interface{ Permanent() bool }
	return r.Attempts > 1 && (!errors.As(err, &permanent) || !permanent.Permanent()) && (r.If == nil || r.If(err))
}

// delay returns the wait after an attempt that failed with err.
func (r *Retry) delay(attempt int, err error) time.Duration {
	delay := cmp.Or(r.Delay, 250*time.Millisecond)
	most := cmp.Or(r.MaxDelay, max(delay, 30*time.Second))
	for ; attempt > 1 && delay < most; attempt-- {
		delay *= 2
	}
	delay = min(delay, most)
	delay -= rand.N(delay/2 + 1)
	var told interface{ RetryAfter() time.Duration }
	if errors.As(err, &told) {
		delay = max(delay, told.RetryAfter())
	}
	return delay
}

// retry makes attempts at task i as its node's policy says. r may be nil.
func (d *driver) retry(i int32, r *report) machine.Outcome {
	n := &d.program.nodes[d.pos.machine.Tasks[i].Node]
	number := 1
	if r != nil {
		if number += r.failed; r.retryWait != nil {
			r.attempt = d.newAttempt(i, number, r) // an answer in a subgraph has woken the task early
			return machine.Outcome{State: machine.Waiting}
		}
	}
	for ; ; number++ {
		a := d.newAttempt(i, number, r)
		if d.run.stream.wants(Tasks) {
			d.run.stream.send(TaskStartEvent{describe(&a.Scope), time.Now()})
		}
		o := d.conclude(a, a.Run(d.settings.around(n.run)), r)
		if o.State != machine.Failed {
			return o
		}
		if r.noteError(o.Err()); d.ctx.Err() != nil || !n.retry.covers(o.Err()) {
			return d.handle(i, number, o, r)
		} else if number >= n.retry.Attempts {
			if o = d.handle(i, number, o, r); o.State == machine.Failed && d.env.Caller != nil {
				o.Value = Permanent(o.Err()) // so that the retries of nested graphs do not multiply
			}
			return o
		}
		if stop := d.waitToRetry(a, n.retry.delay(number, o.Err()), r); stop != machine.Planned {
			o.State = stop
			return o
		}
	}
}

// waitToRetry waits after an attempt that failed, or returns the state in which its task stops.
func (d *driver) waitToRetry(a *exec.Attempt, delay time.Duration, r *report) machine.State {
	deadline := after(delay)
	var drain <-chan struct{}
	if d.run.writer != nil {
		r.failed, drain = int(a.Number), d.settings.drain
	}
	if d.run.writer == nil || delay <= longestWaitInCall {
		if d.run.writer != nil && d.recordAttempts(r) != nil {
			return machine.Failed
		}
		select {
		case <-time.After(delay):
			return machine.Planned
		case <-d.ctx.Done():
			return machine.Failed
		case <-drain:
		}
	}
	slot := "!retry#"
	r.memory.View(func(t *checkpoint.TaskLog) { slot += strconv.Itoa(len(t.Runs)) })
	r.retryWait = &checkpoint.Question{ID: a.Scope.KeyFor(slot), Slot: slot, Deadline: deadline, Sleep: true, Retry: r.failed + 1}
	return machine.Waiting
}

func (d *driver) recordAttempts(r *report) error {
	record := r.memory.record("")
	record.Attempts = r.failed
	return cmp.Or(d.run.writer.Add(&record), d.save(false))
}

// handle has the node's error handler, if it has one, stand in for an attempt that failed.
// A thread that does not fit the graph is left for one that it does fit.
func (d *driver) handle(i int32, number int, failed machine.Outcome, r *report) machine.Outcome {
	n := &d.program.nodes[d.pos.machine.Tasks[i].Node]
	if n.onError == nil || d.ctx.Err() != nil || errors.Is(failed.Err(), ErrIncompatible) {
		return failed
	}
	a := d.newAttempt(i, number, r)
	handler := func(ctx context.Context, s state.Ref) error { return n.onError(ctx, s, failed.Err()) }
	o := d.conclude(a, a.RunHandler(d.settings.around(handler)), r)
	if o.State == machine.Failed && !errors.Is(o.Err(), failed.Err()) {
		r.noteError(o.Err())
	}
	return o
}
