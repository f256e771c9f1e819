package graph

import (
	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// A task is one planned run of a node.
type task struct {
	node schedule.Node
	// arg points to the argument of a Send, and is nil in a triggered task.
	arg any
	// done is the attempt that finished it.
	done *attempt
	// aside is set once there is more to say about it.
	aside *aside
}

type aside struct {
	// stop and err say why the task did not finish. One that is waiting has
	// nothing to do until it gets an answer.
	stop    Status
	err     error
	waiting bool
	// scratch remembers Once results and subgraphs from one attempt to the next,
	// where nothing else is recorded.
	scratch *checkpoint.Session
}

func (t *task) more() *aside {
	if t.aside == nil {
		t.aside = new(aside)
	}
	return t.aside
}

func (t *task) runnable() bool { return t.done == nil && (t.aside == nil || !t.aside.waiting) }

// runTasks runs the step's tasks that can run, each to its end, and returns Done
// if the step is complete.
func (f *frame) runTasks() (Status, error) {
	count, first := 0, int32(0)
	for i := int32(len(f.tasks)) - 1; i >= 0; i-- {
		if f.tasks[i].runnable() {
			count, first = count+1, i
		}
	}
	if count > 0 && f.journal != nil {
		if err := f.save(true); err != nil {
			return Failed, f.wrap(err)
		}
	}
	if count == 1 && f.slots == nil {
		f.perform(first, nil)
	} else if count > 0 {
		f.performAll(count)
	}
	for i := range f.tasks {
		if f.tasks[i].done == nil {
			return f.unfinished()
		}
	}
	return Done, nil
}

// unfinished says why the step is not complete.
func (f *frame) unfinished() (Status, error) {
	var status Status
	var errs []error
	for i := range f.tasks {
		t := &f.tasks[i]
		if t.done != nil {
			continue
		}
		if t.more().stop == "" {
			t.aside.stop, t.aside.err = Failed, errExited
		}
		if status = weightier(status, t.aside.stop); t.aside.err != nil {
			err := f.wrap(t.aside.err)
			err.Node = f.nodes[t.node].name
			errs = append(errs, err)
		}
	}
	if status == Failed && f.ctx.Err() != nil {
		return Failed, f.wrap(stopped(f.ctx))
	}
	return status, joinSome(errs)
}
