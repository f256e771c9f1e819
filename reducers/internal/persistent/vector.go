// Package persistent has containers that never change: an update returns a new
// one that shares most of the old, so every version stays valid at little cost.
// Each is empty at its zero value and safe for concurrent use.
package persistent

import "sync/atomic"

const chunkSize = 64

// A Vector is a list that grows at its end.
type Vector[T any] struct {
	full growing[[]T]
	last growing[T] // at most chunkSize items
}

// Len returns the number of items.
func (v Vector[T]) Len() int { return len(v.full.items)*chunkSize + len(v.last.items) }

// At returns item i.
func (v Vector[T]) At(i int) T {
	if chunk := i / chunkSize; chunk < len(v.full.items) {
		return v.full.items[chunk][i%chunkSize]
	}
	return v.last.items[i-len(v.full.items)*chunkSize]
}

// Push returns the vector with item added.
func (v Vector[T]) Push(item T) Vector[T] {
	room := 4
	if len(v.last.items) == chunkSize {
		v.full, v.last, room = v.full.push(v.last.items, 4), growing[T]{}, chunkSize
	}
	v.last = v.last.push(item, room)
	return v
}

// Slice returns the items in a new slice, or nil if there are none.
func (v Vector[T]) Slice() []T {
	if v.Len() == 0 {
		return nil
	}
	items := make([]T, 0, v.Len())
	for _, chunk := range v.full.items {
		items = append(items, chunk...)
	}
	return append(items, v.last.items...)
}

// A growing is a slice whose array is shared by all its versions. The first to
// push past a given length claims the spare element there; any other copies.
type growing[T any] struct {
	items   []T
	claimed *atomic.Int64
}

func (g growing[T]) push(item T, room int) growing[T] {
	n := len(g.items)
	if n == cap(g.items) || !g.claimed.CompareAndSwap(int64(n), int64(n+1)) {
		g = growing[T]{append(make([]T, 0, max(2*n, room)), g.items...), new(atomic.Int64)}
		g.claimed.Store(int64(n + 1))
	}
	g.items = append(g.items, item)
	return g
}
