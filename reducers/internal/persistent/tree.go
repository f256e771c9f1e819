package persistent

import (
	"cmp"
	"iter"
)

// A Tree is a sorted map, kept as an AVL tree.
type Tree[K cmp.Ordered, V any] struct {
	root *node[K, V]
	size int
}

type node[K cmp.Ordered, V any] struct {
	key    K
	value  V
	child  [2]*node[K, V] // less, greater
	height int8
}

// Len returns the number of entries.
func (t Tree[K, V]) Len() int { return t.size }

// Get returns the value under key, and whether there is one.
func (t Tree[K, V]) Get(key K) (value V, ok bool) {
	for n := t.root; n != nil; n = n.child[n.side(key)] {
		if n.key == key {
			return n.value, true
		}
	}
	return value, false
}

// All yields the entries in order of key.
func (t Tree[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { t.root.walk(0, yield) }
}

// Backward yields the entries in reverse.
func (t Tree[K, V]) Backward() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { t.root.walk(1, yield) }
}

func (n *node[K, V]) walk(from int, yield func(K, V) bool) bool {
	return n == nil || n.child[from].walk(from, yield) && yield(n.key, n.value) && n.child[1-from].walk(from, yield)
}

func (n *node[K, V]) side(key K) int {
	if key < n.key {
		return 0
	}
	return 1
}

// An Editor makes a new version of a tree. Once that is taken, it must not be used again.
type Editor[K cmp.Ordered, V any] struct {
	Tree[K, V]
	// sole means that it began with nothing, so no other tree shares its nodes.
	sole bool
}

// Edit begins a new version of the tree.
func (t Tree[K, V]) Edit() Editor[K, V] { return Editor[K, V]{t, t.root == nil} }

// Put sets the value under key.
func (e *Editor[K, V]) Put(key K, value V) { e.root = e.put(e.root, key, value) }

// Delete removes key.
func (e *Editor[K, V]) Delete(key K) {
	if _, ok := e.Get(key); ok {
		e.root, e.size = e.delete(e.root, key), e.size-1
	}
}

// own returns n in a form that may be changed.
func (e *Editor[K, V]) own(n *node[K, V]) *node[K, V] {
	if e.sole {
		return n
	}
	return new(*n)
}

func (e *Editor[K, V]) put(n *node[K, V], key K, value V) *node[K, V] {
	if n == nil {
		e.size++
		return &node[K, V]{key: key, value: value, height: 1}
	}
	if n = e.own(n); n.key == key {
		n.value = value
		return n
	}
	side := n.side(key)
	n.child[side] = e.put(n.child[side], key, value)
	return e.balance(n)
}

// delete removes a key that is there.
func (e *Editor[K, V]) delete(n *node[K, V], key K) *node[K, V] {
	if n.key == key && (n.child[0] == nil || n.child[1] == nil) {
		return cmp.Or(n.child[0], n.child[1])
	}
	side := n.side(key)
	if n = e.own(n); n.key == key {
		next := n.child[1]
		for next.child[0] != nil {
			next = next.child[0]
		}
		n.key, n.value, key = next.key, next.value, next.key
	}
	n.child[side] = e.delete(n.child[side], key)
	return e.balance(n)
}

func (n *node[K, V]) depth() int8 {
	if n == nil {
		return 0
	}
	return n.height
}

// balance restores the invariant at n, which e must own.
func (e *Editor[K, V]) balance(n *node[K, V]) *node[K, V] {
	for side, tall := range n.child {
		if tall.depth() <= n.child[1-side].depth()+1 {
			continue
		}
		if tall.child[1-side].depth() > tall.child[side].depth() {
			n.child[side] = e.lift(e.own(tall), 1-side)
		}
		return e.lift(n, side)
	}
	return n.measure()
}

// lift rotates the child on one side above n, which e must own.
func (e *Editor[K, V]) lift(n *node[K, V], side int) *node[K, V] {
	top := e.own(n.child[side])
	n.child[side] = top.child[1-side]
	top.child[1-side] = n.measure()
	return top.measure()
}

func (n *node[K, V]) measure() *node[K, V] {
	n.height = 1 + max(n.child[0].depth(), n.child[1].depth())
	return n
}
