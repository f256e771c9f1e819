package worker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/riverqueue/river"
	"golang.org/x/time/rate"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

const (
	queueName = "superstep"
	// patience is how long a job that cannot begin waits before it looks again. The
	// run ahead of it usually sends for it sooner.
	patience = time.Second
)

// A job has a worker look at a run. Every pending run has one, and more do no harm.
type job struct {
	Graph string `json:"graph"`
	Run   string `json:"run"`
}

// Kind differs from graph to graph, so that a worker fetches only what it can run.
func (j job) Kind() string {
	sum := sha256.Sum256([]byte(j.Graph))
	return fmt.Sprintf("superstep_%x", sum[:8])
}

func jobFor(graph, run string) river.InsertManyParams {
	return river.InsertManyParams{Args: job{graph, run}, InsertOpts: &river.InsertOpts{Queue: queueName}}
}

func (w *Worker) riverConfig() river.Config {
	workers := river.NewWorkers()
	for name := range w.graphs {
		river.AddWorkerArgs(workers, job{Graph: name}, river.WorkFunc(w.work))
	}
	return river.Config{
		ID:                          w.id,
		Workers:                     workers,
		Queues:                      map[string]river.QueueConfig{queueName: {MaxWorkers: min(w.config.Concurrency, river.QueueNumWorkersMax)}},
		FetchOnlyKnownKinds:         true,
		PollOnly:                    true,
		FetchPollInterval:           w.config.Poll,
		FetchCooldown:               min(w.config.Poll, 5*time.Millisecond),
		JobTimeout:                  -1,
		CompletedJobRetentionPeriod: time.Minute,
		// River's rescuer would discard the long jobs of graphs that its own process lacks.
		RescueStuckJobsAfter: 20 * 365 * 24 * time.Hour,
		Logger:               slog.New(warnings{w.config.Logger.Handler(), &rate.Sometimes{Interval: time.Second}}),
	}
}

// warnings spares a log River's account of its routine, and of each poll that
// fails while the database is away.
type warnings struct {
	slog.Handler
	limit *rate.Sometimes
}

func (h warnings) Handle(ctx context.Context, r slog.Record) (err error) {
	h.limit.Do(func() { err = h.Handler.Handle(ctx, r) })
	return err
}

func (h warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// work carries out a job's run if that is pending and has its turn. It snoozes
// rather than fails, so that River never gives up on a run.
func (w *Worker) work(ctx context.Context, j *river.Job[job]) error {
	w.jobs.Store(j.ID, nil)
	defer w.jobs.Delete(j.ID)
	select {
	case w.slots <- struct{}{}:
	case <-w.draining:
		return river.JobSnooze(0)
	}
	x := w.reserve(j.Args.Run)
	if x == nil && closed(w.draining) {
		return river.JobSnooze(0)
	} else if x == nil {
		return river.JobSnooze(patience)
	}
	c, err := w.claims(ctx, j.Args.Run)
	if err == nil && c != nil {
		w.execute(x, *c)
		return nil
	}
	w.vacate(x)

	if err != nil {
		w.report("taking a run", err)
		return river.JobSnooze(patience)
	}
	return w.postpone(ctx, j.Args.Run)
}

// postpone snoozes the job of a pending run until its delay is over, or else the
// longer the more runs are ahead of it. Any other job is done.
func (w *Worker) postpone(ctx context.Context, id string) (snooze error) {
	err := w.db.Run(ctx, query(func(row sqldb.Row) error {
		var delay, ahead int64
		err := row.Scan(&delay, &ahead)
		if snooze = river.JobSnooze(patience * time.Duration(min(ahead, 60))); delay > 0 {
			snooze = river.JobSnooze(time.Duration(delay) * time.Microsecond)
		}
		return err
	}, `SELECT not_before - {now}, turn - `+firstOpenTurn+` FROM superstep.runs WHERE id = $1 AND status || '' = 'pending'`, id))
	if err != nil {
		w.report("taking a run", err)
		return river.JobSnooze(patience)
	}
	return snooze
}

// firstOpenTurn is, for a row of runs, the turn that its thread has come to.
const firstOpenTurn = `(SELECT turn FROM superstep.runs r WHERE r.thread = superstep.runs.thread AND r.` + isOpen + ` ORDER BY turn LIMIT 1)`

// A claim is a run that has become this worker's.
type claim struct {
	run   Run
	order order
	// stop is how it was cancelled while no worker had it, and err why its order
	// cannot be read.
	stop Strategy
	err  error
}

// claim takes those of the runs that may begin, and gives nil for the others.
func (w *Worker) claim(ctx context.Context, ids []string) ([]*claim, error) {
	claims := make([]*claim, len(ids))
	scan := func(row sqldb.Row) (err error) {
		var c claim
		var body []byte
		if c.run, err = w.scanRun(row, &c.stop, &body); err != nil {
			return err
		}
		if body, c.err = checkpoint.Unseal(w.store, c.run.Thread, body); c.err == nil {
			c.err = json.Unmarshal(body, &c.order, json.RejectUnknownMembers(true))
		}
		c.order.ID, claims[slices.Index(ids, c.run.ID)] = c.run.ID, &c
		return nil
	}
	const sql = `
		UPDATE superstep.runs SET status = 'running', worker = $1, attempt = attempt + 1, updated = {now}
		WHERE id = {key} AND status || '' = 'pending' AND not_before <= {now} AND turn = ` + firstOpenTurn + `
		RETURNING ` + runColumns + `, stop, request`
	return claims, w.db.Run(ctx, over(ids, func(id string) []any { return []any{id} }, query(scan, sql, w.id)))
}

// handBack makes a run pending again, unless it has moved on since that attempt.
func (w *Worker) handBack(ctx context.Context, id string, attempt int) error {
	return w.db.Transact(ctx, func(tx sqldb.Tx) error {
		var graphs []string
		err := tx.Run(ctx, query(collect(&graphs), `
			UPDATE superstep.runs SET status = 'pending', worker = '', updated = {now}
			WHERE id = $1 AND attempt = $2 AND status || '' = 'running' RETURNING graph`, id, attempt))
		if err != nil || len(graphs) == 0 {
			return err
		}
		return tx.Insert(ctx, jobFor(graphs[0], id))
	})
}
