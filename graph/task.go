package graph

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// A Place says where in a run something happens.
type Place struct {
	Graph string
	// Thread is empty without a checkpointer.
	Thread string
	// Path names the nodes that lead down to this subgraph; it is empty at the
	// top level. Scope tells apart runs of a subgraph that have the same Path.
	Path  []string
	Scope string
	// Step is that of a checkpoint, counted from 0 for the first input. A task
	// has the Step of the checkpoint that it leads to.
	Step int
	// Private means that this subgraph, or one around it, has a state of its own.
	Private bool
}

// A Task describes one run of a node.
type Task struct {
	Place
	Node string
	// Index is the task's place in its step, and Attempt counts from 1.
	Index, Attempt int
	// StepsLeft is how many more steps the call may run after this one.
	StepsLeft int
}

// TaskOf describes the task that ctx belongs to, if there is one.
func TaskOf(ctx context.Context) (Task, bool) {
	if s := exec.ScopeOf(ctx); s != nil && s.Env.Driver != nil {
		return describe(s), true
	}
	return Task{}, false
}

func describe(s *exec.Scope) Task {
	d := driverOf(s)
	t := Task{d.place(s.Step + 1), d.program.nodes[s.Node].name, int(s.Index), 1, int(d.lastStep - s.Step - 1)}
	if s.Attempt != nil {
		t.Attempt = int(s.Attempt.Number)
	}
	return t
}

// A report is how a task's run came out, for the log and for listeners.
type report struct {
	result  checkpoint.Result
	writes  []checkpoint.Op // those of result, each with its whole value
	attempt *exec.Attempt
	// memory is set if there is a log. failed counts the attempts that have failed, and
	// retryWait is what the next one waits for, if it is to be made by a later call.
	memory    *taskMemory
	failed    int
	retryWait *checkpoint.Question
	began     time.Time
	err       error
	// stored means that it is in the log, and last that no sibling is still running.
	stored, last bool
}

func (d *driver) newReport(i int32) *report {
	r := &report{began: time.Now()}
	if d.run.writer == nil {
		return r
	}
	r.memory = &taskMemory{driver: d, at: d.pos.at, task: int(i)}
	r.memory.keeper = exec.Keeper{Memory: r.memory, Results: &d.top().program.results}
	r.memory.View(func(t *checkpoint.TaskLog) {
		r.memory.earlier, r.failed = exec.Earlier(t), t.Attempts
		if n := len(t.Asked); n > 0 && t.Asked[n-1].Retry > 0 && t.Asked[n-1].Answer == nil {
			r.retryWait = new(t.Asked[n-1].Question)
		}
	})
	return r
}

func newCountdown(n int) *atomic.Int32 {
	left := new(atomic.Int32)
	left.Store(int32(n))
	return left
}

// runTask runs task i until it finishes, pauses or fails for good. left counts down
// the step's running tasks, if there are several.
func (d *driver) runTask(i int32, left *atomic.Int32) {
	var r *report
	if d.run.writer != nil || d.run.stream != nil {
		r = d.newReport(i)
	}
	var o machine.Outcome
	if d.dropping >= dropAll || d.dropping == dropDroppable && d.program.nodes[d.pos.machine.Tasks[i].Node].droppable {
		o = d.dropTask(i, r)
	} else {
		o = d.retry(i, r)
	}
	if o.State != machine.Failed && o.State != machine.Done {
		o.Value = nil // a pause is no error
	}
	if r != nil {
		if r.err = o.Err(); !r.stored {
			r.close(o.State)
		}
		if d.run.writer != nil && (left == nil || left.Add(-1) == 0) {
			d.last, r.last = r, true
		} else if err := d.record(r); err != nil {
			o = machine.Failure(err)
		}
	}
	d.pos.machine.Step(i, o)
}

func (d *driver) newAttempt(i int32, number int, r *report) *exec.Attempt {
	m := &d.pos.machine
	t := &m.Tasks[i]
	n := &d.program.nodes[t.Node]
	a := d.env.NewAttempt(d.ctx, d.pos.state.State, exec.Site{Node: t.Node, Step: m.Steps, Index: i})
	if a.Arg, a.Number = t.Arg, int32(number); d.run.writer != nil {
		a.Keeper = &r.memory.keeper
	} else if n.retry.Attempts > 1 || d.env.Caller != nil && d.env.Caller.Attempt.Results != nil {
		a.Keeper = d.pos.keeper()
	}
	return a
}

// around wraps a node in the middleware.
func (s *settings) around(node exec.Func) exec.Func {
	if len(s.middleware) == 0 {
		return node
	}
	return func(ctx context.Context, draft state.Ref) error {
		next := func(ctx context.Context) error { return node(ctx, draft) }
		task := describe(exec.ScopeOf(ctx))
		for _, m := range slices.Backward(s.middleware) {
			inner := next
			next = func(ctx context.Context) error { return m(ctx, task, inner) }
		}
		return next(ctx)
	}
}

// conclude puts an attempt's outcome in the report. Encoding it, or its hooks, may yet fail it.
func (d *driver) conclude(a *exec.Attempt, o machine.Outcome, r *report) machine.Outcome {
	if r == nil {
		return o
	}
	if r.attempt = a; o.State != machine.Done || d.run.writer == nil && !d.run.stream.wants(Updates) {
		return o
	}
	err := d.encode(o, r)
	if err == nil && len(a.Hooks()) > 0 {
		r.result.Hooked = true
		r.close(machine.Done)
		err = r.memory.commitWith(new(r.record()), a.Hooks())
		r.stored, r.result.Hooked = err == nil, err == nil
	}
	if err != nil {
		return machine.Failure(err)
	}
	return o
}

// encode puts a finished task's writes and jumps in the report.
func (d *driver) encode(o machine.Outcome, r *report) (err error) {
	var base state.Ref
	if d.logHasState() {
		base = d.pos.state.State
	}
	r.result.Outcome, err = d.program.exec.EncodeOver(o, base)
	isEdit := func(op checkpoint.Op) bool { return op.Kind == checkpoint.OpEdit }
	if r.writes = r.result.Writes; err == nil && d.run.stream.wants(Updates) && slices.ContainsFunc(r.writes, isEdit) {
		var whole checkpoint.Outcome
		whole, err = d.program.exec.Encode(o)
		r.writes = whole.Writes
	}
	return err
}

// logHasState reports whether the log holds the state that the step began with, and in
// its present form, so that a write can be stored as an edit of it.
func (d *driver) logHasState() bool {
	p := d.pos
	return d.run.writer != nil && !p.state.Outdated && (p.draft == nil || driverOf(d.env.Caller).logHasState())
}

func (r *report) noteError(err error) {
	if r != nil {
		r.result.Errors = append(r.result.Errors, fault.Text(err))
	}
}

func (r *report) close(s machine.State) {
	if r.result.Status, r.result.Micros = s.Status(), time.Since(r.began).Microseconds(); s != machine.Done {
		r.result.Outcome, r.result.Questions = checkpoint.Outcome{}, r.attempt.Questions()
	}
	if s == machine.Waiting && r.retryWait != nil {
		r.result.Questions = []checkpoint.Question{*r.retryWait}
	}
}

func (r *report) record() checkpoint.Record {
	record := r.memory.record("")
	if record.Result = new(r.result); r.result.Status != Done && r.result.Status != Failed {
		record.Attempts = r.failed
	}
	return record
}

func (d *driver) takeLast() (r *report) {
	r, d.last = d.last, nil
	return r
}

// record stores how a task ended, and then tells listeners.
func (d *driver) record(r *report) error {
	if d.run.writer != nil && !r.stored {
		if err := d.run.writer.Add(new(r.record())); err != nil {
			return err
		}
		// If nobody listens, the last to end is stored by the commit that follows.
		if listening := d.run.stream != nil; listening || !r.last {
			if err := d.save(listening); err != nil {
				return err
			}
		}
	}
	d.announce(r)
	return nil
}
