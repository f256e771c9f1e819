package state

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// A channel is a [Value], a [Reduced] or a [Collection].
// What one holds is never changed in place, so assigning a State
// copies it safely and in time that does not depend on its contents.
type channel interface {
	describe() description
	// merge makes the writes that other, a channel of the same type, has recorded.
	// fromHere means that it started from this one's present value.
	merge(other channel, fromHere bool) error
	// forget drops the record of writes and keeps their effect.
	forget()
	// recorded appends the recorded writes to ops, and dump the operations that
	// build the whole value. Both leave Op.Channel for the caller.
	recorded(ops []checkpoint.Op) ([]checkpoint.Op, error)
	dump(ops []checkpoint.Op) ([]checkpoint.Op, error)
	// dumpSize estimates the bytes that dump gives, without encoding anything.
	dumpSize() int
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

// A header begins every channel. In a draft it records how the channel was
// written; anywhere else writes just take effect.
type header struct {
	_     noCopy
	draft *Draft
	plan  *codec.Plan // nil in a State that no graph made
	// offset is where in the draft's State it was bound, to tell a copy from the original.
	offset uint32
	mark   mark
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
	hasFirst                  // a [Reduced] has recorded its first write
)

// write notes a write, and reports whether the channel may make it.
func (h *header) write(how mark) bool {
	d := h.draft
	if d == nil {
		return true
	}
	if h.original() != h || d.guard.Load() != 0 || d.ReadOnly {
		h.refuse()
		return false
	}
	h.mark |= how
	return true
}

func (h *header) refuse() {
	switch d := h.draft; {
	case d.Closed():
	case h.original() != h:
		h.fail(errors.New("a write went to a copy of it, and would be lost; pass *State, not State"))
	case d.guard.Load() != 0:
		h.fail(errors.New("it was written while a graph.Once function, a graph.Parallel branch or a subgraph's input ran, " +
			"which a rerun would skip; there, write only to the state that you are given, or return the value"))
	default:
		h.fail(errors.New("a conditional edge cannot write"))
	}
}

// fail reports a bad write, if err is set, to the draft's owner. With no owner, it panics.
func (h *header) fail(err error) {
	switch d := h.draft; {
	case err == nil:
	case d == nil || d.Owner == nil:
		panic(fmt.Errorf("graph: writing to a channel: %w", err))
	default:
		d.Owner.Fail(fmt.Errorf("channel %q: %w", d.layout.nameAt(h.offset), err))
	}
}

func planOf[T any](h *header) *codec.Plan {
	if h.plan != nil {
		return h.plan
	}
	return codec.For[T]()
}

func appendOp(ops []checkpoint.Op, kind checkpoint.OpKind, key string, value any) ([]checkpoint.Op, error) {
	data, err := codec.Marshal(value)
	return append(ops, checkpoint.Op{Kind: kind, Key: key, Value: data}), err
}

func errOpKind(op checkpoint.Op) error {
	return fmt.Errorf("it was written by %q, which this kind of channel does not take", op.Kind)
}
