package graph

import (
	"context"
	"sync"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// commitStep turns a complete step into a checkpoint.
func (d *driver) commitStep() error {
	if d.dropping >= dropAll {
		return d.commitDrop()
	}
	change := machine.Change{Source: checkpoint.FromLoop}
	reduced, err := d.mergeTasks(&change)
	if err != nil {
		return err
	}
	return d.advance(&change, reduced, nil)
}

// An input is a write from outside any step.
type input struct {
	change machine.Change
	as     machine.Node
	// jumps, if set, replace the edges and routes of the node that it writes as.
	jumps *machine.Jumps
	// origin places the first checkpoint of a subgraph.
	origin *checkpoint.Record
}

func noInput(context.Context, state.Ref) error { return nil }

// commitInput makes a checkpoint of the tasks that have finished and then of an input.
func (d *driver) commitInput(in *input, write exec.Func) (err error) {
	defer fault.Catch(&err)
	p := d.pos
	reduced, err := d.mergeTasks(&in.change)
	if err != nil {
		return err
	}
	d.limit(p.machine.Steps + 1)
	site := exec.Site{Node: in.as, Step: p.machine.Steps, Index: exec.NoTask}
	task := machine.Task{Node: in.as, Outcome: d.env.Input(d.ctx, p.state.State, site, write, in.jumps)}
	if task.Err() != nil {
		return task.Err()
	}
	draft := task.Value.(*state.Draft)
	if err := draft.MergeBack(p.state.State); err != nil {
		return err
	}
	if in.change.Input = task; d.run.writer != nil {
		reduced = draft.Reduced(reduced)
	}
	return d.advance(&in.change, reduced, in.origin)
}

// mergeTasks applies the finished tasks' writes to the state. It returns the
// channels whose new values the writes do not show.
func (d *driver) mergeTasks(change *machine.Change) (reduced []int, _ error) {
	p := d.pos
	p.uncommitted = true
	if (p.draft == nil || p.machine.Steps >= 0) && !change.Amends {
		reduced = d.program.layout.Expire(p.state.State)
	}
	for i := 0; d.run.writer != nil && i < len(p.machine.Tasks); i++ {
		if draft := p.writesOf(i); draft != nil {
			reduced = draft.Reduced(reduced)
		}
	}
	return reduced, p.mergeInto(p.state.State)
}

// advance has the machine plan the next step, records the checkpoint and tells listeners.
func (d *driver) advance(change *machine.Change, reduced []int, origin *checkpoint.Record) error {
	p := d.pos
	if err := p.machine.Advance(change); err != nil {
		return err
	}
	last := d.takeLast()
	if d.run.writer != nil {
		if err := d.addCheckpoint(last, origin, change, reduced); err != nil {
			return err
		}
	}
	if p.uncommitted, p.children, p.kept = false, nil, nil; d.run.stream == nil {
		return nil
	}
	if err := d.save(true); err != nil {
		return err
	}
	d.announce(last)
	d.announceStep(change.Source)
	return nil
}

// A stepRecord is the record of a checkpoint. It is reused, since the log copies what it keeps.
type stepRecord struct {
	record checkpoint.Record
	plan   checkpoint.Plan
}

var stepRecords = sync.Pool{New: func() any { return new(stepRecord) }}

// addCheckpoint adds the position to the log, in one record with last or origin. Both may be nil.
func (d *driver) addCheckpoint(last *report, origin *checkpoint.Record, change *machine.Change, reduced []int) (err error) {
	p, layout, w := d.pos, d.program.layout, d.run.writer
	step := stepRecords.Get().(*stepRecord)
	defer func() {
		*step = stepRecord{}
		stepRecords.Put(step)
	}()
	r, plan := &step.record, &step.plan
	if last != nil && !last.stored {
		*r = last.record()
	} else if origin != nil {
		*r = *origin
	}
	if *plan, err = p.machine.Plan(change); err != nil {
		return err
	}
	switch {
	case p.at != nil:
		r.At = p.at.ID
	case r.Plan != nil:
		plan.Call = r.Plan.Call
	default:
		plan.Seed = d.run.exec.Identity().Seed.String()
	}
	r.Plan, r.Schema = plan, d.program.exec.Decoder.Version
	if change.Amends && !change.Discards {
		plan.Deadlines = machine.DeadlinesToCarry(w.Head.Log, plan.Tasks)
	}
	if draft, ok := change.Input.Value.(*state.Draft); ok {
		if plan.Input, err = draft.Writes(); err != nil {
			return err
		}
	}
	if plan.Set, err = layout.Values(p.state.State, reduced); err != nil {
		return err
	}
	at, err := w.AddCheckpoint(r, p, p.state.Outdated)
	if err != nil {
		return err
	}
	if p.at, p.loaded, p.state.Outdated = at, true, false; d.env.Caller == nil {
		d.run.exec.Epoch.Store(at.Epoch)
	}
	return nil
}
