package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// Enqueue stores a run. If this worker is started and has room, the thread is free and no
// [Limit] applies, the run begins here at once; otherwise it waits for any started worker.
// Should its process die, another goes on with it.
func (w *Worker) Enqueue(ctx context.Context, r Request) (Run, error) {
	a, err := w.newAdmission(ctx, storedRequest{requestFields: requestFields(r)})
	if err != nil {
		return Run{}, err
	}
	return w.submit(ctx, a)
}

// EnqueueTx is [Worker.Enqueue] in the caller's transaction, a pgx.Tx or a *sql.Tx
// on the worker's database: the run exists if and only if that commits. Other
// runs of the thread cannot be stored until then, so keep it short.
func (w *Worker) EnqueueTx(ctx context.Context, tx any, r Request) (Run, error) {
	adopted, err := w.db.Adopt(tx)
	if err != nil {
		return Run{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	a, err := w.newAdmission(ctx, storedRequest{requestFields: requestFields(r)})
	if err != nil {
		return Run{}, err
	}
	for {
		admitted, err := w.queue(ctx, adopted, []*admission{a})
		if err != nil {
			return Run{}, err
		} else if admitted[0] {
			return a.run, nil
		}
		if earlier, err := w.whyRefused(ctx, adopted, a); !errors.Is(err, errOvertaken) {
			return earlier, errors.Join(err, a.undo(ctx, adopted))
		}
	}
}

// An admission is a request on its way into the table of runs.
type admission struct {
	storedRequest
	sealed   []byte
	answered []string
	// turn, if set, is the only turn that the run may have.
	turn int64
	// createdThread means that an attempt to admit it made its thread.
	createdThread bool
	// run is set once it is there.
	run Run
}

func (w *Worker) newAdmission(ctx context.Context, o storedRequest) (*admission, error) {
	named := o.Thread != "" || o.ID != ""
	if err := w.complete(ctx, &o); err != nil {
		return nil, err
	}
	if named && o.Owner != "" && !o.MustExist {
		stored, err := w.isStored(ctx, o.Thread)
		if o.MustExist = stored; err != nil {
			return nil, err
		}
	}
	body, err := json.Marshal(o)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	sealed, err := checkpoint.Seal(w.store, o.Thread, body)
	return &admission{storedRequest: o, sealed: sealed, answered: slices.Sorted(maps.Keys(o.Answers))}, err
}

// submit begins a run here if it can, and otherwise queues it.
func (w *Worker) submit(ctx context.Context, a *admission) (Run, error) {
	if begun, err := w.beginHere(ctx, a); err != nil || begun {
		return a.run, err
	}
	admitted, err := w.admitPending(ctx, a)
	if err == nil && !admitted {
		var earlier Run
		if earlier, admitted, err = w.retryAdmission(ctx, a); !admitted {
			w.report("removing an unused thread", a.undo(context.WithoutCancel(ctx), w.db))
			return earlier, err
		}
	}
	if err != nil {
		return Run{}, err
	}
	w.notifyAdmitted(a)
	return a.run, nil
}

// beginHere stores a run as Running in this worker, unless it must wait for something.
func (w *Worker) beginHere(ctx context.Context, a *admission) (bool, error) {
	// If the request has no key, only the database knows it.
	if a.Delay > 0 || a.Key == "" && w.config.KeyLimit != nil || w.isLimited(a.Graph, a.Key) {
		return false, nil
	}
	x := w.tryExecution(a.ID)
	if x == nil {
		return false, nil
	}
	admitted, err := w.admitRunning(context.WithoutCancel(ctx), a)
	if err != nil || !admitted {
		w.endExecution(x)
		return false, err
	}
	go w.execute(x, &claim{run: a.run, request: a.storedRequest})
	a.run.here = x
	return true, nil
}

// retryAdmission returns the earlier run that a repeats, or why it was refused, or admits it after all.
func (w *Worker) retryAdmission(ctx context.Context, a *admission) (earlier Run, admitted bool, err error) {
	for tries := 0; ; tries++ {
		if earlier, err = w.whyRefused(ctx, w.db, a); !errors.Is(err, errOvertaken) {
			return earlier, false, err
		}
		if tries == 0 {
			w.retrying.Lock()
			defer w.retrying.Unlock()
		}
		if admitted, err = w.admitPending(ctx, a); err != nil || admitted {
			return Run{}, admitted, err
		}
	}
}

// recheckDelay is how long after it was stored a run looks again whether its turn has come.
// The run before it may have been ending at that moment, and not have seen it.
const recheckDelay = 20 * time.Millisecond

// notifyAdmitted tells those who must act on a run that has been stored as Pending.
func (w *Worker) notifyAdmitted(a *admission) {
	w.notifier.publish(threadTopic(a.Thread))
	if a.Strategy.cancels() {
		w.notifier.publish(cancelTopic)
	}
	switch a.run.Waits {
	case ForDelay:
		w.notifier.publish(delayTopic)
	case ForTurn:
		time.AfterFunc(recheckDelay, func() { _ = w.promoteNext(w.notifier.ctx, a.Thread) }) // a sweep makes up for a failure
	default:
		w.dispatchAlarm.ring()
	}
}

// undo removes the thread that a refused admission made.
func (a *admission) undo(ctx context.Context, db sqldb.Executor) error {
	if !a.createdThread {
		return nil
	}
	return removeUnusedThread(ctx, db, a.Thread)
}

// errOvertaken means that another run took the turn that an admission wanted.
var errOvertaken = errors.New("overtaken")

// whyRefused returns the earlier run that a repeats, or why it was not admitted.
func (w *Worker) whyRefused(ctx context.Context, db sqldb.Executor, a *admission) (Run, error) {
	if a.turn != 0 {
		return Run{}, ErrBusy
	}
	var owners []string
	err := db.Run(ctx, query(collect(&owners), `SELECT owner FROM superstep.served_threads WHERE id = $1 AND NOT deleting`, a.Thread))
	if err != nil {
		return Run{}, err
	}
	if len(owners) == 0 || a.Owner != "" && a.Owner != owners[0] {
		return Run{}, fmt.Errorf("thread %q: %w", a.Thread, ErrNotFound)
	}
	switch earlier, err := w.records.where(ctx, db, `id = $1`, a.ID); {
	case err != nil:
		return Run{}, err
	case len(earlier) > 0 && earlier[0].Thread == a.Thread && earlier[0].Status != deleted:
		return earlier[0], nil
	case len(earlier) > 0:
		return Run{}, fmt.Errorf("run %q: %w", a.ID, ErrExists)
	}
	if a.MaxOpenRuns > 0 {
		var open []int
		err := db.Run(ctx, query(collect(&open), `SELECT `+countOpenRuns+` FROM (SELECT CAST($1 AS text) AS caller) asked`, a.Caller))
		if err != nil {
			return Run{}, err
		} else if open[0] >= a.MaxOpenRuns {
			return Run{}, fmt.Errorf("%w; the limit is %d", ErrTooManyRuns, a.MaxOpenRuns)
		}
	}
	if a.Strategy == Reject {
		return Run{}, ErrBusy
	}
	return Run{}, errOvertaken
}

// countOpenRuns counts the runs that asked.caller asked for and that have not ended.
const countOpenRuns = `(SELECT count(*) FROM superstep.runs WHERE caller = asked.caller AND caller <> '' AND NOT woken AND ` + isOpen + `)`

func (w *Worker) admitAllRunning(ctx context.Context, all []*admission) ([]bool, error) {
	return w.insertRuns(ctx, w.db, all, Running)
}

func (w *Worker) admitAllPending(ctx context.Context, all []*admission) (admitted []bool, err error) {
	err = w.db.Transact(ctx, func(tx sqldb.Tx) error {
		admitted, err = w.queue(ctx, tx, all)
		return err
	})
	return admitted, err
}

// queue admits runs as Pending, with jobs that bring workers to those that are ready.
func (w *Worker) queue(ctx context.Context, tx sqldb.Tx, all []*admission) ([]bool, error) {
	admitted, err := w.insertRuns(ctx, tx, all, Pending)
	if err != nil {
		return nil, err
	}
	var ready []lane
	for i, a := range all {
		if admitted[i] && a.run.Waits == ForCapacity {
			ready = append(ready, lane{graph: a.Graph, priority: a.Priority})
		} else if admitted[i] && a.Strategy.cancels() {
			err := tx.Run(ctx, cancellationOf(&ready, a.Strategy, `thread = $2 AND turn < $3`, a.Thread, a.run.Turn), nextPromotion(&ready, a.Thread))
			if err != nil {
				return nil, err
			}
		}
	}
	if len(ready) == 0 {
		return admitted, nil
	}
	return admitted, tx.Insert(ctx, jobsFor(ready)...)
}

// insertRuns inserts those of the runs that may go in, as Pending or as Running in this
// worker. A run that would be Running, or is to be rejected, needs a free thread.
func (w *Worker) insertRuns(ctx context.Context, db sqldb.Executor, all []*admission, status Status) ([]bool, error) {
	// One order for all processes keeps their batches from deadlocking.
	sorted := slices.SortedStableFunc(slices.Values(all), func(a, b *admission) int { return cmp.Compare(a.Thread, b.Thread) })
	var statements []sqldb.Statement
	var threads []Thread
	var callers []string
	created, asked := map[string]bool{}, map[string]bool{}
	sorted = slices.DeleteFunc(sorted, func(a *admission) (repeated bool) {
		repeated, asked[a.ID] = asked[a.ID], true
		return repeated
	})
	byID := make(map[string]*admission, len(sorted))
	for _, a := range sorted {
		if byID[a.ID] = a; a.MaxOpenRuns > 0 {
			callers = append(callers, "caller:"+a.Caller)
		}
		if !a.MustExist {
			threads = append(threads, Thread{ID: a.Thread, Owner: a.Owner, Graph: a.Graph, Transient: a.Transient})
		}
	}
	if len(callers) > 0 {
		statements = append(statements, lock(callers...))
	}
	if len(threads) > 0 {
		statements = append(statements, insertThreads(threads, func(id string, _ time.Time) { created[id] = true }))
	}

	attempt, worker := 0, ""
	if status == Running {
		attempt, worker = 1, w.id
	}
	scan := func(row sqldb.Row) error {
		var id, owner, key, waits string
		var turn, micros int64
		if err := row.Scan(&id, &owner, &key, &turn, &waits, &micros); err != nil {
			return err
		}
		a, at := byID[id], time.UnixMicro(micros)
		a.run = Run{
			ID: id, Thread: a.Thread, Graph: a.Graph, Owner: owner, Caller: a.Caller, Answered: a.answered, Turn: turn,
			Strategy: a.Strategy, Key: key, Priority: a.Priority, Woken: a.Wake, Metadata: a.Metadata,
			Status: status, Waits: Wait(waits), Attempt: attempt, Created: at, NotBefore: at.Add(a.Delay), Updated: at,
		}
		return nil
	}
	row := func(a *admission) []any {
		var answered []byte
		if a.answered != nil {
			answered, _ = json.Marshal(a.answered) // they have been encoded as part of the request
		}
		return []any{
			a.ID, a.Thread, a.Owner, a.Caller, int64(a.MaxOpenRuns), string(answered), a.Graph, string(a.Strategy),
			string(a.Metadata), a.sealed, a.Delay.Microseconds(), a.Key, int64(a.Priority), a.Wake, a.turn,
		}
	}
	statements = append(statements, over(sorted, row, query(scan, `
		WITH asked (id, thread, owner, caller, most, answered, graph, strategy, metadata, request, delay, queue_key, priority, woken, turn)
			AS ({rows}),
		seen AS MATERIALIZED (SELECT asked.*,
			(SELECT owner FROM superstep.served_threads WHERE id = asked.thread AND NOT deleting {for share}) AS holder,
			CASE WHEN most > 0 THEN `+countOpenRuns+` + row_number() OVER (PARTITION BY caller) ELSE 0 END AS place,
			coalesce((SELECT turn FROM superstep.runs WHERE thread = asked.thread ORDER BY turn DESC LIMIT 1), 0) + 1 AS next_turn,
			(SELECT turn FROM superstep.runs WHERE thread = asked.thread AND `+isOpen+` ORDER BY turn DESC LIMIT 1) AS busy
			FROM asked)
		INSERT INTO superstep.runs (id, thread, owner, caller, answered, graph, strategy, metadata, request, turn,
			queue_key, priority, woken, status, attempt, worker, created, updated, not_before, waits)
		SELECT id, thread, holder, caller, answered, graph, strategy, metadata, request, next_turn,
			coalesce(nullif(queue_key, ''), (SELECT nullif(previous.queue_key, '') FROM superstep.runs previous
				WHERE seen.next_turn > 1 AND previous.thread = seen.thread AND previous.turn = seen.next_turn - 1), holder), priority, woken,
			CAST($1 AS text), CAST($2 AS bigint), CAST($3 AS text), {now}, {now}, {now} + delay,
			CASE WHEN $1 = 'running' THEN '' WHEN delay > 0 THEN 'delay' WHEN busy IS NULL THEN 'capacity' ELSE 'turn' END
		FROM seen
		WHERE holder IS NOT NULL AND owner IN ('', holder) AND place <= most AND turn IN (0, next_turn)
			AND (busy IS NULL OR $1 = 'pending' AND strategy <> 'reject')
		ON CONFLICT DO NOTHING
		RETURNING id, owner, queue_key, turn, waits, created`, string(status), attempt, worker)))

	err := db.Run(ctx, statements...)
	admitted := make([]bool, len(all))
	for i, a := range all {
		if err != nil {
			a.run = Run{}
		}
		admitted[i], a.createdThread = a.run.ID != "", a.createdThread || created[a.Thread]
	}
	return admitted, err
}
