package graph

import (
	"iter"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// Value is a channel that holds the last value written to it. One task of a
// step may write it; two are an [ErrConflict].
type Value[T any] struct{ channel state.Value[T] }

// Get returns a copy of the value.
func (c *Value[T]) Get() T { return c.channel.Get() }

// Set writes a copy of v, in the form that storing and reloading it would give.
// A value that cannot be stored whole fails the task.
func (c *Value[T]) Set(v T) { c.channel.Set(v) }

// Update lets edit change the value, and writes the result.
func (c *Value[T]) Update(edit func(*T)) {
	v := c.Get()
	edit(&v)
	c.Set(v)
}

// MarshalJSON encodes the value.
func (c *Value[T]) MarshalJSON() ([]byte, error) { return c.channel.MarshalJSON() }

// Ephemeral is a [Value] that lasts one step: what is written in one step can
// be read in the next, and is then reset to zero.
type Ephemeral[T any] struct {
	_ state.Ephemeral
	Value[T]
}

// A Reducer combines a write with a channel's value. It is used at its zero
// value, and must be a pure function. It gets copies, so it may change them.
type Reducer[V, W any] interface {
	Reduce(value V, write W) (V, error)
}

// Reduced is a channel whose value V is made from writes W by the reducer R.
// Any number of tasks may write it in one step; their writes are reduced in
// task order. Each step that does so stores the whole value, so build large
// collections on [Collection] instead.
type Reduced[V, W any, R Reducer[V, W]] struct{ channel state.Reduced[V, W, R] }

// Get returns a copy of the value.
func (c *Reduced[V, W, R]) Get() V { return c.channel.Get() }

// Write hands a copy of w to the reducer.
func (c *Reduced[V, W, R]) Write(w W) { c.channel.Write(w) }

// Overwrite replaces the value, bypassing the reducer. It beats the other
// writes of its step; two in one step are an [ErrConflict].
func (c *Reduced[V, W, R]) Overwrite(v V) { c.channel.Overwrite(v) }

// MarshalJSON encodes the value.
func (c *Reduced[V, W, R]) MarshalJSON() ([]byte, error) { return c.channel.MarshalJSON() }

// Items is an immutable container of T, of type C, that is empty at its zero value.
type Items[T, C any] interface {
	// Kind is the operation that adds an item: [checkpoint.OpAppend] for a list,
	// [checkpoint.OpPut] for an object, or [checkpoint.OpUpsert] for a list with keys.
	Kind() checkpoint.OpKind
	// KeyOf returns the key of an item in a list with keys.
	KeyOf(item T) string
	// With returns the container with the edits made in order, and leaves the receiver as it is.
	// The edits never change, so the container may keep them.
	With(edits []Edit[T]) (C, error)
	// All yields the keys and items in order.
	All() iter.Seq2[string, T]
}

// An Edit adds, replaces or removes one item of a [Collection]. Its fields are
// Key string, Item T and Remove bool.
type Edit[T any] = state.Edit[T]

// Collection is what package reducers builds its lists, maps and sets on: a
// channel that is written, merged and stored one edit at a time, so that a step
// costs what it changed. Wrap it, as the only and unexported field of a struct,
// so that readers get nothing but copies.
type Collection[T any, C Items[T, C]] struct{ channel state.Collection[T, C] }

// Items returns the container. Its items are shared: hand out only what
// [Collection.Copy] and [Collection.CopyAll] make of them.
func (c *Collection[T, C]) Items() C { return c.channel.Items() }

// Copy returns a copy of an item for a reader.
func (c *Collection[T, C]) Copy(item T) T { return codec.Clone(c.channel.Plan(), item) }

// CopyAll replaces each of items by a copy for a reader, and returns them.
func (c *Collection[T, C]) CopyAll(items []T) []T {
	codec.CloneAll(c.channel.Plan(), items)
	return items
}

// Write makes an edit, with a copy of its item. In a list with keys, an item's
// key comes from [Items.KeyOf]. If that is empty, a method SetKey(string) of *T is
// given a [NewID]; without one the write is refused.
func (c *Collection[T, C]) Write(edit Edit[T]) { c.channel.Write(edit) }

// Clear empties the collection, which makes the task's writes an overwrite. That
// beats the other writes of its step; two in one step are an [ErrConflict].
func (c *Collection[T, C]) Clear() { c.channel.Clear() }

// MarshalJSON encodes the items as an array or an object.
func (c *Collection[T, C]) MarshalJSON() ([]byte, error) { return c.channel.MarshalJSON() }
