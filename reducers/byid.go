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

// ByID is a list of items that have ids. A new item with a known id replaces the old one, at
// the same position.
type ByID[T Keyed] struct {
	keyedList[T, ownKey[T]]
}

// Upsert stores each item in place of the one with the same id, or else adds it at the end.
func (l *ByID[T]) Upsert(items ...T) { l.upsert(items) }

// Remove removes the items with these ids, where there are any.
func (l *ByID[T]) Remove(ids ...string) {
	for _, id := range ids {
		l.channel.Write(graph.Edit[T]{Key: id, Remove: true})
	}
}

// Lookup returns a copy of the item with this id, and whether there is one.
func (l *ByID[T]) Lookup(id string) (item T, ok bool) { return l.found(l.channel.Items().lookup(id)) }

// Last returns a copy of the last item, or the zero value if the list is empty.
func (l *ByID[T]) Last() T {
	item, _ := l.found(l.channel.Items().last())
	return item
}

// Backward yields a copy of each item, last first.
func (l *ByID[T]) Backward() iter.Seq[T] { return l.reading().backward }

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
func (l *keyedList[T, K]) Len() int { return l.channel.Items().len() }

// Get returns a copy of all the items, in order.
func (l *keyedList[T, K]) Get() []T {
	shared := l.channel.Items()
	if shared.len() == 0 {
		return nil
	}
	items := make([]T, 0, shared.len())
	for item := range shared.forward {
		items = append(items, *item)
	}
	return l.channel.CopyAll(items)
}

// All yields a copy of each item, in order.
func (l *keyedList[T, K]) All() iter.Seq[T] { return l.reading().forward }

// MarshalJSON encodes the items as an array.
func (l *keyedList[T, K]) MarshalJSON() ([]byte, error) { return l.channel.MarshalJSON() }

func (l *keyedList[T, K]) found(shared *T) (item T, ok bool) {
	if shared == nil {
		return item, false
	}
	return l.channel.Copy(*shared), true
}

// A reading yields copies of the items that a list had when the reading began.
type reading[T any, K keyer[T]] struct {
	list  *keyedList[T, K]
	items keyedItems[T, K]
}

func (l *keyedList[T, K]) reading() reading[T, K] { return reading[T, K]{l, l.channel.Items()} }

func (r reading[T, K]) forward(yield func(T) bool) {
	r.items.forward(func(item *T) bool { return yield(r.list.channel.Copy(*item)) })
}

func (r reading[T, K]) backward(yield func(T) bool) {
	r.items.backward(func(item *T) bool { return yield(r.list.channel.Copy(*item)) })
}

// maxRecent is the most items that wait outside the trees of a [keyedItems].
const maxRecent = 16

// keyedItems numbers its items as they arrive, and finds them by key. The newest wait
// in recent, because most writes only append, and a tree copies a path for each.
type keyedItems[T any, K keyer[T]] struct {
	order  persistent.Tree[int, *T]
	places persistent.Tree[string, int]
	added  int
	recent *additions[T]
}

// additions are edits that each added a new key, after the earlier ones. nil stands for none.
type additions[T any] struct {
	edits   []graph.Edit[T]
	earlier *additions[T]
	total   int
}

func (a *additions[T]) len() int {
	if a == nil {
		return 0
	}
	return a.total
}

func (a *additions[T]) forward(yield func(*graph.Edit[T]) bool) bool {
	more := a == nil || a.earlier.forward(yield)
	for i := 0; more && a != nil && i < len(a.edits); i++ {
		more = yield(&a.edits[i])
	}
	return more
}

func (a *additions[T]) backward(yield func(*graph.Edit[T]) bool) {
	for ; a != nil; a = a.earlier {
		for i := len(a.edits) - 1; i >= 0; i-- {
			if !yield(&a.edits[i]) {
				return
			}
		}
	}
}

func (keyedItems[T, K]) Kind() checkpoint.OpKind { return checkpoint.OpUpsert }

func (keyedItems[T, K]) KeyOf(item T) string {
	var key K
	return key.of(item)
}

func (l keyedItems[T, K]) len() int { return l.order.Len() + l.recent.len() }

func (l keyedItems[T, K]) lookup(key string) *T {
	for edit := range l.recent.backward {
		if edit.Key == key {
			return &edit.Item
		}
	}
	place, ok := l.places.Get(key)
	if !ok {
		return nil
	}
	item, _ := l.order.Get(place)
	return item
}

func (l keyedItems[T, K]) last() (last *T) {
	l.backward(func(item *T) bool { last = item; return false })
	return last
}

func (l keyedItems[T, K]) forward(yield func(*T) bool) {
	for _, item := range l.order.All() {
		if !yield(item) {
			return
		}
	}
	l.recent.forward(func(edit *graph.Edit[T]) bool { return yield(&edit.Item) })
}

func (l keyedItems[T, K]) backward(yield func(*T) bool) {
	for edit := range l.recent.backward {
		if !yield(&edit.Item) {
			return
		}
	}
	for _, item := range l.order.Backward() {
		if !yield(item) {
			return
		}
	}
}

func (l keyedItems[T, K]) With(edits []graph.Edit[T]) (keyedItems[T, K], error) {
	switch total := l.recent.len() + len(edits); {
	case len(edits) == 0:
	case total <= maxRecent && l.areNew(edits):
		l.recent = &additions[T]{edits, l.recent, total}
	default:
		l = l.withInTrees(edits)
	}
	return l, nil
}

// areNew reports whether each of a few edits adds a key.
func (l keyedItems[T, K]) areNew(edits []graph.Edit[T]) bool {
	for i := range edits {
		if edits[i].Remove || l.lookup(edits[i].Key) != nil {
			return false
		}
		for j := range i {
			if edits[j].Key == edits[i].Key {
				return false
			}
		}
	}
	return true
}

// withInTrees moves the recent items to the trees, and makes the edits there. The trees
// have copies, so that an item does not keep its neighbours in memory.
func (l keyedItems[T, K]) withInTrees(edits []graph.Edit[T]) keyedItems[T, K] {
	order, places, added := l.order.Edit(), l.places.Edit(), l.added
	add := func(key string, item *T) {
		order.Put(added, item)
		places.Put(key, added)
		added++
	}
	l.recent.forward(func(edit *graph.Edit[T]) bool {
		add(edit.Key, new(edit.Item))
		return true
	})
	for i := range edits {
		edit := &edits[i]
		switch place, present := places.Get(edit.Key); {
		case edit.Remove && present:
			order.Delete(place)
			places.Delete(edit.Key)
		case edit.Remove:
		case present:
			order.Put(place, new(edit.Item))
		default:
			add(edit.Key, new(edit.Item))
		}
	}
	return keyedItems[T, K]{order: order.Tree, places: places.Tree, added: added}
}

func (l keyedItems[T, K]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		l.forward(func(item *T) bool { return yield(l.KeyOf(*item), *item) })
	}
}
