package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// A stored is the state at a checkpoint, decoded.
type stored struct {
	state state
	// unknown holds the channels that the state does not have.
	unknown []checkpoint.Op
	// stale means that the log holds the state in an older form.
	stale bool
}

// decode builds the state at c.
func (p *program) decode(c *checkpoint.Checkpoint) (s stored, err error) {
	defer catch(&err)
	if err := p.checkSchema(c.Schema); err != nil {
		return s, err
	}
	channels, err := c.Ops()
	if err != nil {
		return s, err
	}
	s = stored{state: p.layout.clone(p.layout.empty), stale: c.Schema != p.schema}
	for _, was := range slices.Sorted(maps.Keys(channels)) {
		name, ops := p.currentName(p.renamedChannels, was), channels[was]
		i, known := p.layout.byName[name]
		if _, superseded := channels[name]; !known || name != was && superseded {
			s.unknown = append(s.unknown, ops...)
			continue
		}
		s.stale = s.stale || name != was
		channel := p.layout.fields[i].in(s.state)
		if !p.migrates(name, c.Schema) && channel.replay(ops...) == nil {
			continue
		}
		// The channel is of another kind or type now, or needs converting. Its
		// value as a whole may still fit.
		s.stale = true
		value, err := checkpoint.Value(ops)
		if err == nil {
			value, err = p.migrate(name, c.Schema, value)
		}
		if err == nil {
			err = channel.replay(checkpoint.Op{Kind: checkpoint.OpSet, Value: value})
		}
		if err != nil {
			return s, incompatible("channel %q no longer decodes; see graph.Migrate: %w", name, err)
		}
	}
	return s, nil
}

func (p *program) checkSchema(version int) error {
	if version > p.schema {
		return incompatible("its state is at version %d, and this graph knows only up to %d", version, p.schema)
	}
	return nil
}

// replayWrite makes a stored write to a draft. One to a channel that is gone
// stays in the log only.
func (f *frame) replayWrite(draft state, op checkpoint.Op) (err error) {
	if err := f.checkSchema(op.Schema); err != nil {
		return err
	}
	name := f.currentName(f.renamedChannels, op.Channel)
	i, known := f.layout.byName[name]
	migrates := f.migrates(name, op.Schema)
	if f.journal != nil && (!known || migrates || name != op.Channel) {
		f.stale.Store(true)
	}
	switch {
	case !known:
	case migrates && op.Value != nil:
		err = f.replayMigrated(f.layout.fields[i].in(draft), name, op)
	default:
		err = f.layout.fields[i].in(draft).replay(op)
	}
	if err != nil {
		return incompatible("a finished task's write to channel %q no longer applies: %w", name, err)
	}
	return nil
}

// replayMigrated converts a write as if it were the channel's whole value.
func (p *program) replayMigrated(c channel, name string, op checkpoint.Op) error {
	value, err := checkpoint.Value([]checkpoint.Op{op})
	if err == nil {
		value, err = p.migrate(name, op.Schema, value)
	}
	if err != nil {
		return err
	} else if op.Kind != checkpoint.OpSet {
		return c.accept(value)
	}
	return c.replay(checkpoint.Op{Kind: checkpoint.OpSet, Value: value})
}

// adopt puts a decoded state in the frame.
func (f *frame) adopt(s stored) {
	f.state, f.unknown = s.state, s.unknown
	f.stale.Store(s.stale)
}

// A suspended is the state of a subgraph that has stopped. It stays with its
// checkpoint, so that resuming costs the same after any number of steps.
type suspended struct {
	stored
	program *program
	shared  bool
}

func (f *frame) suspend() {
	f.layout.bind(f.state, nil)
	f.head.Decoded = suspended{stored{f.state, f.unknown, f.stale.Load()}, f.program, f.shared}
}

// restore gives a subgraph's frame the state at head. If that is a draft, it is
// the one of shared.
func (f *frame) restore(head *checkpoint.Checkpoint, shared *attempt) (err error) {
	s, _ := head.Decoded.(suspended)
	switch head.Decoded = nil; {
	case s.program == f.program && s.shared == f.shared:
		if f.shared {
			f.layout.bind(s.state, shared)
			shared.draft = s.state
		}
	case f.shared:
		return f.resumeShared(head)
	default:
		s.stored, err = f.decode(head)
	}
	f.adopt(s.stored)
	return err
}

// resumeShared rebuilds the draft of a subgraph that shares its caller's state,
// by making its writes again.
func (f *frame) resumeShared(head *checkpoint.Checkpoint) (err error) {
	defer catch(&err)
	var steps []*checkpoint.Checkpoint
	for c := head; c.Parent != nil; c = c.Parent {
		steps = append(steps, c)
	}
	for _, c := range slices.Backward(steps) {
		for _, i := range f.layout.ephemeral {
			f.layout.expire(f.state, i)
		}
		for _, op := range c.Writes() {
			if err := f.replayWrite(f.state, op); err != nil {
				return err
			}
		}
	}
	return nil
}

// standAt gives the frame, which has the state at c, the tasks planned there
// with their progress. Nobody may be adding to c's log.
func (f *frame) standAt(c *checkpoint.Checkpoint) (err error) {
	defer catch(&err)
	f.head, f.step, f.pause = c, int32(c.Step), c.Held
	if f.tasks, err = f.decodeTasks(c.Tasks); err != nil {
		return err
	}
	// A finished thread must open even if a join that it left half done is gone.
	if f.scheduler, err = f.decodeSchedule(c); err != nil && len(f.tasks) > 0 {
		return err
	}
	for i := range c.Progress {
		t := &f.tasks[i]
		if c.Progress[i].Waiting() {
			t.aside = &aside{stop: Interrupted, waiting: true}
		} else if result := c.Progress[i].Finished(); result != nil {
			t.done = f.layout.newAttempt(f.state)
			t.done.frame, t.done.node, t.done.arg, t.done.index, t.done.step = f, t.node, t.arg, int32(i), f.step
			if err := t.done.replay(&result.Outcome); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *program) decodeSchedule(c *checkpoint.Checkpoint) (s schedule.State, err error) {
	if s.Due, err = p.storedNodes(c.Due); err != nil {
		return s, err
	}
	for _, join := range c.Joins {
		ends, err := p.storedNodes(join.From)
		if err != nil {
			return s, err
		}
		to, err := p.storedNode(join.To)
		if err != nil {
			return s, err
		}
		found := false
		for i, j := range p.wiring.Joins {
			if j.To != to || !slices.Equal(j.From, ends) {
				continue
			}
			if found = true; s.Arrived == nil {
				s.Arrived = make([][]schedule.Node, len(p.wiring.Joins))
			}
			if s.Arrived[i], err = p.storedNodes(join.Arrived); err != nil {
				return s, err
			}
		}
		if !found {
			return s, incompatible("it is part of the way through the join of %q into %q, which is gone", join.From, join.To)
		}
	}
	return s, nil
}

func (p *program) storedNodes(names []string) ([]schedule.Node, error) {
	var nodes []schedule.Node
	for _, name := range names {
		id, err := p.storedNode(name)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, id)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), nil
}

// inspect returns a frame that stands at c and will not run.
func (p *program) inspect(c *checkpoint.Checkpoint, s stored) (*frame, error) {
	f := new(frame)
	f.init(context.Background(), p, new(run), &p.settings, s.state)
	f.journal = new(journal)
	f.adopt(s)
	return f, f.standAt(c)
}
