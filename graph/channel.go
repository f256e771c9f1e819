package graph

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// A channel is a [Value], [Ephemeral], [Reduced] or [Collection] as the engine
// sees it. What one holds is never changed in place, so assigning a State
// copies it safely and in time that does not depend on its contents.
//
// In a blind draft a channel holds nothing yet. So each of its methods either calls
// [header.read] before it looks at its value, or only records a write for merge.
type channel interface {
	describe() description
	// merge makes the writes that other, a channel of the same type, has recorded.
	merge(other channel) error
	// forget drops the record of writes and keeps their effect.
	forget()
	// recorded appends the recorded writes to ops, and dump the operations that
	// build the whole value. Both leave Op.Channel for the caller.
	recorded(ops []checkpoint.Op) ([]checkpoint.Op, error)
	dump(ops []checkpoint.Op) ([]checkpoint.Op, error)
	// replay makes one or more writes that were stored, and accept one from outside.
	replay(ops ...checkpoint.Op) error
	accept(input jsontext.Value) error
}

// A description is what Compile learns from a channel's type.
type description struct {
	kind checkpoint.OpKind
	// plan goes in the header. input is that of a write, where it differs.
	plan, input *codec.Plan
	cast        caster
}

// schemas returns the JSON Schemas of what the channel holds and of what it takes as input.
func (d description) schemas() (value, input jsontext.Value) {
	switch value = d.plan.Schema(); d.kind {
	case checkpoint.OpPut:
		value = fmt.Appendf(nil, `{"type":"object","additionalProperties":%s}`, []byte(value))
	case checkpoint.OpAppend, checkpoint.OpUpsert:
		value = fmt.Appendf(nil, `{"type":"array","items":%s}`, []byte(value))
	default:
	}
	if d.input != nil {
		return value, d.input.Schema()
	}
	return value, value
}

// A header begins every channel. In a task's draft it is bound to the task and
// records how the channel was written; anywhere else writes just take effect.
type header struct {
	_    noCopy
	self *header // where it was bound, to tell a copy from the original
	task *attempt
	plan *codec.Plan // nil in a State that no graph made
	mark mark
}

// noCopy has go vet flag a copy of State.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// A mark says how a channel has been written.
type mark uint8

const (
	added    mark = 1 << iota // through its reducer
	replaced                  // as a whole, which only one task of a step may do
)

// write notes a write, and reports whether the channel may make it.
func (h *header) write(how mark) bool {
	a := h.task
	if a == nil {
		return true
	}
	if h.self != h || a.ended.Load() || a.shut.Load() > 0 || a.routing {
		h.refuse()
		return false
	}
	h.mark |= how
	return true
}

func (h *header) refuse() {
	switch a := h.task; {
	case a.ended.Load():
	case h.self != h:
		h.fail(errors.New("a write went to a copy of it, and would be lost; pass *State, not State"))
	case a.shut.Load() > 0:
		h.fail(errors.New("it was written while a graph.Once function, a graph.Parallel branch or a subgraph's input ran, " +
			"which a rerun would skip; there, write only to the state that you are given, or return the value"))
	default:
		h.fail(errors.New("a conditional edge cannot write"))
	}
}

func (h *header) blind() bool { return h.task != nil && h.task.blind }

// read comes before any look at what the channel holds.
func (h *header) read() {
	if h.task != nil && h.task.blind {
		h.endBlindness()
	}
}

func (h *header) endBlindness() {
	switch a := h.task; {
	case a.ended.Load():
	case h.self != h:
		h.fail(errors.New("an input read a copy of it; pass *State, not State"))
	default:
		a.see()
	}
}

// fail has a bad write fail its task. With no task to fail, it panics.
func (h *header) fail(err error) {
	if h.task == nil {
		panic(fmt.Errorf("graph: writing to a channel: %w", err))
	}
	h.task.fault(fmt.Errorf("channel %q: %w", h.task.frame.layout.nameOf(h.task.draft, h.self), err))
}

func planOf[T any](h *header) *codec.Plan {
	if h.plan != nil {
		return h.plan
	}
	return codec.For[T]()
}

// copyOut returns the copy of v that a reader gets.
func copyOut[T any](h *header, v T) T {
	p := planOf[T](h)
	if p.Flat() {
		return v
	}
	copied := codec.Clone(p, v)
	if h.watched() {
		h.task.watch(h, v, copied)
	}
	return copied
}

func (h *header) watched() bool {
	return h.task != nil && h.task.frame.run.probe != nil && h.task.frame.run.probe.Unwritten != nil
}

func appendOp(ops []checkpoint.Op, kind checkpoint.OpKind, key string, value any) ([]checkpoint.Op, error) {
	data, err := codec.Marshal(value)
	return append(ops, checkpoint.Op{Kind: kind, Key: key, Value: data}), err
}

func errOpKind(op checkpoint.Op) error {
	return fmt.Errorf("it was written by %q, which this kind of channel does not take", op.Kind)
}
