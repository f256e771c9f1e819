package graph

import (
	"context"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// commitStep turns a complete step into a checkpoint.
func (f *frame) commitStep() error {
	set, err := f.mergeTasks()
	if err != nil {
		return err
	}
	return f.advance(checkpoint.FromLoop, nil, set)
}

// mergeTasks applies the finished tasks' writes to the state. It returns the
// channels whose new values the writes do not show.
func (f *frame) mergeTasks() (set []int, err error) {
	defer catch(&err)
	amending := false
	if f.journal != nil {
		f.spoiled, amending = true, f.amending
	}
	for _, i := range f.layout.ephemeral {
		if (!f.shared || f.step >= 0) && !amending && f.layout.expire(f.state, i) {
			set = append(set, i)
		}
	}
	for i := 0; f.journal != nil && i < len(f.tasks); i++ {
		set = f.reducedBy(f.tasks[i].done, set)
	}
	switch {
	case len(f.tasks) > 1:
		err = f.layout.mergeAll(f.state, len(f.tasks), func(i int) *attempt { return f.tasks[i].done })
	case len(f.tasks) == 1 && f.tasks[0].done != nil:
		err = f.layout.merge(f.state, f.tasks[0].done.draft)
	}
	return set, err
}

// reducedBy adds to set the channels whose reducers a's writes go through.
func (f *frame) reducedBy(a *attempt, set []int) []int {
	for i := 0; a != nil && i < len(f.layout.fields); i++ {
		if c := &f.layout.fields[i]; c.kind == checkpoint.OpReduce && c.header(a.draft).mark != 0 && !slices.Contains(set, i) {
			set = append(set, i)
		}
	}
	return set
}

// write makes a checkpoint from outside any step: it commits the tasks that have
// finished, and then what fn writes as the given node.
func (f *frame) write(source checkpoint.Source, as schedule.Node, fn nodeFunc, goingTo []string) error {
	set, err := f.mergeTasks()
	if err != nil {
		return err
	}
	f.allow(f.step + 1)
	a := f.layout.newAttempt(f.state)
	a.Context, a.frame, a.node, a.index, a.step, a.try = f.ctx, f, as, noTask, f.step, 1
	if goingTo != nil {
		a.more().diverted = true
		if err := a.goTo(goingTo); err != nil {
			return err
		}
	} else if f.journal != nil && f.amending {
		f.keepTasks(a)
	}
	if p := f.run.probe; p != nil && p.Input != nil && f.caller == nil {
		fn = func(context.Context, state) error { return a.replay(&checkpoint.Outcome{Writes: p.Input}) }
	}
	if err := a.end(a.execute(fn)); err != nil {
		return err
	}
	if err := f.mergeInput(a); err != nil {
		return err
	}
	if f.journal != nil {
		set = f.reducedBy(a, set)
	}
	return f.advance(source, a, set)
}

func (f *frame) mergeInput(a *attempt) (err error) {
	defer catch(&err)
	return f.layout.merge(f.state, a.draft)
}

func noInput(context.Context, state) error { return nil }

// advance plans the next step, once the state holds the writes of the finished
// tasks and of input, and records the checkpoint.
func (f *frame) advance(source checkpoint.Source, input *attempt, set []int) error {
	by, after := input, false
	if input == nil {
		by = f.tasks[0].done
		for i := range f.tasks {
			if by != nil && f.tasks[i].node != by.node {
				by = nil
			}
			after = after || f.settings.breakpoints != nil && f.settings.breakpoints[f.tasks[i].node].after
		}
	}
	if f.journal != nil {
		f.fixed = by != nil && !f.plansAlone(by)
	}
	if err := f.plan(input); err != nil {
		return err
	}
	f.step++
	f.pause = after && len(f.tasks) > 0
	if f.settings.breakpoints != nil && source != checkpoint.FromUpdate && f.step < f.lastStep {
		f.pause = f.pause || slices.ContainsFunc(f.tasks, func(t task) bool { return f.settings.breakpoints[t.node].before })
	}
	var held *ending
	if f.journal != nil {
		held = f.takeHeld()
		if err := f.checkpoint(source, by, input, set, held); err != nil {
			return err
		}
	}
	if f.run.stream == nil {
		return nil
	}
	if err := f.save(true); err != nil {
		return err
	}
	f.announce(held)
	f.announceStep(source)
	return nil
}

// plansAlone reports whether nothing but the edges and routes of a lead to the next step.
func (f *frame) plansAlone(a *attempt) bool {
	if a.extras != nil && (a.jumped || a.diverted) {
		return false
	}
	return !slices.ContainsFunc(f.tasks, func(t task) bool { return t.done != nil && t.done != a })
}

// checkpoint adds the frame's present standing to the log.
func (f *frame) checkpoint(source checkpoint.Source, by, input *attempt, set []int, held *ending) (err error) {
	r := new(checkpoint.Record)
	if held != nil && !held.stored {
		r = f.recordOf(held)
	}
	p := &checkpoint.Plan{Step: int(f.step), Source: source, Pause: f.pause, Due: f.names(f.scheduler.Due), Discard: f.discard, Amends: f.amending, Fixed: f.fixed}
	r.Plan, r.Schema, r.Request = p, f.schema, f.request
	if f.amending && !f.discard {
		p.Deadlines = f.deadlinesToCarry()
	}
	f.request, f.discard = "", false
	switch {
	case f.head != nil:
		r.At = f.head.ID
	case f.caller != nil:
		r.At, r.Task, p.Call = f.callAt, f.callTask, &checkpoint.Call{Name: f.callName, Graph: f.name, Shared: f.shared}
	default:
		p.Seed = f.run.identity().seed.String()
	}
	if by != nil {
		p.By = f.nodes[by.node].name
	}
	for i, arrived := range f.scheduler.Arrived {
		if join := f.wiring.Joins[i]; len(arrived) > 0 {
			p.Joins = append(p.Joins, checkpoint.Join{From: f.names(join.From), To: f.nodes[join.To].name, Arrived: f.names(arrived)})
		}
	}
	if input != nil {
		if input.extras != nil && input.diverted && !f.amending {
			if p.GoingTo = f.names(input.gotos); p.GoingTo == nil {
				p.GoingTo = []string{End}
			}
		}
		if p.Input, err = f.layout.recorded(input.draft); err != nil {
			return err
		}
	}
	for _, i := range set {
		if p.Set, err = f.layout.fields[i].encode(p.Set, f.layout.fields[i].in(f.state).dump, true); err != nil {
			return err
		}
	}
	if p.Tasks, err = f.encodeTasks(f.tasks); err != nil {
		return err
	}
	head, err := f.session.AddCheckpoint(r, f.dump, f.stale.Swap(false))
	if err != nil {
		return err
	}
	if f.head, f.spoiled = head, false; f.caller == nil {
		f.run.epoch.Store(head.Epoch)
	}
	return nil
}

func (f *frame) dump() ([]checkpoint.Op, error) {
	ops, err := f.layout.dump(f.state)
	return append(ops, f.unknown...), err
}
