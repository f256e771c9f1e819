package graph

import (
	"context"
	"errors"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/internal/journal"
)

// A run is what one call shares with the subgraphs under it.
type run struct {
	exec   exec.Run
	thread string
	stream *emitter
	// writer is nil without a checkpointer.
	writer *journal.Writer
	// cancel is set once the run is cancelled.
	cancel *checkpoint.Cancel
}

// A driver does what the machine of one graph, or one subgraph, asks for.
type driver struct {
	program  *program
	run      *run
	settings *settings
	ctx      context.Context
	pos      *position
	env      exec.Env
	// lastStep is the one at which the step limit is reached.
	lastStep int32
	// keepsFailures means that a failed thread was woken, so that its failed tasks stay so.
	keepsFailures bool
	// dropped has the first step in which each node was dropped, under pos.mu.
	dropping dropMode
	dropped  map[machine.Node]int32
	// last is the report of the task that ended last, kept back to share the checkpoint's record.
	last *report
}

func (d *driver) init(ctx context.Context, p *program, r *run, s *settings) {
	d.program, d.run, d.settings, d.ctx = p, r, s, ctx
	d.env.Graph, d.env.Run, d.env.Slots, d.env.Grace, d.env.Driver = &p.exec, &r.exec, exec.NewSlots(s.maxConcurrency), s.cancelGrace, d
	d.env.Nesting = exec.TopLevel
}

// top returns the driver of the graph that has no caller.
func (d *driver) top() *driver {
	for d.env.Caller != nil {
		d = driverOf(d.env.Caller)
	}
	return d
}

func driverOf(s *exec.Scope) *driver { return s.Env.Driver.(*driver) }

// loop runs steps until the graph is done or has to stop.
func (d *driver) loop() (Status, error) {
	m := &d.pos.machine
	for {
		switch ready := m.Ready(); ready.Action {
		case machine.Run:
			if d.ctx.Err() != nil {
				return Failed, d.wrap(fault.Stopped(d.ctx))
			} else if d.settings.drain != nil && d.dropping < dropAll && d.draining() {
				return Running, nil
			}
			if err := d.runTasks(m.Runnable()); err != nil {
				return Failed, d.wrap(err)
			}
		case machine.Commit:
			if err := d.commitStep(); err != nil {
				return d.stop(Failed, d.wrap(Permanent(err)))
			}
		case machine.Stop:
			status, err := d.stop(ready.State.Status(), d.failure(ready))
			if status != Interrupted || d.env.Caller != nil {
				return status, err
			}
			if woken, err := d.wakeBySignals(); err != nil {
				return Failed, d.wrap(err)
			} else if !woken {
				return status, nil
			}
		}
	}
}

// runTasks stores the steps so far, runs tasks and gives the machine their outcomes.
func (d *driver) runTasks(tasks []int32) error {
	if len(tasks) == 0 {
		return nil
	}
	if err := d.save(true); err != nil {
		return err
	}
	if len(tasks) == 1 && d.env.Slots == nil {
		d.runTask(tasks[0], nil)
		return nil
	}
	left := newCountdown(len(tasks))
	exec.RunAll(d.ctx, d.env.Slots, len(tasks), func(i int) { d.runTask(tasks[i], left) })
	return nil
}

// stop ends a run that has made no checkpoint of its last tasks.
func (d *driver) stop(status Status, err error) (Status, error) {
	if last := d.takeLast(); last != nil {
		if err := d.record(last); err != nil {
			return Failed, d.wrap(err)
		}
	}
	return status, err
}

// wakeBySignals readies the tasks for which signals have come, and reports whether any have.
func (d *driver) wakeBySignals() (woken bool, err error) {
	if woken, err = d.deliver(); woken && err == nil {
		err = d.restore()
	}
	return woken, err
}

// restore readies the machine to go on with the step, as the log has it.
func (d *driver) restore() (err error) {
	if d.run.writer == nil {
		return d.pos.restore()
	}
	d.run.writer.View(func() {
		if err = d.pos.restore(); err == nil {
			d.startDropping()
			d.keepFailures()
		}
	})
	return err
}

// keepFailures gives the tasks that failed in an earlier call, and were not woken, their errors
// again. Otherwise siblings that wait to retry would start each other's counts anew for ever.
func (d *driver) keepFailures() {
	if !d.keepsFailures || d.dropping != dropNone {
		return
	}
	for i := range d.pos.at.Progress {
		if result, woken := d.pos.at.Progress[i].Failed(); result != nil && !woken && len(result.Errors) > 0 {
			d.pos.machine.Step(int32(i), machine.Failure(Permanent(errors.New(result.Errors[len(result.Errors)-1]))))
		}
	}
}

// failure returns the errors that the machine stopped for, if any.
func (d *driver) failure(ready machine.Ready) error {
	switch {
	case ready.State != machine.Failed:
		return nil
	case ready.Err != nil:
		return d.wrap(ready.Err)
	case d.ctx.Err() != nil:
		return d.wrap(fault.Stopped(d.ctx))
	}
	var errs []error
	for _, t := range d.pos.machine.Tasks {
		if t.State == machine.Failed {
			err := d.wrap(t.Err())
			err.Node = d.program.nodes[t.Node].name
			errs = append(errs, err)
		}
	}
	return fault.Join(errs)
}

// limit gives the machine the call's limits, with its steps counted from the given one.
func (d *driver) limit(from int32) {
	limits := machine.Limits{Steps: d.settings.steps(), Breakpoints: d.settings.breakpoints}
	if d.dropping == dropDroppable && limits.Breakpoints != nil {
		limits.Breakpoints = slices.Clone(limits.Breakpoints)
		for i := range limits.Breakpoints {
			if d.program.nodes[i].droppable {
				limits.Breakpoints[i] = machine.Breakpoint{}
			}
		}
	}
	d.lastStep = d.pos.machine.Limit(limits, from)
}

// drive is loop inside the run's middleware.
func (d *driver) drive() (Status, error) {
	if len(d.settings.runMiddleware) == 0 {
		return d.loop()
	}
	next := func(ctx context.Context) (Status, error) {
		d.ctx = ctx
		return d.loop()
	}
	for _, m := range slices.Backward(d.settings.runMiddleware) {
		inner := next
		next = func(ctx context.Context) (Status, error) { return m(ctx, d.place(d.pos.machine.Steps), inner) }
	}
	return next(d.ctx)
}

func (d *driver) draining() bool {
	select {
	case <-d.settings.drain:
		return true
	default:
		return false
	}
}

// save has what was recorded stored, as promptly as the durability mode asks.
// With wait unset, even Sync does it in the background.
func (d *driver) save(wait bool) error {
	switch w, mode := d.run.writer, d.settings.durability; {
	case w == nil || mode == OnExit:
	case mode == Sync && wait:
		return w.Flush()
	default:
		w.FlushLater()
	}
	return nil
}

// wrap says in which step an error arose.
func (d *driver) wrap(err error) *Error {
	e := &Error{Graph: d.program.name, Step: int(d.pos.machine.Steps) + 1, Err: err}
	if d.env.Caller == nil {
		e.Thread = d.run.thread
	}
	return e
}

func (d *driver) place(step int32) Place {
	return Place{Graph: d.program.name, Thread: d.run.thread, Path: slices.Clone(d.env.Path), Scope: d.env.Prefix, Step: int(step), Private: d.env.Private}
}
