package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/checkpoint"
)

// DeleteThread cancels a thread's runs and removes all that is stored for it. Once the call
// has begun, the thread takes no new run. If the call is cut short, any started worker
// finishes it. It returns [ErrBusy] if a program holds the thread through the library.
func (w *Worker) DeleteThread(ctx context.Context, id string) error {
	if err := checkpoint.CheckID("thread id", id); err != nil {
		return err
	}
	// This waits for the admissions that have seen the thread, and later ones see the mark.
	if err := w.db.Run(ctx, statement(insertDeleting+` DO UPDATE SET deleting = true`, id)); err != nil {
		return err
	}
	return w.finishDeleting(ctx, id)
}

// insertDeleting marks a thread that only the store has.
const insertDeleting = `INSERT INTO superstep.served_threads (id, owner, graph, transient, deleting, created, updated)
	VALUES ($1, '', '', true, true, {now}, {now}) ON CONFLICT (id)`

// deleteUnused deletes those of the threads that have had no run for so long.
func (w *Worker) deleteUnused(ctx context.Context, threads []string, age time.Duration) error {
	var group errgroup.Group
	group.SetLimit(2) // the other connections are for runs
	for _, id := range threads {
		group.Go(func() error {
			err := w.db.Run(ctx, statement(insertDeleting+` DO NOTHING`, id), lockThread(id), statement(`
				UPDATE superstep.served_threads SET deleting = true
				WHERE id = $2 AND NOT EXISTS (SELECT 1 FROM superstep.runs WHERE thread = $2 AND `+isRecent+`)`, age.Microseconds(), id))
			if err == nil {
				err = w.finishDeleting(ctx, id)
			}
			if errors.Is(err, ErrBusy) { // a program has taken it up again
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

// finishDeleting deletes a thread that is marked as deleting.
func (w *Worker) finishDeleting(ctx context.Context, id string) error {
	var leasedSince time.Time
	for delay := time.Millisecond; ; delay = min(2*delay, cancelInterval) {
		marked, running, err := w.cancelForDeletion(ctx, id)
		if err != nil || !marked { // another call has deleted it, and the id may be in use again
			return err
		}
		if !running {
			err = checkpoint.Delete(ctx, w.store, id)
			if err == nil || errors.Is(err, checkpoint.ErrNotFound) {
				// Triggers remove the other rows, and this one too if the store had the thread.
				defer w.notifier.publish(threadTopic(id))
				return w.db.Run(ctx, statement(`DELETE FROM superstep.served_threads WHERE id = $1 AND deleting`, id))
			} else if !errors.Is(err, ErrBusy) {
				return err
			}
			// The lease of a worker that died runs out. One that is renewed is a program's.
			if leasedSince = cmp.Or(leasedSince, time.Now()); time.Since(leasedSince) > w.config.LeaseTTL*5/4 {
				return errors.Join(err, w.db.Run(ctx,
					statement(`DELETE FROM superstep.served_threads WHERE id = $1 AND graph = '' AND transient`, id),
					statement(`UPDATE superstep.served_threads SET deleting = false WHERE id = $1`, id)))
			}
		}
		if !sleep(ctx, delay) {
			return ctx.Err()
		}
	}
}

// cancelForDeletion ends the thread's runs that no live worker has, and tells the others
// to stop. It reports whether the thread is marked as deleting, and whether a run is left.
func (w *Worker) cancelForDeletion(ctx context.Context, id string) (marked, running bool, err error) {
	const isMarked = `SELECT id FROM superstep.served_threads WHERE id = $1 AND deleting`
	var threads []string
	var statuses []Status
	err = w.db.Run(ctx, query(collect(&statuses), `
		UPDATE superstep.runs SET updated = {now}, stop = 'interrupt',
			status = CASE WHEN status = 'running' AND worker IN `+liveWorkers+` THEN status ELSE 'cancelled' END
		WHERE thread = $1 AND `+isOpen+` AND EXISTS (`+isMarked+`) RETURNING status`, id),
		query(collect(&threads), isMarked, id))
	for _, status := range statuses {
		running = running || status == Running
	}
	if err == nil && running {
		w.notifier.publish(cancelTopic)
	}
	return len(threads) > 0, running, err
}

// finishDeletions finishes the deletions that were cut short.
func (w *Worker) finishDeletions(ctx context.Context) error {
	var threads []string
	err := w.db.Run(ctx, query(collect(&threads), `SELECT id FROM superstep.served_threads WHERE deleting`))
	for _, id := range threads {
		err = errors.Join(err, w.finishDeleting(ctx, id))
	}
	return err
}
