package graph

import (
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// Value is a channel that holds the last value written to it. One task of a
// step may write it; two are an [ErrConflict].
type Value[T any] struct {
	header
	value T
}

// Get returns a copy of the value.
func (c *Value[T]) Get() T {
	c.read()
	return copyOut(&c.header, c.value)
}

// Set writes a copy of v, in the form that storing and reloading it would give.
// A value that cannot be stored whole fails the task.
func (c *Value[T]) Set(v T) {
	if !c.write(replaced) {
		return
	}
	c.value = v
	if err := codec.Settle(planOf[T](&c.header), &c.value); err != nil {
		c.value = *new(T)
		c.fail(err)
	}
}

// Update lets edit change the value, and writes the result.
func (c *Value[T]) Update(edit func(*T)) {
	v := c.Get()
	edit(&v)
	c.Set(v)
}

// MarshalJSON encodes the value.
func (c *Value[T]) MarshalJSON() ([]byte, error) {
	c.read()
	return codec.Marshal(&c.value)
}

func (*Value[T]) describe() description {
	return description{kind: checkpoint.OpSet, plan: codec.For[T](), cast: casterOf[Value[T]]()}
}

func (c *Value[T]) merge(other channel) error {
	if !c.write(replaced) {
		return nil
	}
	c.value = other.(*Value[T]).value
	return nil
}

func (c *Value[T]) forget() { c.mark = 0 }

func (c *Value[T]) recorded(ops []checkpoint.Op) ([]checkpoint.Op, error) { return c.dump(ops) }

func (c *Value[T]) dump(ops []checkpoint.Op) ([]checkpoint.Op, error) {
	return appendOp(ops, checkpoint.OpSet, "", &c.value)
}

func (c *Value[T]) replay(ops ...checkpoint.Op) error {
	for _, op := range ops {
		if op.Kind != checkpoint.OpSet {
			return errOpKind(op)
		}
	}
	if !c.write(replaced) {
		return nil
	}
	c.value = *new(T)
	return codec.Unmarshal(ops[len(ops)-1].Value, &c.value)
}

func (c *Value[T]) accept(input jsontext.Value) error {
	var v T
	err := codec.Unmarshal(input, &v)
	if err == nil {
		c.Set(v)
	}
	return err
}

// expire empties the channel and reports whether that changed it.
func (c *Value[T]) expire() bool {
	held := !reflect.ValueOf(&c.value).Elem().IsZero()
	c.value, c.mark = *new(T), 0
	return held
}

// Ephemeral is a [Value] that lasts one step: what is written in one step can
// be read in the next, and is then reset to zero.
type Ephemeral[T any] struct {
	Value[T]
}

func (*Ephemeral[T]) lastsOneStep() {}
