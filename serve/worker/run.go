package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// A Status says where a run stands.
type Status string

// The statuses of a run. One that leaves its thread waiting has Succeeded.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"

	// deleted is the status of the row that [Worker.DeleteRun] leaves. No caller sees it.
	deleted Status = "deleted"
)

// A Wait says what a [Pending] run waits for.
type Wait string

// What a run can wait for.
const (
	ForDelay    Wait = "delay"    // the end of its [Request.Delay]
	ForTurn     Wait = "turn"     // the earlier runs of its thread
	ForCapacity Wait = "capacity" // a started worker with room, or a [Limit]
	ForVersion  Wait = "version"  // a worker whose version of the graph can run it
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// A Run is the record of a [Request].
type Run struct {
	ID, Thread, Graph string
	// Owner is the thread's.
	Owner string
	// Caller is who asked for the run, and so who gave its answers. Answered holds
	// the ids of the questions that it answers.
	Caller   string
	Answered []string
	// Turn is the run's position among the runs of its thread, from 1.
	Turn     int64
	Strategy Strategy
	Key      string
	Priority Priority
	// Woken means that a worker made the run, because a timer ended, a signal came or the
	// thread's process died. It has the Caller, Key, Priority, Context and Record of the
	// run that left the thread waiting.
	Woken    bool
	Metadata jsontext.Value
	// Context is the request's. Only [RunOf] fills it in.
	Context jsontext.Value

	Status Status
	// Waits says what the run waits for while it is Pending. With ForVersion, WaitReason says why
	// the last worker could not run it. Like Error, that text may hold secrets.
	Waits      Wait
	WaitReason string
	// Attempt counts the times that a worker has taken the run.
	Attempt int
	// Code, Message and Error say why it Failed. Message is the text that was marked
	// with [Public], if any was. Error is the whole text, which may hold secrets.
	Code           Code
	Message, Error string
	// Checkpoint is the id of the checkpoint at which a run that Succeeded left its thread.
	Checkpoint int64
	// NotBefore is Created plus the request's Delay.
	Created, NotBefore, Updated time.Time

	// here is its execution in this process, if that is known.
	here *execution
}

type runKey struct{}

// RunOf returns the run that a node's context belongs to, if there is one.
func RunOf(ctx context.Context) (Run, bool) {
	run, ok := ctx.Value(runKey{}).(Run)
	return run, ok
}

// Run returns a run, or [ErrNotFound].
func (w *Worker) Run(ctx context.Context, id string) (Run, error) {
	if checkpoint.CheckID("run id", id) == nil {
		if run, err := w.readRun(ctx, id); err != nil || run.ID != "" && run.Status != deleted {
			return run, err
		}
	}
	return Run{}, fmt.Errorf("run %q: %w", id, ErrNotFound)
}

// readRuns returns the zero Run for an id that none has.
func (w *Worker) readRuns(ctx context.Context, ids []string) ([]Run, error) {
	found := map[string]Run{}
	err := w.db.Run(ctx, overTexts(ids, query(func(row sqldb.Row) error {
		run, err := w.records.scan(row)
		found[run.ID] = run
		return err
	}, `SELECT `+runColumns+` FROM superstep.runs WHERE id = {key}`)))
	runs := make([]Run, len(ids))
	for i, id := range ids {
		runs[i] = found[id]
	}
	return runs, err
}

// A Page is a part of a listing. Limit is 10 unless set.
type Page struct{ Limit, Offset int }

func (page Page) limit() int  { return cmp.Or(max(page.Limit, 0), 10) }
func (page Page) offset() int { return max(page.Offset, 0) }

// Runs returns a thread's runs, newest first: all, or those with these statuses.
func (w *Worker) Runs(ctx context.Context, thread string, page Page, statuses ...Status) ([]Run, error) {
	return w.records.Runs(ctx, thread, page, statuses...)
}

// OpenRuns returns the runs of a [Request.Caller] that have not ended, oldest first.
func (w *Worker) OpenRuns(ctx context.Context, caller string) ([]Run, error) {
	if checkOptionalID("caller", caller) != nil {
		return nil, nil
	}
	where := `caller = $1 AND ` + isOpen
	if caller != "" {
		where += ` AND caller <> ''` // as the index spells it
	}
	return w.records.where(ctx, w.db, where+` ORDER BY created, id`, caller)
}

// DeleteRun removes the record and the events of a run, and leaves its thread as it is.
// It returns [ErrBusy] unless the run has ended. The run's id cannot be used again.
func (w *Worker) DeleteRun(ctx context.Context, id string) error {
	if run, err := w.Run(ctx, id); err != nil {
		return err
	} else if !run.Status.Ended() {
		return fmt.Errorf("run %q has not ended: %w", id, ErrBusy)
	}
	// The row stays, since it holds the thread's turn and what woken runs inherit.
	return w.db.Run(ctx,
		statement(`UPDATE superstep.runs SET status = 'deleted', metadata = '', answered = '', message = NULL, error = NULL WHERE id = $1`, id),
		statement(`DELETE FROM superstep.run_events WHERE run = $1`, id))
}
