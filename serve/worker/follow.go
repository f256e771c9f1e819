package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
// When a process dies, its last 50 ms of events may die with it. The next attempt
// goes on from the last stored step.
func (w *Worker) Follow(ctx context.Context, run Run, after int64, receive func([]Event) error) (Run, error) {
	if receive != nil && run.Status.Ended() && time.Since(run.Updated) > w.config.Retention {
		return run, ErrExpired
	}
	f := follower{w: w, run: run, after: after, receive: receive}
	for delay := 2 * time.Millisecond; ; delay = min(delay*3/2, 4*saveDelay) {
		if err := f.followHere(ctx); err != nil || f.run.here != nil {
			return f.run, err
		}
		stopped, before := closed(w.stopped), f.after
		if err := f.catchUp(ctx); err != nil || f.run.Status.Ended() {
			return f.run, err
		}
		if f.after != before {
			delay = min(delay, saveDelay/2)
		}
		if stopped {
			return f.run, ErrStopped
		}
		if !sleep(ctx, delay) {
			return f.run, ctx.Err()
		}
	}
}

// gatherTime is how long events gather after a delivery, so that a burst of them
// costs a follower few wake-ups and writes. One that follows a lull goes at once.
const gatherTime = 10 * time.Millisecond

type follower struct {
	w       *Worker
	run     Run
	after   int64
	receive func([]Event) error
}

func (f *follower) deliver(events []Event) error {
	if len(events) == 0 {
		return nil
	}
	f.after = events[len(events)-1].ID
	return f.receive(events)
}

// followHere follows the run for as long as that needs no database. It leaves
// run.here set only if it saw the run end.
func (f *follower) followHere(ctx context.Context) error {
	x := f.run.here
	if f.run.here = nil; x == nil {
		x = f.w.executionOf(f.run.ID)
	}
	for x != nil {
		var grown <-chan struct{}
		var gathered <-chan time.Time
		done := closed(x.done)
		if f.receive != nil {
			events, more, ok := x.events.since(f.after)
			if !ok {
				return nil
			}
			if err := f.deliver(events); err != nil {
				return err
			}
			if len(events) == 0 {
				grown = more
			} else {
				gathered = time.After(gatherTime)
			}
		}
		if done {
			if x.outcome.Status.Ended() {
				f.run = x.outcome
				f.run.here = x
			}
			return nil
		}
		select {
		case <-grown:
		case <-gathered:
		case <-x.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// catchUp reads the run before its events, so that if it has ended they are all there.
func (f *follower) catchUp(ctx context.Context) error {
	run, err := f.w.Run(ctx, f.run.ID)
	if err != nil {
		return err
	}
	for f.receive != nil && run.Attempt > 0 {
		events, err := f.w.loadEvents(ctx, run, f.after)
		if err == nil {
			err = f.deliver(events)
		}
		if err != nil {
			return err
		} else if len(events) == 0 {
			break
		}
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
	if run.Status == Succeeded && run.here != nil && closed(run.here.done) {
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
