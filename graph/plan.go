package graph

import (
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// plan replaces the tasks by those that the finished ones, and input, lead to.
func (f *frame) plan(input *attempt) (err error) {
	s, wiring := &f.scheduler, &f.wiring
	for i := range f.tasks {
		if t := &f.tasks[i]; t.arg == nil && (t.done != nil || input != nil && input.node == t.node) {
			s.Ran(wiring, t.node)
		}
	}
	var buffer [8]schedule.Node
	triggered, sends := buffer[:0], []task(nil)
	for i := 0; i <= len(f.tasks); i++ {
		a := input
		if i < len(f.tasks) {
			a = f.tasks[i].done
		}
		if a == nil {
			continue
		}
		if triggered = f.triggers(a, triggered); a.extras == nil {
			continue
		}
		if sends, err = f.orders(a, sends); err != nil {
			return err
		}
	}
	triggered = s.Plan(wiring, triggered, len(sends) > 0)

	f.tasks = f.tasks[:0]
	switch {
	case f.command != nil:
	case len(triggered) == 0 && len(sends) > 0:
		f.tasks = sends
	default:
		if len(triggered)+len(sends) < cap(f.tasks)/4 {
			f.tasks = f.inlineTasks[:0] // lets go of a wide step's drafts
		}
		for _, n := range triggered {
			f.tasks = append(f.tasks, task{node: n})
		}
		f.tasks = append(f.tasks, sends...)
	}
	return nil
}

// triggers adds the nodes that a finished attempt leads to.
func (f *frame) triggers(a *attempt, triggered []schedule.Node) []schedule.Node {
	s, wiring := &f.scheduler, &f.wiring
	if a.extras == nil || !a.diverted {
		triggered = s.Leave(wiring, a.node, triggered)
	}
	if a.routed {
		triggered = s.Trigger(wiring, a.route, triggered)
	}
	if a.extras != nil {
		for _, to := range a.gotos {
			triggered = s.Trigger(wiring, to, triggered)
		}
	}
	return triggered
}

// orders adds a finished attempt's Sends, and takes its command to the parent.
func (f *frame) orders(a *attempt, sends []task) ([]task, error) {
	if a.command != nil {
		if f.command != nil {
			return nil, fmt.Errorf("%w: two tasks gave commands to the parent, the second of %s", ErrConflict, a.label())
		}
		f.command = a.command
	}
	if err := checkTasks(len(sends) + len(a.sends)); err != nil || sends == nil {
		return slices.Clip(a.sends), err
	}
	return append(sends, a.sends...), nil
}
