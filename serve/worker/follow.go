package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// Wait returns the run once it has ended, wherever it is carried out. A run that
// failed is a result, not an error.
func (w *Worker) Wait(ctx context.Context, run Run) (Run, error) { return w.Follow(ctx, run, 0, nil) }

// Follow is [Worker.Wait] that also hands receive the run's recorded events, a few
// at a time: each that comes after the one with the given ID, once and in order.
// Pass 0 for all. If receive fails, Follow returns its error. For a run that ended
// over [Config.Retention] ago it returns [ErrExpired].
//
// When a process dies, its last quarter of a second of events may be lost. The next
// attempt goes on from the last stored step.
func (w *Worker) Follow(ctx context.Context, run Run, after int64, receive func([]Event) error) (Run, error) {
	if receive != nil {
		receive = encodingStates(receive)
	}
	return w.follow(ctx, run, after, receive)
}

// encodingStates returns a receiver that fills in the Data of Values events, and passes on
// about [bytesAtOnce] of that at a time.
func encodingStates(receive func([]Event) error) func([]Event) error {
	return func(events []Event) error {
		if !slices.ContainsFunc(events, func(e Event) bool { return e.state != nil }) {
			return receive(events)
		}
		var encoded []Event // other followers share the given ones
		size := 0
		for i, e := range events {
			if e.state != nil {
				data, err := json.Marshal(e.state)
				if err != nil {
					return err
				}
				e.Data, e.state = data, nil
			}
			if encoded, size = append(encoded, e), size+len(e.Data); size > bytesAtOnce || i == len(events)-1 {
				if err := receive(encoded); err != nil {
					return err
				}
				encoded, size = nil, 0
			}
		}
		return nil
	}
}

// follow is [Worker.Follow] that leaves states unencoded.
func (w *Worker) follow(ctx context.Context, run Run, after int64, receive func([]Event) error) (_ Run, err error) {
	if receive != nil && run.Status.Ended() && time.Since(run.Updated) > w.config.Retention {
		return run, ErrExpired
	}
	f := follower{w: w, run: run, after: after, receive: receive}
	if ended, err := f.followHere(ctx); err != nil || ended {
		return f.run, err
	}
	if run.Thread == "" {
		if f.run, err = w.Run(ctx, run.ID); err != nil {
			return run, err
		}
	}
	err = w.watch(ctx, f.run.Thread, func() (done, changed bool, err error) {
		before := f.after
		if done, err = f.followHere(ctx); err == nil && !done {
			err = f.catchUp(ctx)
		}
		return f.run.Status.Ended() && (done || err == nil), f.after != before, err
	})
	return f.run, err
}

// NextRun returns the thread's first run whose [Run.Turn] is above afterTurn, and waits
// until there is one. The thread need not exist yet.
func (w *Worker) NextRun(ctx context.Context, thread string, afterTurn int64) (next Run, _ error) {
	if err := checkpoint.CheckID("thread id", thread); err != nil {
		return Run{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	err := w.watch(ctx, thread, func() (done, changed bool, err error) {
		runs, err := w.records.where(ctx, w.db, `thread = $1 AND turn > $2 AND status <> 'deleted' ORDER BY turn LIMIT 1`, thread, afterTurn)
		if done = len(runs) > 0; done {
			next = runs[0]
		}
		return done, false, err
	})
	return next, err
}

// watch calls look now, and again whenever a run of the thread may have changed, until it
// is done or fails.
func (w *Worker) watch(ctx context.Context, thread string, look func() (done, changed bool, err error)) error {
	notified := alarm{rung: make(chan struct{}, 1)}
	defer w.notifier.subscribe(threadTopic(thread), notified.ring)()
	w.notifier.listen()
	for interval := w.config.Poll; ; interval = min(2*interval, max(w.config.Poll, saveInterval)) {
		stopped := closed(w.stopped)
		done, changed, err := look()
		switch {
		case err != nil || done:
			return err
		case stopped:
			return ErrStopped
		case changed:
			interval = w.config.Poll
		}
		select {
		case <-notified.rung:
		case <-time.After(untilTick(w.notifier.pollInterval(interval))):
		case <-w.stopped:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// deliveryInterval returns the time between two deliveries to a follower. Events that come closer
// together share a write, and all followers share the wake-up; an event that follows a pause goes at
// once. It is 10 ms, and grows to 50 ms as needed to keep the process under 10,000 deliveries a second.
func (w *Worker) deliveryInterval() time.Duration {
	const step = 10 * time.Millisecond // so that the tick stays the same while streams come and go
	return min(step+(time.Duration(w.streams.Load())*time.Second/10_000).Truncate(step), 5*step)
}

type follower struct {
	w       *Worker
	run     Run
	after   int64
	receive func([]Event) error
	// announced is the last attempt that has been told of this follower.
	announced int
}

func (f *follower) deliver(events []Event) error {
	if len(events) == 0 {
		return nil
	}
	f.after = events[len(events)-1].ID
	return f.receive(events)
}

// followHere follows the run for as long as it is in this process. It reports whether it saw the run end.
func (f *follower) followHere(ctx context.Context) (ended bool, _ error) {
	x := f.run.here
	if f.run.here = nil; x == nil {
		x = f.w.executionOf(f.run.ID)
	}
	if x == nil {
		return false, nil
	}
	if f.receive != nil {
		if done, err := f.stream(ctx, x); err != nil || !done {
			return false, err
		}
	}
	select {
	case <-x.done:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if ended = x.outcome.Status.Ended(); ended {
		f.run = x.outcome
		f.run.here = x
	}
	return ended, nil
}

// stream delivers the events of x until it is done. It reports false if some are neither
// in memory nor stored.
func (f *follower) stream(ctx context.Context, x *execution) (done bool, _ error) {
	sub := x.events.subscribe()
	defer x.events.unsubscribe(sub)
	f.w.streams.Add(1)
	defer f.w.streams.Add(-1)
	pause := time.NewTimer(time.Hour)
	defer pause.Stop()
	for {
		select {
		case <-sub.grown: // it tells of events that are read next
		default:
		}
		done = closed(x.done)
		events, inMemory := x.events.since(sub, f.after)
		if !inMemory {
			if moved, err := f.deliverSaved(ctx, x); err != nil || !moved {
				return false, err
			}
			continue
		}
		if err := f.deliver(events); err != nil || done {
			return done, err
		}
		next := sub.grown
		if len(events) > 0 {
			next = nil
			pause.Reset(untilTick(f.w.deliveryInterval()))
		}
		select {
		case <-next:
		case <-pause.C:
		case <-x.done:
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// deliverSaved delivers some events that x no longer has in memory, and reports whether the follower has moved on.
func (f *follower) deliverSaved(ctx context.Context, x *execution) (moved bool, _ error) {
	before := f.after
	events, _, err := f.w.loadEvents(ctx, f.run, f.after)
	if err == nil && len(events) == 0 { // they died with an earlier attempt
		f.after = max(f.after, x.events.start())
	} else if err == nil {
		err = f.deliver(events)
	}
	return f.after != before, err
}

// catchUp reads the run before its events, so that if it has ended they are all there.
func (f *follower) catchUp(ctx context.Context) error {
	run, err := f.w.Run(ctx, f.run.ID)
	if err != nil {
		return err
	}
	if f.receive != nil && run.Status == Running && run.Attempt > f.announced {
		f.announced = run.Attempt
		f.w.notifier.publish(followerTopic(run.ID))
	}
	for more := f.receive != nil && run.Attempt > 0; more; {
		var events []Event
		var next int64
		if events, next, err = f.w.loadEvents(ctx, run, f.after); err == nil {
			err = f.deliver(events)
		}
		if err != nil {
			return err
		}
		more, f.after = next > 0, max(f.after, next)
	}
	f.run = run
	return nil
}

// Result returns the thread as a run that has ended left it, or as it stands if the
// run did not succeed. Its State is a JSON object with a member for each channel.
func (w *Worker) Result(ctx context.Context, run Run) (*graph.Snapshot[jsontext.Value], error) {
	result, err := w.result(ctx, run)
	if err != nil {
		return nil, err
	}
	return untyped.Encode(result)
}

func (w *Worker) result(ctx context.Context, run Run) (*untyped.Snapshot, error) {
	if run.Status == Succeeded && run.here != nil && closed(run.here.done) && run.here.result != nil {
		return run.here.result, nil
	}
	g, ok := w.graphs[run.Graph]
	if !ok {
		return nil, fmt.Errorf("graph %q: %w", run.Graph, ErrNotFound)
	}
	head, err := g.State(ctx, run.Thread, 0)
	if err != nil || run.Checkpoint == 0 || run.Checkpoint == head.ID {
		return head, err
	}
	return g.State(ctx, run.Thread, run.Checkpoint)
}
