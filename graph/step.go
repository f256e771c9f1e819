package graph

import (
	"sync"
	"sync/atomic"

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
	if count == 1 {
		f.perform(first, nil)
	} else if count > 1 {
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

// A crew runs a step's tasks in parallel, on as few goroutines as keep any task
// from waiting for another. Whoever takes a task first makes sure that a spare
// goroutine is on its way for the next. So quick tasks share a few goroutines,
// and ones that block each get their own.
type crew struct {
	frame   *frame
	taken   atomic.Int32
	left    atomic.Int32 // tasks that have not ended
	spare   atomic.Bool
	helpers sync.WaitGroup
	// dismissed tells a spare that waits for a slot that nothing is left for it.
	dismissed chan struct{}
}

func (f *frame) performAll(count int) {
	c := &crew{frame: f}
	c.left.Store(int32(count))
	defer c.helpers.Wait()
	if f.slots != nil {
		c.dismissed = make(chan struct{})
		defer close(c.dismissed)
	}
	c.work()
}

func (c *crew) work() {
	f := c.frame
	for {
		i := c.taken.Add(1) - 1
		if int(i) >= len(f.tasks) || f.ctx.Err() != nil {
			return
		}
		if !f.tasks[i].runnable() {
			continue
		}
		if int(i)+1 < len(f.tasks) && !c.spare.Load() && c.spare.CompareAndSwap(false, true) {
			c.helpers.Go(c.help)
		}
		f.perform(i, &c.left)
	}
}

// help joins the crew. The goroutine that formed it has a slot already: that of
// the call, or of the task whose subgraph this is.
func (c *crew) help() {
	if slots := c.frame.slots; slots != nil {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-c.dismissed:
			return
		}
	}
	c.spare.Store(false)
	c.work()
}
