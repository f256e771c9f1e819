package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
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
	if t.Graph != "" && w.Graph(t.Graph) == nil {
		return Thread{}, fmt.Errorf("%w: there is no graph %q", ErrInvalid, t.Graph)
	}
	metadata, err := canonical(t.Metadata)
	if err != nil {
		return Thread{}, err
	}
	var created []int64
	err = w.db.Transact(ctx, func(tx sqldb.Tx) error {
		if err := tx.Run(ctx, insertThreads([]Thread{t}, collect(&created))); err != nil {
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
func insertThreads(threads []Thread, scanCreated func(sqldb.Row) error) sqldb.Statement {
	row := func(t Thread) []any { return []any{t.ID, t.Owner, t.Graph, t.Transient} }
	return over(threads, row, query(scanCreated, `
		WITH asked (thread, owner, graph, transient) AS ({rows})
		INSERT INTO superstep.served_threads (id, owner, graph, transient, created, updated)
		SELECT thread, owner, graph, transient, {now}, {now} FROM asked
		WHERE owner = '' OR (SELECT serial FROM superstep.threads WHERE id = thread) IS NULL
		ON CONFLICT DO NOTHING
		RETURNING created`))
}

// Thread returns a thread, or [ErrNotFound].
func (w *Worker) Thread(ctx context.Context, id string) (Thread, error) {
	if checkpoint.CheckID("thread id", id) == nil {
		threads, err := w.selectThreads(ctx, `id = $1`, id)
		if err != nil {
			return Thread{}, err
		} else if len(threads) > 0 {
			return threads[0], nil
		}
	}
	return Thread{}, fmt.Errorf("thread %q: %w", id, ErrNotFound)
}

// A Search selects one owner's threads. Every other field that is set must match.
type Search struct {
	Owner    string
	IDs      []string
	Graph    string
	Standing Standing
	// Metadata matches threads that have all of these values.
	Metadata map[string]jsontext.Value
	// By is "created", the default, "updated", "id" or "standing". The order is
	// descending unless Ascending is set.
	By        string
	Ascending bool
	Page
}

// Threads returns the threads that match, except for transient ones.
func (w *Worker) Threads(ctx context.Context, s Search) ([]Thread, error) {
	by := cmp.Or(s.By, "created")
	if !slices.Contains([]string{"created", "updated", "id", "standing"}, by) {
		return nil, fmt.Errorf("%w: threads cannot be ordered by %q", ErrInvalid, by)
	}
	metadata, err := canonical(s.Metadata)
	if err != nil {
		return nil, err
	}
	unstorable := func(text string) bool { return text != "" && checkpoint.CheckID("name", text) != nil }
	if unstorable(s.Owner) || unstorable(s.Graph) {
		return nil, nil
	}
	var p params
	where := []string{`NOT transient`, `owner = ` + p.add(s.Owner)}
	if len(s.IDs) > 0 {
		ids := append(slices.DeleteFunc(slices.Clone(s.IDs), unstorable), "") // no thread has that id
		where = append(where, `id IN `+list(&p, ids...))
	}
	if s.Graph != "" {
		where = append(where, `graph = `+p.add(s.Graph))
	}
	if s.Standing != "" {
		where = append(where, `standing = `+p.add(string(s.Standing)))
	}
	for name, value := range metadata {
		where = append(where, `(SELECT value FROM superstep.served_metadata WHERE thread = id AND name = `+p.add(name)+`) = `+p.add(value))
	}
	order := " DESC"
	if s.Ascending {
		order = " ASC"
	}
	return w.selectThreads(ctx, strings.Join(where, ` AND `)+` ORDER BY `+by+order+`, id`+order+s.clause(), p...)
}

func (w *Worker) selectThreads(ctx context.Context, where string, args ...any) (threads []Thread, err error) {
	scan := func(row sqldb.Row) error {
		var t Thread
		var created, updated int64
		var object string
		var metadata map[string]string
		if err := row.Scan(&t.ID, &t.Owner, &t.Graph, &t.Transient, &t.Standing, &created, &updated, &object); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(object), &metadata); err != nil {
			return err
		}
		t.Created, t.Updated, t.Metadata = time.UnixMicro(created), time.UnixMicro(updated), map[string]jsontext.Value{}
		for name, value := range metadata {
			t.Metadata[name] = jsontext.Value(value)
		}
		threads = append(threads, t)
		return nil
	}
	err = w.db.Run(ctx, query(scan, `
		SELECT id, owner, graph, transient, standing, created, updated,
			coalesce((SELECT CAST({object}(name, value) AS text) FROM superstep.served_metadata WHERE thread = id), '{}')
		FROM (SELECT t.id, t.owner, t.transient, t.created, coalesce(c.graph, t.graph) AS graph,
				CASE WHEN {c.updated} > t.updated THEN {c.updated} ELSE t.updated END AS updated,
				CASE WHEN c.status = 'running'
						OR (SELECT turn FROM superstep.runs WHERE thread = t.id AND `+isOpen+` LIMIT 1) IS NOT NULL THEN 'busy'
					WHEN c.status IN ('interrupted', 'paused') THEN 'waiting'
					WHEN (SELECT status FROM superstep.runs WHERE thread = t.id ORDER BY turn DESC LIMIT 1) = 'failed' THEN 'broken'
					ELSE 'idle' END AS standing
			FROM superstep.served_threads t LEFT JOIN superstep.threads c ON c.id = t.id) served
		WHERE `+where, args...))
	return threads, err
}

// SetMetadata merges metadata into a thread's.
func (w *Worker) SetMetadata(ctx context.Context, id string, metadata map[string]jsontext.Value) error {
	values, err := canonical(metadata)
	if err != nil {
		return err
	}
	return w.db.Transact(ctx, func(tx sqldb.Tx) error {
		var found []string
		err := tx.Run(ctx, query(collect(&found), `UPDATE superstep.served_threads SET updated = {now} WHERE id = $1 RETURNING id`, id))
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("thread %q: %w", id, ErrNotFound)
		}
		if err != nil {
			return err
		}
		return putMetadata(ctx, tx, id, values)
	})
}

// maxMetadataKeys limits the metadata of one call.
const maxMetadataKeys = 256

// canonical gives each value the one spelling under which it is stored and sought.
func canonical(metadata map[string]jsontext.Value) (map[string]string, error) {
	if len(metadata) > maxMetadataKeys {
		return nil, fmt.Errorf("%w: the metadata is %w of %d keys", ErrInvalid, checkpoint.ErrTooLarge, maxMetadataKeys)
	}
	values := make(map[string]string, len(metadata))
	for name, value := range metadata {
		value = value.Clone()
		if err := value.Canonicalize(jsontext.CanonicalizeRawInts(false)); err != nil {
			return nil, fmt.Errorf("%w: metadata %q: %w", ErrInvalid, name, err)
		}
		values[name] = string(value)
	}
	if err := checkpoint.CheckMetadata(values); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return values, nil
}

func putMetadata(ctx context.Context, tx sqldb.Tx, thread string, metadata map[string]string) error {
	if len(metadata) == 0 {
		return nil
	}
	row := func(name string) []any { return []any{thread, name, metadata[name]} }
	return tx.Run(ctx, over(slices.Sorted(maps.Keys(metadata)), row, statement(`
		WITH pair (thread, name, value) AS ({rows})
		INSERT INTO superstep.served_metadata (thread, name, value) SELECT * FROM pair WHERE true
		ON CONFLICT (thread, name) DO UPDATE SET value = excluded.value`)))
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
