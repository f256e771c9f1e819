package state

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// Items is graph.Items.
type Items[T, C any] interface {
	Kind() checkpoint.OpKind
	KeyOf(item T) string
	With(edits []Edit[T]) (C, error)
	All() iter.Seq2[string, T]
}

// An Edit adds, replaces or removes one item of a [Collection].
type Edit[T any] struct {
	Key    string
	Item   T
	Remove bool
}

// Collection implements graph.Collection.
type Collection[T any, C Items[T, C]] struct {
	header
	items   C
	edits   []Edit[T]
	applied int // how many of edits are in items; the rest wait for a reader
}

// Items returns the container, whose items are shared.
func (c *Collection[T, C]) Items() C {
	if c.applied < len(c.edits) {
		pending := c.edits[c.applied:]
		c.applied = len(c.edits)
		c.fail(c.apply(pending))
	}
	return c.items
}

// Plan says how to copy an item.
func (c *Collection[T, C]) Plan() *codec.Plan { return planOf[T](&c.header) }

// Write makes an edit, with a copy of its item.
func (c *Collection[T, C]) Write(edit Edit[T]) {
	if !c.write(added) {
		return
	}
	c.edits = append(c.edits, edit)
	last := c.edits[len(c.edits)-1:]
	err := c.prepare(&last[0])
	if c.draft == nil {
		if c.edits = nil; err == nil {
			err = c.apply(last)
		}
	} else if err != nil {
		c.edits = c.edits[:len(c.edits)-1]
	}
	c.fail(err)
}

// Clear empties the collection.
func (c *Collection[T, C]) Clear() {
	if c.write(replaced) {
		c.items, c.edits, c.applied = *new(C), nil, 0
	}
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

func (c *Collection[T, C]) prepare(e *Edit[T]) error {
	if !e.Remove {
		if err := codec.Normalize(planOf[T](&c.header), &e.Item); err != nil {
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
	return codec.Normalize(keyPlan, &e.Key)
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
	if c.draft == nil || c.draft.Owner == nil {
		item.SetKey(uuid.NewString())
	} else {
		item.SetKey(c.draft.Owner.NewID())
	}
	e.Key = c.items.KeyOf(e.Item)
	return nil
}

func (c *Collection[T, C]) apply(edits []Edit[T]) error {
	items, err := c.items.With(edits)
	if err == nil {
		c.items = items
	}
	return err
}

// extend makes edits whose items are already checked and shared.
func (c *Collection[T, C]) extend(edits ...Edit[T]) error {
	if !c.write(added) {
		return nil
	}
	if c.draft != nil && c.draft.Owner != nil { // as in Write, they wait for a reader
		c.record(edits)
		return nil
	}
	if c.Items(); c.draft != nil {
		c.record(edits)
		c.applied = len(c.edits)
	}
	return c.apply(edits)
}

func (c *Collection[T, C]) record(edits []Edit[T]) {
	if len(c.edits) == 0 {
		c.edits = slices.Clip(edits)
	} else {
		c.edits = append(c.edits, edits...)
	}
}

func (c *Collection[T, C]) describe() description {
	d := description{kind: c.items.Kind(), plan: codec.For[T](), cast: casterOf[Collection[T, C]]()}
	if _, bytes := any([]T(nil)).([]byte); bytes && d.kind != checkpoint.OpPut {
		d.plan = &codec.Plan{Err: errors.New("JSON has no list of single bytes; use a Value of []byte")}
	}
	return d
}

// merge leaves the items of other alone, since a reader that has outlived its node may be changing them.
func (c *Collection[T, C]) merge(other channel, _ bool) error {
	from := other.(*Collection[T, C])
	if from.mark&replaced != 0 {
		c.Clear()
	}
	return c.extend(from.edits...)
}

func (c *Collection[T, C]) mergeTogether(others []channel) error {
	edits := make([]Edit[T], 0, len(others))
	for _, other := range others {
		edits = append(edits, other.(*Collection[T, C]).edits...)
	}
	return c.extend(edits...)
}

func (c *Collection[T, C]) forget() {
	c.Items()
	c.mark, c.edits, c.applied = 0, nil, 0
}
