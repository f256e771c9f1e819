package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// A Standing sums up a thread and its runs.
type Standing string

// The standings of a thread.
const (
	Idle    Standing = "idle"    // it needs nothing from anyone
	Busy    Standing = "busy"    // a run has not ended
	Waiting Standing = "waiting" // it waits for an answer, or at a breakpoint
	Broken  Standing = "broken"  // its last run failed
)

// A Thread is what workers know of a thread beside its checkpoints. One that only
// the library has run has no such record.
type Thread struct {
	ID, Owner string
	// Graph may be empty until the first run.
	Graph     string
	Transient bool
	// Metadata is never encrypted.
	Metadata         map[string]jsontext.Value
	Standing         Standing
	Created, Updated time.Time
}

// CreateThread makes a thread that has no runs, or returns [ErrExists].
func (w *Worker) CreateThread(ctx context.Context, t Thread) (Thread, error) {
	if err := cmp.Or(checkpoint.CheckID("thread id", t.ID), checkOwner(t.Owner)); err != nil {
		return Thread{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if _, known := w.graphs[t.Graph]; t.Graph != "" && !known {
		return Thread{}, fmt.Errorf("%w: there is no graph %q", ErrInvalid, t.Graph)
	}
	metadata, err := canonical(t.Metadata)
	if err != nil {
		return Thread{}, err
	}
	var created []int64
	err = w.db.Transact(ctx, func(tx sqldb.Tx) error {
		insert := insertThreads([]Thread{t})
		insert.SQL, insert.Scan = insert.SQL+` RETURNING created`, collect(&created)
		if err := tx.Run(ctx, insert); err != nil {
			return err
		} else if len(created) == 0 {
			return fmt.Errorf("thread %q: %w", t.ID, ErrExists)
		}
		return putMetadata(ctx, tx, t.ID, metadata)
	})
	if err != nil {
		return Thread{}, err
	}
	t.Standing, t.Created, t.Updated = Idle, time.UnixMicro(created[0]), time.UnixMicro(created[0])
	return t, nil
}

// insertThreads adds the threads that are new. It gives no owner one that already
// has checkpoints, which would let a caller read it by guessing its id.
func insertThreads(threads []Thread) sqldb.Statement {
	row := func(t Thread) []any { return []any{t.ID, t.Owner, t.Graph, t.Transient} }
	return over(threads, row, statement(`
		WITH asked (thread, owner, graph, transient) AS ({rows})
		INSERT INTO superstep.served_threads (id, owner, graph, transient, created, updated)
		SELECT thread, owner, graph, transient, {now}, {now} FROM asked
		WHERE owner = '' OR (SELECT serial FROM superstep.threads WHERE id = thread) IS NULL
		ON CONFLICT DO NOTHING`))
}

// Thread returns a thread, or [ErrNotFound].
func (w *Worker) Thread(ctx context.Context, id string) (Thread, error) {
	if checkpoint.CheckID("thread id", id) == nil {
		threads, err := w.selectThreads(ctx, `WHERE id = $1`, id)
		if err != nil {
			return Thread{}, err
		} else if len(threads) > 0 {
			return threads[0], nil
		}
	}
	return Thread{}, fmt.Errorf("thread %q: %w", id, ErrNotFound)
}

// CopyThread makes a thread with the owner, metadata and history of another, and
// none of its runs. It returns [ErrBusy] while that one is.
func (w *Worker) CopyThread(ctx context.Context, from, to string) (Thread, error) {
	t, err := w.Thread(ctx, from)
	if err != nil {
		return Thread{}, err
	} else if t.Standing == Busy {
		return Thread{}, ErrBusy
	}
	t.ID = to
	if _, err := w.CreateThread(ctx, t); err != nil {
		return Thread{}, err
	}
	if err := checkpoint.Copy(ctx, w.store, from, to); err != nil && !errors.Is(err, checkpoint.ErrNotFound) {
		return Thread{}, errors.Join(err, w.forget(context.WithoutCancel(ctx), to))
	}
	return w.Thread(ctx, to)
}

// DeleteThread cancels a thread's runs, waits for them, and removes all that is
// stored for it.
func (w *Worker) DeleteThread(ctx context.Context, id string) error {
	for {
		open, err := w.selectRuns(ctx, w.db, `thread = $1 AND `+isOpen+` LIMIT 1`, id)
		if err != nil {
			return err
		} else if len(open) == 0 {
			break
		}
		if err := cmp.Or(w.db.Run(ctx, cancelRuns(Interrupt, `thread = $2`, id)), w.obeyCancellations(ctx)); err != nil {
			return err
		}
		if _, err := w.Wait(ctx, open[0]); err != nil {
			return err
		}
	}
	if err := checkpoint.Delete(ctx, w.store, id); err != nil && !errors.Is(err, checkpoint.ErrNotFound) {
		return err
	}
	return w.forget(ctx, id)
}

func (w *Worker) forget(ctx context.Context, thread string) error {
	return w.db.Run(ctx,
		statement(`DELETE FROM superstep.served_threads WHERE id = $1`, thread),
		statement(`DELETE FROM superstep.run_events WHERE run IN (SELECT id FROM superstep.runs WHERE thread = $1)`, thread),
		statement(`DELETE FROM superstep.runs WHERE thread = $1`, thread))
}
