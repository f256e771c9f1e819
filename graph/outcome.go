package graph

import (
	"fmt"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// outcome encodes what a finished attempt wrote and where it chose to go.
func (a *attempt) outcome() (checkpoint.Outcome, error) {
	o, err := a.jumps()
	if err == nil {
		o.Writes, err = a.frame.layout.recorded(a.draft)
	}
	for i := range o.Writes {
		o.Writes[i].Schema = a.frame.schema
	}
	return o, err
}

// jumps is outcome without the writes.
func (a *attempt) jumps() (o checkpoint.Outcome, err error) {
	if a.routed {
		o.Goto = []string{a.frame.nodes[a.route].name}
	}
	if a.extras != nil {
		o.Goto = append(o.Goto, a.frame.names(a.gotos)...)
		o.Jumped, o.Diverted, o.Parent = a.jumped, a.diverted, a.command
		o.Sends, err = a.frame.encodeTasks(a.sends)
	}
	return o, err
}

// replay makes a stored outcome the attempt's own. Nobody else is using it.
func (a *attempt) replay(o *checkpoint.Outcome) error {
	f := a.frame
	for _, op := range o.Writes {
		if err := f.replayWrite(a.draft, op); err != nil {
			return err
		}
	}
	if len(o.Goto) == 0 && len(o.Sends) == 0 && !o.Jumped && !o.Diverted && o.Parent == nil {
		return nil
	}
	x := a.more()
	for _, name := range o.Goto {
		id, err := f.storedNode(name)
		if err != nil {
			return err
		}
		x.gotos = append(x.gotos, id)
	}
	sends, err := f.decodeTasks(o.Sends)
	if err != nil {
		return err
	}
	x.sends, x.jumped, x.diverted = append(x.sends, sends...), x.jumped || o.Jumped, x.diverted || o.Diverted
	if o.Parent != nil {
		return a.setCommand(o.Parent)
	}
	return nil
}

func (p *program) encodeTasks(tasks []task) ([]checkpoint.Task, error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	stored := make([]checkpoint.Task, len(tasks))
	for i := range tasks {
		t := &tasks[i]
		if stored[i].Node = p.nodes[t.node].name; t.arg == nil {
			continue
		}
		var err error
		if stored[i].Arg, err = codec.Encode(t.arg); err != nil {
			return nil, Permanent(fmt.Errorf("the argument for node %q: %w", stored[i].Node, err))
		}
	}
	return stored, nil
}

func (p *program) decodeTasks(stored []checkpoint.Task) ([]task, error) {
	tasks := make([]task, len(stored))
	for i, t := range stored {
		id, err := p.storedNode(t.Node)
		if err != nil {
			return nil, err
		}
		if tasks[i].node = id; t.Arg == nil {
			continue
		}
		if tasks[i].arg, err = p.nodes[id].arg.decode(t.Arg); err != nil {
			return nil, incompatible("the argument sent to node %q no longer decodes: %w", t.Node, err)
		}
	}
	return tasks, nil
}

// storedNode finds a node by a name that it has, or once had.
func (p *program) storedNode(name string) (schedule.Node, error) {
	if id, ok := p.byName[p.currentName(p.renamedNodes, name)]; ok {
		return id, nil
	}
	return 0, incompatible("it needs node %q, which is gone; see graph.RenameNode", name)
}

func incompatible(format string, args ...any) error {
	return Permanent(fmt.Errorf("%w: %w", ErrIncompatible, fmt.Errorf(format, args...)))
}
