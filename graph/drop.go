package graph

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// DiscardPending has [Thread.Invoke] drop an unfinished step and all that would follow it.
// What is known is kept: the writes of finished tasks that had side effects, and what
// [OnDrop] handlers and subgraphs can tell of the others.
//
// With [Thread.Update] it drops the step's results and interrupts.
func DiscardPending() interface {
	InvokeOption
	UpdateOption
} {
	return callOption(func(c *callOptions) { c.discard = true })
}

// Supersede has [Thread.Invoke] make way for its input without skipping what must follow a
// side effect. If the unfinished run has had none, it is dropped as by [DiscardPending].
// Otherwise it first runs to its end, with its [Droppable] nodes left out. If it has to
// wait before that, the input is refused with [ErrUnfinished].
func Supersede() InvokeOption { return callOption(func(c *callOptions) { c.supersede = true }) }

// Droppable lets [Supersede] leave the node out, even after a side effect. Its edges and
// routes are still followed, but not a second time in a loop.
func Droppable() NodeOption {
	return nodeOption(func(p *policy, _ *state.Layout) error {
		p.droppable = true
		return nil
	})
}

// OnDrop has handle run in place of a task that is dropped, to write what is known of it.
// In it, [Once], [Record], [Interrupt] and the like return what the task has stored, and
// otherwise [ErrDropped] without running. [Graph.Call] drops a subgraph that has begun,
// and returns its state beside ErrDropped. If handle returns ErrDropped, nothing is written.
func OnDrop[S any](handle Node[S]) NodeOption {
	return nodeOption(func(p *policy, l *state.Layout) error {
		if p.onDrop = handle.erased(); handle == nil {
			return errors.New("its drop handler is nil")
		}
		return sameState[S](l, "its drop handler")
	})
}

// A dropMode says which of a step's unfinished tasks are dropped.
type dropMode uint8

const (
	dropNone      dropMode = iota
	dropDroppable          // those that may be, in every step, ahead of new input
	dropAll                // all of them, and then the graph ends
	dropToCancel           // all of them, and then the graph goes where it declares
)

// startDropping readies the restored step for the driver's mode.
func (d *driver) startDropping() {
	switch m := &d.pos.machine; {
	case d.dropping == dropToCancel && (len(m.Tasks) == 0 || d.pos.at.Cancelled != nil):
		d.dropping = dropNone // it has ended, or is in what follows a cancellation already
	case d.dropping >= dropAll:
		m.BeginDrop()
	case d.dropping == dropDroppable:
		m.Supersede(d.pos.at, func(n machine.Node) bool { return d.program.nodes[n].droppable })
	}
}

// dropTask runs what stands in for task i.
func (d *driver) dropTask(i int32, r *report) machine.Outcome {
	id := d.pos.machine.Tasks[i].Node
	n, a := &d.program.nodes[id], d.newAttempt(i, 1, r)
	follows := d.dropping == dropDroppable && d.dropsFirst(id)
	a.Dropping, a.SkipRoutes, r.result.Dropped = true, !follows, true
	handler := n.onDrop
	if handler == nil {
		handler = d.dropSubgraphs(n, r.memory)
	}
	o := a.Run(handler)
	// A task that the graph can no longer read must not block the input that replaces it.
	if o.State == machine.Failed && (errors.Is(o.Err(), ErrDropped) || d.dropping == dropAll && (n.onDrop == nil || errors.Is(o.Err(), ErrIncompatible))) {
		a = d.newAttempt(i, 1, r)
		a.Dropping, a.SkipRoutes = true, !follows
		o = a.Run(noInput)
	}
	if o.State == machine.Done && !follows {
		o.Jumps = &machine.Jumps{Diverted: true}
	}
	if o = d.conclude(a, o, r); o.State == machine.Failed {
		r.noteError(o.Err())
	}
	r.result.Dropped = o.State == machine.Done
	return o
}

// dropsFirst reports whether no earlier step of this run has dropped the node.
func (d *driver) dropsFirst(n machine.Node) bool {
	p := d.pos
	p.mu.Lock()
	defer p.mu.Unlock()
	if d.dropped == nil {
		d.dropped = map[machine.Node]int32{}
	}
	if _, before := d.dropped[n]; !before {
		d.dropped[n] = p.machine.Steps
	}
	return d.dropped[n] == p.machine.Steps
}

// dropSubgraphs is the drop handler of a node that has none. A node that is a subgraph hands
// back what that has written, if it is worth keeping. In any other, subgraphs are only cancelled.
func (d *driver) dropSubgraphs(n *node, memory *taskMemory) exec.Func {
	var calls map[string]*checkpoint.Checkpoint
	var effects bool
	memory.View(func(t *checkpoint.TaskLog) { calls, effects = maps.Clone(t.Calls), t.HadEffects() })
	cancelling := d.dropping == dropToCancel
	if n.sharesState && (cancelling || n.calls[0].keepsDropped) || n.isSubgraph && effects {
		return n.run
	}
	return func(ctx context.Context, _ state.Ref) error {
		for _, name := range slices.Sorted(maps.Keys(calls)) {
			call := calls[name].Start().Call
			if i := n.declared(call.Graph); cancelling && i >= 0 {
				if _, err := n.calls[i].callAs(ctx, name, call.Shared, noInput); err != nil && !errors.Is(err, ErrDropped) {
					return err
				}
			}
		}
		return nil
	}
}

// endDrop returns the change that ends a step whose unfinished tasks have been dropped.
func (d *driver) endDrop(source checkpoint.Source) machine.Change {
	p := d.pos
	_, conflict := p.view()
	return machine.Change{Source: source, Discards: true, Keep: p.machine.EndDrop(func(i int) (keep bool) {
		n := &d.program.nodes[p.machine.Tasks[i].Node]
		d.run.writer.View(func() {
			t := p.at.TaskLog(i)
			keep = d.dropping == dropToCancel || n.keepsDropped() || t.Finished() != nil && t.Finished().Dropped || t.HadEffects()
		})
		return keep && conflict == nil
	})}
}

// declared returns the index of a graph among those that the node says it calls, or -1.
func (n *node) declared(graph string) int {
	return slices.IndexFunc(n.calls, func(p *program) bool { return p.name == graph })
}

func (n *node) keepsDropped() bool {
	return n.onDrop != nil || n.sharesState && n.calls[0].keepsDropped
}

// commitDrop ends a dropped step with a checkpoint that plans nothing, or else what follows a cancellation.
func (d *driver) commitDrop() error {
	if _, err := d.stop("", nil); err != nil {
		return err
	}
	in := input{as: d.program.exec.Wiring.Start, jumps: &machine.Jumps{Diverted: true}}
	if d.dropping == dropAll {
		in.change = d.endDrop(checkpoint.FromLoop)
	} else {
		if d.program.onCancel != "" {
			cancellation, err := d.cancellation()
			if err != nil {
				return err
			}
			in.jumps.Sends = []machine.Task{{Node: d.program.exec.Wiring.ByName[d.program.onCancel], Arg: cancellation}}
		}
		in.change = d.endDrop(checkpoint.FromCancel)
		in.change.Cancelled = d.run.cancel
	}
	d.dropping = dropNone
	return d.commitInput(&in, noInput)
}

// discard drops the head's step, and returns the change for the input that replaces it.
// Nothing of that is stored or reported unless the input is.
func (c *threadCall) discard() (machine.Change, error) {
	d, head := &c.driver, c.driver.pos.at
	if !d.program.keepsDropped && !head.HadEffects() || len(head.Tasks) == 0 || d.pos.restore() != nil {
		d.pos.machine.Clear(head)
		return machine.Change{Source: checkpoint.FromInput, Discards: head.Progress != nil}, nil
	}
	quiet, stream := *d.settings, c.run.stream
	quiet.durability, c.run.stream, d.settings, d.dropping = OnExit, nil, &quiet, dropAll
	defer func() { c.run.stream, d.settings, d.dropping = stream, &c.options.settings, dropNone }()
	d.startDropping()
	d.pos.machine.Ready() // it has every unfinished task run
	err := cmp.Or(c.announceInput(), d.runTasks(d.pos.machine.Runnable()))
	if err == nil {
		_, err = d.stop("", d.failure(d.pos.machine.Ready()))
	}
	return d.endDrop(checkpoint.FromInput), err
}

// announceInput marks the records that follow as made for the call's input, so that a rollback covers them.
func (c *threadCall) announceInput() error {
	return c.run.writer.Add(&checkpoint.Record{At: c.driver.pos.at.ID, For: c.options.request, Supersede: c.driver.dropping == dropDroppable})
}

// mustFinish reports whether the run at the head has had a side effect, or may have, or is being cancelled.
func (c *threadCall) mustFinish() bool {
	head := c.driver.pos.at
	return head.AfterEffect || head.HadEffects() || head.Cancel != nil || head.Cancelled != nil
}

// finishFirst runs the thread to its end without its droppable nodes, under the graph's own limits.
func (c *threadCall) finishFirst() (Status, error) {
	d := &c.driver
	own := *d.settings
	own.stepLimit, own.breakpoints, own.drain = d.program.stepLimit, d.program.breakpoints, nil
	d.settings, d.dropping = &own, dropDroppable
	defer func() { d.settings, d.dropping = &c.options.settings, dropNone }()
	if err := cmp.Or(c.announceInput(), c.wake(), c.resume(d.pos.at.Step)); err != nil {
		return Failed, d.wrap(err)
	}
	status, err := d.drive()
	if err == nil && status != Done {
		err = d.program.wrap(c.run.thread, ErrUnfinished)
	}
	return status, err
}
