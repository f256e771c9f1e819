package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/riverqueue/river"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// sweepSize is the most rows that a chore reads at a time.
const sweepSize = 256

// startChores starts what every worker does beside its runs. None needs a leader:
// each is safe to do twice.
func (w *Worker) startChores(ctx context.Context) {
	every := func(interval time.Duration, doing string, chore func(context.Context) error) {
		w.chores.Go(func() {
			for ok := true; ok; ok = sleep(ctx, interval) {
				if err := chore(ctx); err != nil && ctx.Err() == nil {
					w.report(doing, err)
					sleep(ctx, min(w.config.Lease/4, time.Second))
				}
			}
		})
	}
	sweep := min(w.config.Lease/4, time.Second)
	every(w.config.Lease/4, "renewing its lease", w.heartbeat)
	every(cancelInterval, "looking for cancelled runs", w.obeyCancellations)
	every(sweep, "looking for abandoned runs", w.rescue)
	every(sweep, "waking threads", w.wake)
	every(min(w.config.Retention, time.Minute), "removing what has expired", w.expire)
	for _, s := range w.crons {
		w.chores.Go(func() { w.keepSchedule(ctx, s) })
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// heartbeat keeps all of this worker's runs and jobs, however many, with one row.
func (w *Worker) heartbeat(ctx context.Context) error {
	return w.db.Run(ctx, statement(`
		INSERT INTO superstep.workers (id, expires) VALUES ($1, {now} + $2)
		ON CONFLICT (id) DO UPDATE SET expires = excluded.expires`, w.id, w.config.Lease.Microseconds()))
}

func (w *Worker) signOff(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, handBackTime)
	defer cancel()
	return w.db.Run(ctx, statement(`DELETE FROM superstep.workers WHERE id = $1`, w.id))
}

// rescue hands back the runs that no live worker is carrying out, and frees the
// jobs that dead ones had fetched. River would wait an hour, since it cannot tell
// a dead process from a long job.
func (w *Worker) rescue(ctx context.Context) error {
	const living = `(SELECT id FROM superstep.workers WHERE expires > {now})`
	attempts := map[string]int{}
	err := w.db.Run(ctx, query(func(row sqldb.Row) error {
		var id, worker string
		var attempt int
		err := row.Scan(&id, &worker, &attempt)
		if worker != w.id || w.executionOf(id) == nil {
			attempts[id] = attempt
		}
		return err
	}, `SELECT id, worker, attempt FROM superstep.runs WHERE status = 'running' AND (worker = $1 OR worker NOT IN `+living+`)`, w.id))
	if err != nil {
		return err
	}
	for id, attempt := range attempts {
		if err := w.handBack(ctx, id, attempt); err != nil {
			return err
		}
	}
	return w.db.Run(ctx, statement(`
		UPDATE superstep.river_job SET state = 'available'
		WHERE state = 'running' AND queue = '`+queueName+`' AND {holder} NOT IN `+living))
}

// wakeMetadata marks the runs that workers make of their own accord.
const wakeMetadata = `{"source":"wake"}`

// wake enqueues a run for each thread whose time has come or whose owner died,
// unless it has one. After a run fails to take it up, a thread rests for a minute.
func (w *Worker) wake(ctx context.Context) error {
	var p params
	sql := `
		SELECT id, graph FROM ({due}) due WHERE graph IN ` + list(&p, slices.Sorted(maps.Keys(w.graphs))...) + `
			AND (SELECT turn FROM superstep.runs WHERE thread = due.id AND ` + isOpen + ` LIMIT 1) IS NULL
			AND coalesce((SELECT status <> 'failed' OR metadata <> '` + wakeMetadata + `' OR updated < {now} - 60000000
				FROM superstep.runs WHERE thread = due.id ORDER BY turn DESC LIMIT 1), true)
		LIMIT ` + strconv.Itoa(sweepSize)
	for {
		var due []Request
		err := w.db.Run(ctx, query(func(row sqldb.Row) error {
			r := Request{Strategy: Reject, Metadata: []byte(wakeMetadata)}
			err := row.Scan(&r.Thread, &r.Graph)
			due = append(due, r)
			return err
		}, sql, p...))
		if err != nil || len(due) == 0 {
			return err
		}
		if more, err := w.enqueueWakes(ctx, due); err != nil || !more {
			return err
		}
	}
}

// enqueueWakes reports whether the batch was full, and another is worth reading.
func (w *Worker) enqueueWakes(ctx context.Context, due []Request) (more bool, err error) {
	all := make([]*admission, len(due))
	for i, r := range due {
		if all[i], err = w.newAdmission(ctx, order{Request: r, Wake: true}); err != nil {
			return false, err
		}
	}
	err = w.db.Transact(ctx, func(tx sqldb.Tx) error {
		admitted, err := w.admit(ctx, tx, all, Pending)
		if err != nil {
			return err
		}
		var jobs []river.InsertManyParams
		for i, a := range all {
			if admitted[i] {
				jobs = append(jobs, jobFor(a.Graph, a.ID))
			}
		}
		if more = len(jobs) == sweepSize; len(jobs) == 0 {
			return nil
		}
		return tx.Insert(ctx, jobs...)
	})
	return more, err
}

// expire removes what has outlasted [Config.Retention].
func (w *Worker) expire(ctx context.Context) error {
	const recent = `(` + isOpen + ` OR updated > {now} - $1)`
	retention := w.config.Retention.Microseconds()
	err := w.db.Run(ctx,
		statement(`DELETE FROM superstep.workers WHERE expires < {now} - $1`, retention),
		statement(`DELETE FROM superstep.run_events WHERE created < {now} - $1
			AND NOT EXISTS (SELECT 1 FROM superstep.runs WHERE id = run AND `+recent+`)`, retention))
	for err == nil {
		var threads []string
		err = w.db.Run(ctx, query(collect(&threads), `
			SELECT id FROM superstep.served_threads t WHERE transient AND created < {now} - $1
				AND NOT EXISTS (SELECT 1 FROM superstep.runs WHERE thread = t.id AND `+recent+`)
				AND NOT EXISTS (SELECT 1 FROM superstep.threads c WHERE c.id = t.id AND c.wake_at IS NOT NULL)
			LIMIT `+strconv.Itoa(sweepSize), retention))
		for _, id := range threads {
			if err == nil {
				err = w.DeleteThread(ctx, id)
			}
		}
		if len(threads) < sweepSize {
			break
		}
	}
	if errors.Is(err, checkpoint.ErrBusy) { // another worker is at it
		return nil
	}
	return err
}
