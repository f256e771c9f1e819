package machine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/fault"
)

// This file converts between the machine's values and the log's.

// Plan describes the checkpoint that [Machine.Advance] has just made of c, but for its writes.
func (m *Machine) Plan(c *Change) (p checkpoint.Plan, err error) {
	g := m.graph
	p = checkpoint.Plan{
		Step: int(m.Steps), Source: c.Source, Discard: c.Discards, Keep: c.Keep, Amends: c.Amends, Cancelled: c.Cancelled,
		Pause: m.paused, Fixed: m.fixed, Due: g.names(m.schedule.due), Joins: m.Joins(),
	}
	if m.by >= 0 {
		p.By = g.Nodes[m.by].Name
	}
	if t := &c.Input; t.Jumps != nil && t.Jumps.Diverted && !c.Amends {
		if p.GoingTo = g.names(t.Jumps.Gotos); p.GoingTo == nil {
			p.GoingTo = []string{checkpoint.End}
		}
	}
	p.Tasks, err = g.encodeTasks(m.Tasks)
	return p, err
}

// Joins lists the joins at which some sources have arrived.
func (m *Machine) Joins() (joins []checkpoint.Join) {
	for i, arrived := range m.schedule.arrived {
		if g, join := m.graph, m.graph.Joins[i]; len(arrived) > 0 {
			joins = append(joins, checkpoint.Join{From: g.names(join.From), To: g.Nodes[join.To].Name, Arrived: g.names(arrived)})
		}
	}
	return joins
}

// Load puts the machine where it stood just after it made c.
func (m *Machine) Load(c *checkpoint.Checkpoint) (err error) {
	m.Steps, m.Command = int32(c.Step), nil
	for i := range c.Ran {
		if result := c.Ran[i].Finished(); result != nil && c.Source == checkpoint.FromLoop && !c.Discard {
			m.Command = cmp.Or(m.Command, result.Parent)
		}
	}
	if m.Tasks, err = m.graph.decodeTasks(c.Tasks); err != nil {
		return err
	}
	// A finished thread must open even if a join that it left half done is gone.
	if m.schedule, err = m.graph.decodeSchedule(c); len(m.Tasks) == 0 {
		return nil
	}
	return err
}

// Restore gives a machine that stands at c the outcomes that the log has for its tasks,
// as live running would have. It decodes only those that the machine lacks.
func (m *Machine) Restore(c *checkpoint.Checkpoint, decodeWrites func([]checkpoint.Op) (any, error)) error {
	m.Resume()
	m.paused = c.Held
	for i := range c.Progress {
		switch result := c.Progress[i].Finished(); {
		case c.Progress[i].Waiting():
			m.Step(int32(i), Outcome{State: Waiting})
		case result != nil && m.Tasks[i].State != Done:
			jumps, err := m.graph.DecodeJumps(&result.Outcome)
			if err != nil {
				return err
			}
			writes, err := decodeWrites(result.Writes)
			if err != nil {
				return err
			}
			m.Step(int32(i), Outcome{State: Done, Jumps: jumps, Value: writes})
		}
	}
	return nil
}

// EncodeJumps returns an outcome as the log has it, but for its writes.
func (g *Graph) EncodeJumps(o Outcome) (stored checkpoint.Outcome, err error) {
	if o.Route != 0 {
		stored.Goto = []string{g.Nodes[o.Route-1].Name}
	}
	if j := o.Jumps; j != nil {
		stored.Goto = append(stored.Goto, g.names(j.Gotos)...)
		stored.Jumped, stored.Diverted, stored.Parent = j.Jumped, j.Diverted, j.Command
		stored.Sends, err = g.encodeTasks(j.Sends)
	}
	return stored, err
}

// DecodeJumps returns the jumps of a stored outcome, or nil if it has none.
func (g *Graph) DecodeJumps(o *checkpoint.Outcome) (j *Jumps, err error) {
	if len(o.Goto) == 0 && len(o.Sends) == 0 && !o.Jumped && !o.Diverted && o.Parent == nil {
		return nil, nil
	}
	j = &Jumps{Jumped: o.Jumped, Diverted: o.Diverted, Command: o.Parent}
	if j.Gotos, err = g.allStored(o.Goto); err == nil {
		j.Sends, err = g.decodeTasks(o.Sends)
	}
	return j, err
}

func (g *Graph) encodeTasks(tasks []Task) (stored []checkpoint.Task, err error) {
	stored = slices.Grow(stored, len(tasks))[:len(tasks)]
	for i := range tasks {
		n := &g.Nodes[tasks[i].Node]
		if stored[i].Node = n.Name; tasks[i].Arg == nil {
			continue
		}
		if stored[i].Arg, err = n.Arg.Encode(tasks[i].Arg); err != nil {
			return nil, fault.Permanent(fmt.Errorf("the argument for node %q: %w", n.Name, err))
		}
	}
	return stored, nil
}

func (g *Graph) decodeTasks(stored []checkpoint.Task) (_ []Task, err error) {
	tasks := make([]Task, len(stored))
	for i, t := range stored {
		if tasks[i].Node, err = g.Stored(t.Node); err != nil {
			return nil, err
		}
		if tasks[i].Node == g.Start {
			return nil, fault.Incompatible("it has a task for graph.Start")
		}
		if t.Arg == nil {
			continue
		}
		if tasks[i].Arg, err = g.Nodes[tasks[i].Node].Arg.Decode(t.Arg); err != nil {
			return nil, fault.Incompatible("the argument sent to node %q no longer decodes: %w", t.Node, err)
		}
	}
	return tasks, nil
}

func (g *Graph) decodeSchedule(c *checkpoint.Checkpoint) (s schedule, err error) {
	if s.due, err = g.storedSet(c.Due); err != nil {
		return s, err
	}
	for _, join := range c.Joins {
		from, err := g.storedSet(join.From)
		if err != nil {
			return s, err
		}
		to, err := g.Stored(join.To)
		if err != nil {
			return s, err
		}
		found := false
		for i, j := range g.Joins {
			if j.To != to || !slices.Equal(j.From, from) {
				continue
			}
			if found = true; s.arrived == nil {
				s.arrived = make([][]Node, len(g.Joins))
			}
			if s.arrived[i], err = g.storedSet(join.Arrived); err != nil {
				return s, err
			}
		}
		if !found {
			return s, fault.Incompatible("it is part of the way through the join of %q into %q, which is gone", join.From, join.To)
		}
	}
	return s, nil
}
