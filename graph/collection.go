package graph

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// Items is an immutable container of T, of type C, that is empty at its zero value.
type Items[T, C any] interface {
	// Kind is the operation that adds an item: [checkpoint.OpAppend] for a list,
	// [checkpoint.OpPut] for an object, or [checkpoint.OpUpsert] for a list with keys.
	Kind() checkpoint.OpKind
	// KeyOf returns the key of an item in a list with keys.
	KeyOf(item T) string
	// With returns the container with the edits made in order, and leaves the receiver as it is.
	With(edits []Edit[T]) (C, error)
	// All yields the keys and items in order.
	All() iter.Seq2[string, T]
}

// An Edit adds, replaces or removes one item of a [Collection].
type Edit[T any] struct {
	Key    string
	Item   T
	Remove bool

	nth int // which of its task's ids the item gets, if it came with none
}

// Collection is what package reducers builds its lists, maps and sets on: a
// channel that is written, merged and stored one edit at a time, so that a step
// costs what it changed. Wrap it, as the only and unexported field of a struct,
// so that readers get nothing but copies.
type Collection[T any, C Items[T, C]] struct {
	header
	items   C
	edits   []Edit[T]
	applied int // how many of edits are in items; the rest wait for a reader
}

// Items returns the container. Its items are shared: hand out only what
// [Collection.Copy] and [Collection.CopyAll] make of them.
func (c *Collection[T, C]) Items() C {
	if c.read(); c.applied < len(c.edits) {
		pending := c.edits[c.applied:]
		c.applied = len(c.edits)
		if err := c.apply(pending); err != nil {
			c.fail(err)
		}
	}
	return c.items
}

// Copy returns a copy of an item for a reader.
func (c *Collection[T, C]) Copy(item T) T { return copyOut(&c.header, item) }

// CopyAll replaces each of items by a copy for a reader, and returns them.
func (c *Collection[T, C]) CopyAll(items []T) []T {
	if c.watched() {
		c.task.watch(&c.header, slices.Clone(items), items)
	}
	codec.CloneAll(planOf[T](&c.header), items)
	return items
}

// Write makes an edit, with a copy of its item. In a list with keys, an item's
// key comes from [Items.KeyOf]. If that is empty, a method SetKey(string) of *T is
// given a [NewID]; without one the write is refused.
func (c *Collection[T, C]) Write(edit Edit[T]) {
	if !c.write(added) {
		return
	}
	c.edits = append(c.edits, edit)
	last := c.edits[len(c.edits)-1:]
	err := c.settle(&last[0])
	if c.task == nil {
		if c.edits = nil; err == nil {
			err = c.apply(last)
		}
	} else if err != nil {
		c.edits = c.edits[:len(c.edits)-1]
	}
	if err != nil {
		c.fail(err)
	}
}

// Clear empties the collection, which makes the task's writes an overwrite. That
// beats the other writes of its step; two in one step are an [ErrConflict].
func (c *Collection[T, C]) Clear() {
	if !c.write(replaced) {
		return
	}
	c.items, c.edits, c.applied = *new(C), nil, 0
}

// MarshalJSON encodes the items as an array or an object.
func (c *Collection[T, C]) MarshalJSON() ([]byte, error) {
	if c.items.Kind() == checkpoint.OpPut {
		return codec.Marshal(maps.Collect(c.Items().All()))
	}
	items := []T{}
	for _, item := range c.Items().All() {
		items = append(items, item)
	}
	return codec.Marshal(items)
}

var keyPlan = codec.For[string]()

func (c *Collection[T, C]) settle(e *Edit[T]) error {
	if !e.Remove {
		if err := codec.Settle(planOf[T](&c.header), &e.Item); err != nil {
			return err
		}
		if c.items.Kind() == checkpoint.OpUpsert {
			if err := c.identify(e); err != nil {
				return err
			}
		}
	}
	if e.Key == "" {
		return nil
	}
	return codec.Settle(keyPlan, &e.Key)
}

// identify finds an item's key. Items with none would silently replace each other.
func (c *Collection[T, C]) identify(e *Edit[T]) error {
	if e.Key = c.items.KeyOf(e.Item); e.Key != "" || reflect.TypeFor[T]().Kind() == reflect.String {
		return nil
	}
	item, ok := any(&e.Item).(interface{ SetKey(string) })
	if !ok {
		return fmt.Errorf("a %T has an empty id; give it one, or give its type a SetKey method", e.Item)
	}
	if e.nth == 0 {
		e.nth = c.task.countID()
	}
	if !c.blind() { // or else it is left to merge
		item.SetKey(c.task.nthID(e.nth))
		e.Key = c.items.KeyOf(e.Item)
	}
	return nil
}

func (c *Collection[T, C]) apply(edits []Edit[T]) error {
	items, err := c.items.With(edits)
	if err == nil {
		c.items = items
	}
	return err
}

// extend makes edits whose items are already settled and shared.
func (c *Collection[T, C]) extend(edits ...Edit[T]) error {
	if !c.write(added) {
		return nil
	}
	if c.blind() {
		c.edits = append(c.edits, edits...)
		return nil
	}
	if c.Items(); c.task != nil {
		c.edits = append(c.edits, edits...)
		c.applied = len(c.edits)
	}
	return c.apply(edits)
}

func (c *Collection[T, C]) describe() description {
	d := description{kind: c.items.Kind(), plan: codec.For[T](), cast: casterOf[Collection[T, C]]()}
	if _, bytes := any([]T(nil)).([]byte); bytes && d.kind != checkpoint.OpPut {
		d.plan = &codec.Plan{Err: errors.New("JSON has no list of single bytes; use a Value of []byte")}
	}
	return d
}

func (c *Collection[T, C]) merge(other channel) error {
	from := other.(*Collection[T, C])
	if from.mark&replaced != 0 {
		c.Clear()
	}
	if !from.blind() || c.items.Kind() != checkpoint.OpUpsert {
		return c.extend(from.edits...)
	}
	edits := slices.Clone(from.edits)
	for i := range edits {
		if edits[i].nth != 0 {
			if err := c.settle(&edits[i]); err != nil {
				return err
			}
		}
	}
	return c.extend(edits...)
}

func (c *Collection[T, C]) forget() {
	c.Items()
	c.mark, c.edits, c.applied = 0, nil, 0
}
