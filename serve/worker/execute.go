package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

const (
	// maxCrashes keeps a run that kills its process from killing them all for ever.
	maxCrashes = 25
	// cancelGrace is how long a cancelled run waits for a node that ignores its context.
	cancelGrace = time.Second
)

// An execution is one attempt at a run in this process. It has a slot while it may run a node.
type execution struct {
	id        string
	ctx       context.Context
	cancel    context.CancelCauseFunc
	events    eventLog
	slotFreed bool

	// Once done is closed, outcome is the run, if this attempt ended it, and
	// result its thread, if it succeeded.
	done    chan struct{}
	outcome Run
	result  *untyped.Snapshot
}

// execute carries out a run, and then ends it or hands it back. If it can do
// neither, the next sweep finds the run.
func (w *Worker) execute(x *execution, c *claim) {
	defer w.endExecution(x)
	ctx := context.WithoutCancel(x.ctx)
	x.events.open(&c.run, &w.saver)
	if len(c.request.Record) > 0 {
		defer w.notifier.subscribe(followerTopic(x.id), x.events.saveSooner)()
		w.notifier.publish(threadTopic(c.run.Thread))
	}

	result, err := w.attempt(x, c)
	w.freeSlot(x)
	e := w.endingOf(x, c, result, err)
	stored, err := w.end(ctx, e, x.events.close())
	if w.report("ending a run", err); !stored {
		return
	}
	if w.isLimited(c.run.Graph, c.run.Key) {
		w.dispatchAlarm.ring()
	}
	if !e.run.Status.Ended() {
		return
	}
	e.run.Updated = time.Now()
	x.outcome, x.result = e.run, result
	if e.hasNext {
		w.report("passing a thread to its next run", w.promoteNext(ctx, c.run.Thread))
	} else if result != nil {
		w.watchForWake(c.run.Thread, result)
	}
}

func (w *Worker) attempt(x *execution, c *claim) (*untyped.Snapshot, error) {
	switch {
	case c.stop != "":
		x.cancel(cancellation(c.stop))
		return nil, cancellation(c.stop)
	case c.unreadable != nil:
		return nil, fmt.Errorf("its request cannot be read: %w", c.unreadable)
	case c.crashes >= maxCrashes:
		return nil, w.giveUp(x.ctx, c)
	}
	g := w.graphs[c.run.Graph]
	r := newRecorder(g, &c.request, c.run.Attempt, &x.events, w.config.Logger)
	ctx, call := w.callFor(x.ctx, c, r)
	result, err := c.request.apply(ctx, g, call)
	if err == nil {
		r.finish(result)
	}
	return result, err
}

func (w *Worker) giveUp(ctx context.Context, c *claim) error {
	return errors.Join(fmt.Errorf("it was cut short %d times, and has been given up", maxCrashes), w.stopThread(ctx, c.run, Interrupt))
}

// callFor returns the context and the options of the calls that carry out a run.
func (w *Worker) callFor(ctx context.Context, c *claim, r *recorder) (context.Context, untyped.Call) {
	g, o, run := r.graph, &c.request, c.run
	call := untyped.Call{Thread: run.Thread, Options: append(o.options(g),
		graph.WaitIfBusy(), graph.WithDrain(w.draining), graph.WithLeaseTTL(w.config.LeaseTTL), graph.WithCancelGrace(cancelGrace),
		graph.AsOf(run.Created), graph.WithActor(run.Caller),
	)}
	if modes := r.modes(); modes != 0 {
		call = call.With(graph.WithListener(r.listen, modes))
	}
	run.Context = o.Context
	return context.WithValue(ctx, runKey{}, run), call
}

// endingOf decides what becomes of a run after an attempt. If the run was cancelled, it also
// stops the thread.
func (w *Worker) endingOf(x *execution, c *claim, result *untyped.Snapshot, err error) *ending {
	ctx, e := context.WithoutCancel(x.ctx), &ending{run: c.run}
	how, cancelled := errors.AsType[cancellation](context.Cause(x.ctx))
	unfinished := err != nil || result.Status == graph.Running
	switch run := &e.run; {
	case cancelled && (unfinished || Strategy(how) == Rollback):
		// A first attempt that was only interrupted has left its thread stopped, if the store let it.
		var stopErr error
		if Strategy(how) == Rollback || run.Attempt > 1 || err == nil || w.isStoreFailure(ctx, *run, err) {
			stopErr = w.stopThread(ctx, *run, Strategy(how))
			w.report("cancelling a run", stopErr)
		}
		if run.Status = Cancelled; w.isStoreFailure(ctx, *run, stopErr) {
			run.Status = Pending
		} else if Strategy(how) == Interrupt && c.unreadable == nil {
			e.inheritance = c.request.inheritance(graph.Failed)
		}
	case !unfinished:
		run.Status, run.Checkpoint, e.inheritance = Succeeded, result.ID, c.request.inheritance(result.Status)
	case err == nil || x.ctx.Err() != nil: // the worker is stopping
		run.Status = Pending
	case w.isStoreFailure(ctx, *run, err):
		run.Status, e.crashed = Pending, true
	case c.request.Cancel != "" && w.wasCancelledUnstarted(ctx, run.Thread, err):
		run.Status, e.inheritance = Succeeded, c.request.inheritance(graph.Done)
	case w.needsOtherVersion(c, err):
		run.Status, run.WaitReason, e.refusedBy = Pending, describe(err), addRefusal(c.refusedBy, w.id)
		w.config.Logger.Warn("worker: a run waits for a worker of another version", "run", run.ID, "thread", run.Thread, "err", err)
	default:
		run.Status, run.Code, run.Message, run.Error = Failed, CodeOf(err), MessageOf(err), describe(err)
		if !isRefusal(err) {
			e.inheritance = c.request.inheritance(graph.Failed)
		}
		w.config.Logger.Error("worker: a run failed", "run", run.ID, "thread", run.Thread, "code", run.Code, "err", err)
	}
	return e
}

// isStoreFailure reports whether an error is the store's, and says nothing about the run. That
// includes the end of a context, which a call ends when it loses its lease.
func (w *Worker) isStoreFailure(ctx context.Context, run Run, err error) bool {
	if !errors.Is(err, checkpoint.ErrUnavailable) && !errors.Is(err, checkpoint.ErrLeaseLost) && !errors.Is(err, context.Canceled) {
		return false
	}
	if !fromNode(err) {
		return true
	}
	// If the failure was stored, it was the node's own trouble with some other store.
	row, err := checkpoint.Stat(ctx, w.store, run.Thread)
	return err != nil || row.Status != checkpoint.Failed
}

// needsOtherVersion reports whether an attempt failed because this worker's program does not
// fit the thread or the request. The request did fit the program that stored it.
func (w *Worker) needsOtherVersion(c *claim, err error) bool {
	g := w.graphs[c.run.Graph]
	return c.unreadable != nil || errors.Is(err, graph.ErrIncompatible) || g.checkFit(Request(c.request.requestFields), g.CheckStoredInput) != nil
}
