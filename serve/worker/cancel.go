package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// cancelInterval is how often a worker with runs looks for cancellations, when it gets no notifications.
const cancelInterval = 100 * time.Millisecond

// A cancellation is why the context of a cancelled run ends.
type cancellation Strategy

func (cancellation) Error() string { return "the run was cancelled" }
func (cancellation) Unwrap() error { return context.Canceled }

// Cancel stops a run, in whichever process has it. how is [Interrupt] or [Rollback]. Cancel
// does not wait for the run to stop, and does nothing to a run that has ended.
func (w *Worker) Cancel(ctx context.Context, id string, how Strategy) error {
	if !how.cancels() {
		return fmt.Errorf("%w: a run is cancelled by interrupt or rollback, not %q", ErrInvalid, how)
	}
	run, err := w.Run(ctx, id)
	if err != nil || run.Status.Ended() {
		return err
	}
	var ready []lane
	if err := w.db.Run(ctx, cancellationOf(&ready, how, `id = $2`, id), nextPromotion(&ready, run.Thread)); err != nil {
		return err
	}
	w.notifier.publish(cancelTopic)
	w.notifier.publish(threadTopic(run.Thread))
	return w.announce(ctx, ready)
}

// cancellationOf ends the selected runs that no worker has touched, and marks the others
// for the worker that has or gets them. Any worker may then take one that waited for another
// version. The condition's arguments count from $2.
func cancellationOf(ready *[]lane, how Strategy, where string, args ...any) sqldb.Statement {
	return query(collectReady(ready), `
		UPDATE superstep.runs SET updated = {now}, refused_by = '',
			stop = CASE WHEN stop = 'rollback' THEN stop ELSE $1 END,
			status = CASE WHEN attempt = 0 THEN 'cancelled' ELSE status END,
			request = CASE WHEN attempt > 0 THEN request END,
			waits = CASE WHEN attempt > 0 AND status = 'pending' THEN 'capacity' ELSE '' END
		WHERE `+isOpen+` AND `+where+` RETURNING graph, priority, waits`, append([]any{string(how)}, args...)...)
}

// obeyCancellations stops the runs in this process that have been cancelled.
func (w *Worker) obeyCancellations(ctx context.Context) error {
	if w.isIdle() {
		return nil
	}
	cancelled := map[string]cancellation{}
	err := w.db.Run(ctx, query(func(row sqldb.Row) error {
		var id, how string
		err := row.Scan(&id, &how)
		cancelled[id] = cancellation(how)
		return err
	}, `SELECT id, stop FROM superstep.runs WHERE `+isRunning+` AND worker = $1 AND stop <> ''`, w.id))
	for id, how := range cancelled {
		if x := w.claimedExecution(id); x != nil {
			x.cancel(how)
		}
	}
	return err
}

// wasCancelledUnstarted reports whether err says that a thread has no checkpoint, and the
// reason is that its run was cancelled first. Such a thread has nothing to undo.
func (w *Worker) wasCancelledUnstarted(ctx context.Context, thread string, err error) bool {
	if !errors.Is(err, graph.ErrEmptyThread) || fromNode(err) {
		return false
	}
	cancelled, err := w.Runs(ctx, thread, Page{Limit: 1}, Cancelled)
	w.report("looking for a cancelled run", err)
	return len(cancelled) > 0
}

// stopThread leaves a thread as a stopped run should: rolled back if that is asked for,
// and never Running, since that would have it recovered.
func (w *Worker) stopThread(ctx context.Context, run Run, how Strategy) (err error) {
	g, call := w.graphs[run.Graph], untyped.Call{Thread: run.Thread, Options: []graph.RunOption{
		graph.WaitIfBusy(), graph.WithLeaseTTL(w.config.LeaseTTL),
	}}
	if update, ask, main := requestIDs(run.ID); how == Rollback {
		err = g.Rollback(ctx, call, []string{update, ask, main})
	} else {
		err = g.Stop(ctx, call)
	}
	if errors.Is(err, graph.ErrEmptyThread) {
		return nil
	}
	return err
}
