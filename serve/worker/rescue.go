package worker

import (
	"context"

	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// living selects the workers whose lease has not run out.
const living = `(SELECT id FROM superstep.workers WHERE expires > {now})`

// rescueRuns hands back the runs that no live worker is carrying out.
func (w *Worker) rescueRuns(ctx context.Context) error {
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
	return nil
}

// jobRescuer returns a chore that frees the jobs that River counts as running and
// nobody works: those of a dead worker, and those of a fetch whose reply this one
// never got.
//
// It writes to River's table, because River has no other way. JobRetry, JobCancel
// and JobDelete leave a running job where it is, and the rescuer goes by a job's
// time-out, which a run does not have.
func (w *Worker) jobRescuer() func(context.Context) error {
	// A job is not worked just after its fetch or just before its completion, so
	// one of this worker's must be found idle twice in a row.
	var idleBefore map[int64]bool
	return func(ctx context.Context) error {
		var lost []int64
		idle := map[int64]bool{}
		err := w.db.Run(ctx, query(func(row sqldb.Row) error {
			var id int64
			var holder string
			err := row.Scan(&id, &holder)
			_, worked := w.jobs.Load(id)
			if idle[id] = !worked; holder != w.id || idle[id] && idleBefore[id] {
				lost = append(lost, id)
			}
			return err
		}, `SELECT id, {holder} FROM superstep.river_job
			WHERE state = 'running' AND queue = '`+queueName+`' AND ({holder} = $1 OR {holder} NOT IN `+living+`)`, w.id))
		if idleBefore = idle; err != nil || lost == nil {
			return err
		}
		return w.db.Run(ctx, over(lost, func(id int64) []any { return []any{id} }, statement(
			`UPDATE superstep.river_job SET state = 'available' WHERE id = {key} AND CAST(state AS text) = 'running'`)))
	}
}
