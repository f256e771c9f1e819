package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// A Standing is the status of a thread, taken from its checkpoints and its runs together.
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
	// Metadata is the thread's metadata in the store, which is never encrypted. There a
	// string is stored as its text, and any other value as JSON.
	Metadata         map[string]jsontext.Value
	Standing         Standing
	Created, Updated time.Time
}

// CreateThread makes a thread that has no runs, or returns [ErrExists].
func (w *Worker) CreateThread(ctx context.Context, t Thread) (Thread, error) {
	metadata, err := encodeMetadata(t.Metadata)
	if err != nil {
		return Thread{}, err
	}
	return w.createThread(ctx, t, t.Owner == "", func() error {
		_, err := w.mergeMetadata(ctx, t.ID, t.Graph, metadata)
		return err
	})
}

// createThread adds a thread to the worker's tables, and then has fill put it in the store.
// If adopt is set, the store may already have it.
func (w *Worker) createThread(ctx context.Context, t Thread, adopt bool, fill func() error) (Thread, error) {
	if err := cmp.Or(checkpoint.CheckID("thread id", t.ID), checkOptionalID("owner", t.Owner)); err != nil {
		return Thread{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if _, known := w.graphs[t.Graph]; t.Graph != "" && !known {
		return Thread{}, fmt.Errorf("%w: there is no graph %q", ErrInvalid, t.Graph)
	}
	stored, err := w.isStored(ctx, t.ID)
	if t.Created = (time.Time{}); err == nil && (adopt || !stored) {
		err = w.db.Run(ctx, insertThreads([]Thread{t}, func(_ string, at time.Time) { t.Created = at }))
	}
	if err != nil {
		return Thread{}, err
	} else if t.Created.IsZero() {
		return Thread{}, fmt.Errorf("thread %q: %w", t.ID, ErrExists)
	}
	if err := fill(); err != nil {
		return Thread{}, errors.Join(err, removeUnusedThread(context.WithoutCancel(ctx), w.db, t.ID))
	}
	t.Standing, t.Updated = Idle, t.Created
	return t, nil
}

// areStored reports which of the threads the store has. No owner is given one of those, since a
// caller could then read a thread of the library's by guessing its id.
func (w *Worker) areStored(ctx context.Context, ids []string) ([]bool, error) {
	rows, err := w.storedRows(ctx, ids)
	stored := make([]bool, len(ids))
	for i, id := range ids {
		_, stored[i] = rows[id]
	}
	return stored, err
}

// storedRows returns the store's rows of those of the threads that it has.
func (w *Worker) storedRows(ctx context.Context, ids []string) (map[string]checkpoint.Thread, error) {
	rows := make(map[string]checkpoint.Thread, len(ids))
	for row, err := range checkpoint.Threads(ctx, w.store, checkpoint.Filter{IDs: ids, Limit: len(ids)}) {
		if err != nil {
			return nil, err
		}
		rows[row.ID] = row
	}
	return rows, nil
}

// insertThreads adds the threads that are new.
func insertThreads(threads []Thread, inserted func(id string, at time.Time)) sqldb.Statement {
	scan := func(row sqldb.Row) error {
		var id string
		var created int64
		err := row.Scan(&id, &created)
		inserted(id, time.UnixMicro(created))
		return err
	}
	row := func(t Thread) []any { return []any{t.ID, t.Owner, t.Graph, t.Transient} }
	return over(threads, row, query(scan, `
		WITH asked (thread, owner, graph, transient) AS ({rows})
		INSERT INTO superstep.served_threads (id, owner, graph, transient, created, updated)
		SELECT thread, owner, graph, transient, {now}, {now} FROM asked WHERE true
		ON CONFLICT DO NOTHING RETURNING id, created`))
}

// lockThread waits for the admissions that have seen a thread, so that later statements see their runs.
func lockThread(id string) sqldb.Statement {
	return statement(`SELECT id FROM superstep.served_threads WHERE id = $1 {for update}`, id)
}

// removeUnusedThread removes a thread from the worker's tables unless it has runs.
func removeUnusedThread(ctx context.Context, db sqldb.Executor, id string) error {
	return db.Run(ctx, lockThread(id), statement(
		`DELETE FROM superstep.served_threads WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM superstep.runs WHERE thread = $1)`, id))
}

// Thread returns a thread, or [ErrNotFound].
func (w *Worker) Thread(ctx context.Context, id string) (Thread, error) {
	if checkpoint.CheckID("thread id", id) == nil {
		if t, err := w.readThread(ctx, id); err != nil || t.ID != "" {
			return t, err
		}
	}
	return Thread{}, fmt.Errorf("thread %q: %w", id, ErrNotFound)
}

// readThreads returns the zero Thread for an id that none has.
func (w *Worker) readThreads(ctx context.Context, ids []string) ([]Thread, error) {
	found, err := w.selectThreads(ctx, nil, overTexts(ids, statement(`id = {key}`)))
	byID := make(map[string]Thread, len(found))
	for _, t := range found {
		byID[t.ID] = t
	}
	threads := make([]Thread, len(ids))
	for i, id := range ids {
		threads[i] = byID[id]
		threads[i].Metadata = maps.Clone(threads[i].Metadata) // two callers may have asked for one thread
	}
	return threads, err
}

// CopyThread makes a thread with the owner, metadata and history of another, and none of its
// runs. It returns [ErrBusy] while the other has a run that has not ended.
func (w *Worker) CopyThread(ctx context.Context, from, to string) (Thread, error) {
	t, err := w.Thread(ctx, from)
	if err != nil {
		return Thread{}, err
	} else if t.Standing == Busy {
		return Thread{}, ErrBusy
	}
	t.ID = to
	_, err = w.createThread(ctx, t, false, func() error {
		if err := checkpoint.Copy(ctx, w.store, from, to); !errors.Is(err, ErrNotFound) {
			return err
		}
		return nil
	})
	if err != nil {
		return Thread{}, err
	}
	return w.Thread(ctx, to)
}
