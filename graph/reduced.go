package graph

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// A Reducer combines a write with a channel's value. It is used at its zero
// value, and must be a pure function. It gets copies, so it may change them.
type Reducer[V, W any] interface {
	Reduce(value V, write W) (V, error)
}

// Reduced is a channel whose value V is made from writes W by the reducer R.
// Any number of tasks may write it in one step; their writes are reduced in
// task order. Each step that does so stores the whole value, so build large
// collections on [Collection] instead.
type Reduced[V, W any, R Reducer[V, W]] struct {
	header
	value  V
	writes []W
	first  [1]W // backs writes, so that one write allocates nothing
}

// Get returns a copy of the value.
func (c *Reduced[V, W, R]) Get() V {
	c.read()
	return copyOut(&c.header, c.value)
}

// Write hands a copy of w to the reducer.
func (c *Reduced[V, W, R]) Write(w W) {
	if !c.write(added) {
		return
	}
	if c.writes == nil {
		c.writes = c.first[:0]
	}
	c.writes = append(c.writes, w)
	last := &c.writes[len(c.writes)-1]
	err := codec.Settle(c.writePlan(), last)
	if err == nil && (!c.blind() || c.mark&replaced != 0) {
		err = c.reduce(*last)
	}
	if c.task == nil {
		c.writes = nil
	}
	if err != nil {
		c.fail(err)
	}
}

// Overwrite replaces the value, bypassing the reducer. It beats the other
// writes of its step; two in one step are an [ErrConflict].
func (c *Reduced[V, W, R]) Overwrite(v V) {
	if !c.write(replaced) {
		return
	}
	if err := c.set(v); err != nil {
		c.fail(err)
	}
}

// MarshalJSON encodes the value.
func (c *Reduced[V, W, R]) MarshalJSON() ([]byte, error) {
	c.read()
	return codec.Marshal(&c.value)
}

func (c *Reduced[V, W, R]) writePlan() *codec.Plan {
	if _, same := any((*W)(nil)).(*V); same {
		return planOf[V](&c.header)
	}
	return codec.For[W]()
}

func (c *Reduced[V, W, R]) reduce(w W) error {
	var r R
	value := c.value
	if p := planOf[V](&c.header); !p.Flat() {
		value = codec.Clone(p, value)
	}
	if p := c.writePlan(); !p.Flat() {
		w = codec.Clone(p, w)
	}
	v, err := r.Reduce(value, w)
	if err != nil {
		return err
	}
	return c.set(v)
}

func (c *Reduced[V, W, R]) set(v V) error {
	before := c.value
	c.value = v
	err := codec.Settle(planOf[V](&c.header), &c.value)
	if err != nil {
		c.value = before
	}
	return err
}

func (*Reduced[V, W, R]) describe() description {
	return description{checkpoint.OpReduce, codec.For[V](), codec.For[W](), casterOf[Reduced[V, W, R]]()}
}

func (c *Reduced[V, W, R]) merge(other channel) error {
	from := other.(*Reduced[V, W, R])
	if from.mark&replaced != 0 {
		if !c.write(replaced) {
			return nil
		}
		c.value = from.value
		return nil
	}
	return c.reduceAll(from.writes)
}

func (c *Reduced[V, W, R]) reduceAll(writes []W) error {
	if !c.write(added) {
		return nil
	}
	if c.task != nil {
		c.writes = append(c.writes, writes...)
	}
	for _, w := range writes {
		if err := c.reduce(w); err != nil {
			return fmt.Errorf("its reducer: %w", err)
		}
	}
	return nil
}

func (c *Reduced[V, W, R]) forget() { c.mark, c.writes = 0, nil }

func (c *Reduced[V, W, R]) recorded(ops []checkpoint.Op) (_ []checkpoint.Op, err error) {
	if c.mark&replaced != 0 {
		return c.dump(ops)
	}
	for i := 0; i < len(c.writes) && err == nil; i++ {
		ops, err = appendOp(ops, checkpoint.OpReduce, "", &c.writes[i])
	}
	return ops, err
}

func (c *Reduced[V, W, R]) dump(ops []checkpoint.Op) ([]checkpoint.Op, error) {
	return appendOp(ops, checkpoint.OpSet, "", &c.value)
}

func (c *Reduced[V, W, R]) replay(ops ...checkpoint.Op) (err error) {
	for i := 0; i < len(ops) && err == nil; i++ {
		err = c.replayOne(ops[i])
	}
	return err
}

func (c *Reduced[V, W, R]) replayOne(op checkpoint.Op) error {
	switch op.Kind {
	case checkpoint.OpSet:
		if !c.write(replaced) {
			return nil
		}
		c.value = *new(V)
		return codec.Unmarshal(op.Value, &c.value)
	case checkpoint.OpReduce:
		var w [1]W
		if err := codec.Unmarshal(op.Value, &w[0]); err != nil {
			return err
		}
		return c.reduceAll(w[:])
	default:
		return errOpKind(op)
	}
}

func (c *Reduced[V, W, R]) accept(input jsontext.Value) error {
	var w W
	err := codec.Unmarshal(input, &w)
	if err == nil {
		c.Write(w)
	}
	return err
}
