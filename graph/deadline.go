package graph

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
)

// An amending update withdraws the open questions, and their tasks ask them again.
// This file carries their deadlines across, so that an update neither extends one nor
// leaves the thread waiting for ever.

// questionKey names a question by where it is asked, in a way that an update leaves alone.
func questionKey(path []string, node string, arg jsontext.Value, slot string) string {
	return derive(uuid.Nil, strings.Join(append(slices.Clip(path), node, string(arg), slot), "\x00"))
}

// carried returns the deadlines that an update handed to c's step. A rewind drops them.
func carried(c *checkpoint.Checkpoint) []checkpoint.Deadline {
	if c.Epoch != c.ID {
		return nil
	}
	return c.Deadlines
}

// awaited returns those of carried that no task has yet taken up.
func awaited(c *checkpoint.Checkpoint) []checkpoint.Deadline {
	if c.Progress != nil {
		return nil
	}
	return carried(c)
}

// deadlinesToCarry lists the head's deadlines for the nodes that are planned again.
func (f *frame) deadlinesToCarry() []checkpoint.Deadline {
	deadlines := slices.Clone(awaited(f.head))
	for _, p := range f.head.Pending() {
		if !p.Deadline.IsZero() && !p.Sleep {
			arg := f.session.Log().Find(p.At).Tasks[p.Task].Arg
			top := append(slices.Clip(p.Path), p.Node)[0]
			deadlines = append(deadlines, checkpoint.Deadline{Node: top, Key: questionKey(p.Path, p.Node, arg, p.Slot), Time: p.Deadline})
		}
	}
	planned := map[string]bool{}
	for _, t := range f.tasks {
		planned[f.nodes[t.node].name] = true
	}
	return slices.DeleteFunc(deadlines, func(d checkpoint.Deadline) bool { return !planned[d.Node] })
}

// carriedDeadline returns the deadline that a slot had before an update, if any. Of
// several that cannot be told apart it takes the latest, so that none is cut short.
func (a *attempt) carriedDeadline(slot string) (deadline time.Time) {
	f, top := a.frame, a.frame
	for top.caller != nil {
		top = top.caller.frame
	}
	deadlines := carried(top.head)
	if len(deadlines) == 0 {
		return deadline
	}
	key := questionKey(f.path, f.nodes[a.node].name, f.head.Tasks[a.index].Arg, slot)
	for _, d := range deadlines {
		if d.Key == key && d.Time.After(deadline) {
			deadline = d.Time
		}
	}
	return deadline
}
