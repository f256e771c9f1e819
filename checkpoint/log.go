package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"
)

// A Log is what a stretch of a thread's records adds up to. Its zero value is
// that of an empty thread.
type Log struct {
	// Thread is the row as of the last record.
	Thread Thread
	// Head is the checkpoint that the thread stands at, or nil if it is empty.
	Head *Checkpoint
	// Checkpoints are the top-level ones in the stretch, oldest first.
	Checkpoints []*Checkpoint
	// Request is the id, if it had one, of the last call that gave the thread
	// input, an answer, an update or a rewind.
	Request string
	// Options are those of the last call that ran the thread, or nil if it had none.
	Options *Options
	// Drained is that of the last record.
	Drained bool

	byID  map[int64]*Checkpoint
	first int64 // Seq of the first record
	size  int   // bytes that loading the head reads
	epoch int64 // the head's, when the log was last trimmed
}

// A Checkpoint is the state between two steps, and the tasks planned there.
type Checkpoint struct {
	Plan
	ID int64
	// ParentID is 0 in the first checkpoint of a thread or of a subgraph.
	ParentID int64
	// Parent is nil if it lies outside the stretch that was read.
	Parent *Checkpoint
	Time   time.Time
	Schema int
	// Format is that of the record that made the checkpoint, and Actor who gave its input
	// or cancelled the run.
	Format int
	Actor  string
	// Ran is the progress of the parent's tasks when this checkpoint was made.
	Ran []TaskLog
	// Progress holds what has become of Tasks, by index. It is nil until
	// something has.
	Progress []TaskLog
	// Epoch is the record that began the present try at this step: the
	// checkpoint itself, or the latest rewind to it.
	Epoch int64
	// StepSeed is the seed of that try, which the checkpoints after it inherit.
	StepSeed string
	// Held reports that the breakpoint of [Plan.Pause] has not been passed, other than
	// on the way to new input, which sets Superseded.
	Held, Superseded bool
	// Cancel is set if the step is being dropped, and Failure if a run last failed in it.
	Cancel  *Cancel
	Failure *Failure
	// Abandoned holds the tries at the step that led nowhere before a rewind to it.
	Abandoned []Try
	// Base is the record from which to read in order to fold a top-level checkpoint.
	// It is 0 in a subgraph.
	Base int64

	snapshot  []Op
	canceller string      // who gave Cancel
	caller    *TaskLog    // the task whose subgraph this belongs to
	start     *Checkpoint // of that subgraph
	origin    *Checkpoint // whose step that task is in; only start has it
	request   string      // the log's, when this was made
	options   *Options    // likewise
	passed    bool        // the present try has led to a checkpoint
	prior     int64       // where to read from to see the step that made it
}

// A Try is what became of a step's tasks before a rewind.
type Try struct {
	Progress []TaskLog
	Failure  *Failure
}

// Bequeath gives the plan of a child what it inherits from c. It is for the runtime.
func (c *Checkpoint) Bequeath(child *Plan) {
	if child.Seed = cmp.Or(child.Seed, c.StepSeed); child.Source == FromInput {
		return
	}
	if c.Cancelled != nil && len(c.Tasks) == 0 {
		return // what followed the cancellation has ended, and has seen to the effects
	}
	child.AfterEffect = child.AfterEffect || c.AfterEffect || c.HadEffects()
	child.Cancelled = cmp.Or(child.Cancelled, c.Cancelled)
}

// HasSnapshot reports whether the checkpoint's state is stored whole. Its
// [Checkpoint.Patch] then need not lead there: the state may have been migrated.
func (c *Checkpoint) HasSnapshot() bool { return c.snapshot != nil }

// Find returns the checkpoint, of the thread or of a subgraph, that has this
// ID, or nil if it is not in the stretch.
func (l *Log) Find(id int64) *Checkpoint { return l.byID[id] }

// Current reports whether the log is up to date with a thread's row. It is for the runtime.
func (l *Log) Current(row Thread) bool {
	return l.Thread.Incarnation == row.Incarnation && l.Thread.Revision == row.Revision
}

// Size is the number of bytes that loading the head reads.
func (l *Log) Size() int { return l.size }

// Fold replays records, which must be consecutive and begin at a [Thread.Base].
func Fold(thread Thread, records []*Record) (*Log, error) {
	l := &Log{Thread: thread, byID: make(map[int64]*Checkpoint, len(records))}
	for _, r := range records {
		if err := l.apply(r); err != nil {
			return nil, damaged(r.Seq, err)
		}
	}
	return l, nil
}

// Append adds the thread's next record, whose entry has the given size. It is for the runtime.
func (l *Log) Append(r *Record, size int) error {
	if err := l.apply(r); err != nil {
		return damaged(r.Seq, err)
	}
	if l.Head == nil {
		return damaged(r.Seq, errors.New("it follows no checkpoint"))
	}
	l.Thread.Revision, l.Thread.Base = r.Seq, l.Head.Base
	if l.size += size; l.Head.Base == r.Seq {
		l.size = size
	}
	return nil
}

func (l *Log) apply(r *Record) error {
	if r.Format < 1 || r.Format > Format {
		return fmt.Errorf("it is in format %d", r.Format)
	}
	if l.first == 0 {
		l.first = r.Seq
	}
	if r.Request != "" || r.Opens() {
		l.Request = r.Request
	}
	if l.Drained = r.Drained; r.Options != nil {
		if l.Options = r.Options; reflect.ValueOf(*r.Options).IsZero() {
			l.Options = nil
		}
	}
	at := l.byID[r.At]
	if r.Rewind {
		l.rewind(r, at)
		return nil
	}
	if at != nil {
		at.apply(r)
	}
	var task *TaskLog
	if at != nil && (r.Answer != nil || r.Once != nil || r.Result != nil || r.Begun != nil || r.Attempts != 0 || r.Plan != nil && r.Plan.Call != nil) {
		if r.Task < 0 || r.Task >= len(at.Tasks) {
			return fmt.Errorf("checkpoint %d has no task %d", r.At, r.Task)
		}
		task = at.task(r.Task)
		if err := task.apply(r); err != nil {
			return err
		}
	}
	if r.Plan == nil {
		return nil
	}
	return l.addCheckpoint(r, at, task)
}

func (c *Checkpoint) apply(r *Record) {
	if r.Pass {
		for head := range c.heads {
			head.Held = false
		}
	}
	c.Superseded = c.Superseded || r.Supersede
	if c.Cancel == nil && r.Cancel != nil {
		c.canceller = r.Actor
	}
	c.Cancel, c.Failure = cmp.Or(c.Cancel, r.Cancel), cmp.Or(r.Failure, c.Failure)
}

func newCheckpoint(r *Record) *Checkpoint {
	return &Checkpoint{
		Format: r.Format, Actor: r.Actor,
		Plan: *r.Plan, ID: r.Seq, Time: time.UnixMicro(r.Time), Schema: r.Schema, Epoch: r.Seq, Held: r.Plan.Pause,
		snapshot: r.Snapshot, Base: r.Base, prior: r.Base,
	}
}

func (l *Log) rewind(r *Record, to *Checkpoint) {
	if to == nil && r.Plan != nil {
		to = newCheckpoint(r)
		to.ID = r.At
		put(&l.byID, to.ID, to)
	}
	if l.Head = to; to == nil {
		return
	}
	if !to.passed && (to.Progress != nil || to.Failure != nil) {
		to.Abandoned = append(to.Abandoned, Try{to.Progress, to.Failure})
	}
	to.Progress, to.Failure, to.Cancel, to.Superseded, to.passed = nil, nil, nil, false, false
	if to.Epoch, to.StepSeed, to.Held = r.Seq, cmp.Or(r.Reseed, to.Seed), false; r.Rollback != nil {
		to.Epoch, to.Held = r.Rollback.Epoch, r.Rollback.Held
	}
}

func (l *Log) addCheckpoint(r *Record, at *Checkpoint, task *TaskLog) error {
	if at == nil && r.Base == 0 {
		return nil // a subgraph of a step outside the stretch
	}
	c := newCheckpoint(r)
	put(&l.byID, c.ID, c)
	c.request, c.options = l.Request, l.Options
	if c.Call != nil {
		if task == nil || r.Base != 0 {
			return errors.New("a subgraph starts outside any task")
		}
		c.caller, c.start, c.origin, c.Seed = task, c, at, cmp.Or(c.Seed, at.StepSeed)
	} else if c.ParentID = r.At; at != nil {
		c.Parent, c.Ran, c.caller, c.start = at, at.Progress, at.caller, at.start
		if at.passed = true; c.Source == FromCancel {
			c.Actor = at.canceller
		}
		at.Bequeath(&c.Plan)
	} else if r.Format == 1 && c.Source != FromInput {
		c.AfterEffect = true // that format did not say
	}
	c.StepSeed = c.Seed
	if (c.caller == nil) != (r.Base != 0) {
		return errors.New("only a top-level checkpoint has a base")
	}
	if c.caller != nil {
		c.caller.setCall(c)
		return nil
	}
	if c.snapshot != nil {
		c.Base = c.ID
	}
	l.Head, l.Checkpoints = c, append(l.Checkpoints, c)
	return nil
}

// Trim drops all but the head and the progress of its step, to save memory. The
// head's values can then no longer be folded. It is for the runtime.
func (l *Log) Trim() {
	h := l.Head
	if h == nil || h.Epoch == l.epoch {
		return
	}
	l.epoch = h.Epoch
	h.Parent, h.Ran, h.Input, h.Set, h.snapshot, h.Abandoned = nil, nil, nil, nil, nil, nil
	clear(l.Checkpoints)
	l.Checkpoints = l.Checkpoints[:0]
	if len(l.byID) > 8 {
		kept := map[int64]*Checkpoint{h.ID: h}
		for id, c := range l.byID {
			if id > h.Epoch {
				kept[id] = c
			}
		}
		l.byID = kept
		return
	}
	for id := range l.byID {
		if id != h.ID && id <= h.Epoch {
			delete(l.byID, id)
		}
	}
}
