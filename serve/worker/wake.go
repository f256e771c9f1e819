package worker

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/riverqueue/river"

	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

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
		if all[i], err = w.newAdmission(ctx, order{request: request(r), Wake: true}); err != nil {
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
