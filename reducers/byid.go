package reducers

import (
	"iter"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers/internal/persistent"
)

// Keyed is an item that has an id. One whose id is empty is refused, unless its
// pointer type has a method SetKey(string), which is then given a [graph.NewID].
type Keyed interface {
	// Key returns the id. It is not named ID so that a field can be.
	Key() string
}

// ByID is a list in which an item replaces the one that has its id, in its place.
type ByID[T Keyed] struct {
	keyedList[T, ownKey[T]]
}

// Upsert replaces each item's namesake, or else adds the item at the end.
func (l *ByID[T]) Upsert(items ...T) { l.upsert(items) }

// Remove removes the items with these ids, where there are any.
func (l *ByID[T]) Remove(ids ...string) {
	for _, id := range ids {
		l.channel.Write(graph.Edit[T]{Key: id, Remove: true})
	}
}

// Lookup returns a copy of the item with this id, and whether there is one.
func (l *ByID[T]) Lookup(id string) (item T, ok bool) { return l.found(l.channel.Items().lookup(id)) }

// Last returns a copy of the last item, and whether there is one.
func (l *ByID[T]) Last() (item T, ok bool) {
	for item := range l.Backward() {
		return item, true
	}
	return item, false
}

// Backward yields a copy of each item, last first.
func (l *ByID[T]) Backward() iter.Seq[T] { return l.copies(l.channel.Items().order.Backward()) }

type ownKey[T Keyed] struct{}

func (ownKey[T]) of(item T) string { return item.Key() }

// Set holds each value written to it once, in the order that they were first added.
type Set[T Key] struct {
	keyedList[T, itself[T]]
}

// Add adds the values that are not yet there.
func (s *Set[T]) Add(values ...T) { s.upsert(values) }

// Remove removes values.
func (s *Set[T]) Remove(values ...T) {
	for _, v := range values {
		s.channel.Write(graph.Edit[T]{Key: formatKey(v), Remove: true})
	}
}

// Has reports whether the set holds v.
func (s *Set[T]) Has(v T) bool { return s.channel.Items().lookup(formatKey(v)) != nil }

type itself[T Key] struct{}

func (itself[T]) of(v T) string { return formatKey(v) }

// A keyer gives an item's key.
type keyer[T any] interface{ of(item T) string }

var (
	_ keyer[Keyed] = ownKey[Keyed]{}
	_ keyer[int]   = itself[int]{}
)

// keyedList is what ByID and Set have in common.
type keyedList[T any, K keyer[T]] struct {
	channel graph.Collection[T, keyedItems[T, K]]
}

func (l *keyedList[T, K]) upsert(items []T) {
	for _, item := range items {
		l.channel.Write(graph.Edit[T]{Item: item})
	}
}

// Overwrite replaces all the items.
func (l *keyedList[T, K]) Overwrite(items ...T) {
	l.channel.Clear()
	l.upsert(items)
}

// Len returns the number of items.
func (l *keyedList[T, K]) Len() int { return l.channel.Items().order.Len() }

// Get returns a copy of all the items, in order.
func (l *keyedList[T, K]) Get() []T {
	if l.Len() == 0 {
		return nil
	}
	items := make([]T, 0, l.Len())
	for _, item := range l.channel.Items().order.All() {
		items = append(items, *item)
	}
	return l.channel.CopyAll(items)
}

// All yields a copy of each item, in order.
func (l *keyedList[T, K]) All() iter.Seq[T] { return l.copies(l.channel.Items().order.All()) }

// MarshalJSON encodes the items as an array.
func (l *keyedList[T, K]) MarshalJSON() ([]byte, error) { return l.channel.MarshalJSON() }

func (l *keyedList[T, K]) found(shared *T) (item T, ok bool) {
	if shared == nil {
		return item, false
	}
	return l.channel.Copy(*shared), true
}

func (l *keyedList[T, K]) copies(items iter.Seq2[int, *T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, item := range items {
			if !yield(l.channel.Copy(*item)) {
				return
			}
		}
	}
}

// keyedItems numbers its items as they arrive, and finds them by key.
type keyedItems[T any, K keyer[T]] struct {
	order  persistent.Tree[int, *T]
	places persistent.Tree[string, int]
	added  int
}

func (keyedItems[T, K]) Kind() checkpoint.OpKind { return checkpoint.OpUpsert }

func (keyedItems[T, K]) KeyOf(item T) string {
	var key K
	return key.of(item)
}

func (l keyedItems[T, K]) lookup(key string) *T {
	place, ok := l.places.Get(key)
	if !ok {
		return nil
	}
	item, _ := l.order.Get(place)
	return item
}

func (l keyedItems[T, K]) With(edits []graph.Edit[T]) (keyedItems[T, K], error) {
	order, places := l.order.Edit(), l.places.Edit()
	for _, edit := range edits {
		switch place, present := places.Get(edit.Key); {
		case edit.Remove && present:
			order.Delete(place)
			places.Delete(edit.Key)
		case edit.Remove:
		case present:
			order.Put(place, new(edit.Item))
		default:
			order.Put(l.added, new(edit.Item))
			places.Put(edit.Key, l.added)
			l.added++
		}
	}
	l.order, l.places = order.Tree, places.Tree
	return l, nil
}

func (l keyedItems[T, K]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, item := range l.order.All() {
			if !yield(l.KeyOf(*item), *item) {
				return
			}
		}
	}
}
