package machine

import (
	"crypto/sha256"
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

// DeriveID returns the UUID that belongs to a name within a space.
func DeriveID[Text string | []byte](space uuid.UUID, name Text) string {
	sum := sha256.Sum256(append(append(make([]byte, 0, 128), space[:]...), name...))
	id := uuid.UUID(sum[:16])
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // version 8 of RFC 9562
	return id.String()
}

// questionKey names a question by where it is asked, in a way that an update leaves alone.
func questionKey(path []string, node string, arg jsontext.Value, slot string) string {
	return DeriveID(uuid.Nil, strings.Join(append(slices.Clip(path), node, string(arg), slot), "\x00"))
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

// DeadlinesToCarry lists the deadlines at the log's head whose nodes are planned again.
func DeadlinesToCarry(l *checkpoint.Log, planned []checkpoint.Task) []checkpoint.Deadline {
	deadlines := slices.Clone(awaited(l.Head))
	for p := range l.Head.EachPending {
		if !p.Deadline.IsZero() && p.Since.IsZero() && p.Retry == 0 && (!p.Sleep || p.Signals != nil) {
			key := questionKey(p.Path, p.Node, l.Find(p.At).Tasks[p.Task].Arg, p.Slot)
			deadlines = append(deadlines, checkpoint.Deadline{Node: append(slices.Clip(p.Path), p.Node)[0], Key: key, Time: p.Deadline})
		}
	}
	nodes := map[string]bool{}
	for _, t := range planned {
		nodes[t.Node] = true
	}
	return slices.DeleteFunc(deadlines, func(d checkpoint.Deadline) bool { return !nodes[d.Node] })
}

// CarriedDeadline returns the deadline that a slot had before an update, if any. Of
// several that cannot be told apart it takes the latest, so that none is cut short.
func CarriedDeadline(head *checkpoint.Checkpoint, path []string, task checkpoint.Task, slot string) (deadline time.Time) {
	if len(carried(head)) == 0 {
		return deadline
	}
	key := questionKey(path, task.Node, task.Arg, slot)
	for _, d := range carried(head) {
		if d.Key == key && d.Time.After(deadline) {
			deadline = d.Time
		}
	}
	return deadline
}
