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

// Put returns the tree with value under key.
func (t Tree[K, V]) Put(key K, value V) Tree[K, V] {
	t.root = t.root.put(key, value, &t.size)
	return t
}

// Delete returns the tree without key.
func (t Tree[K, V]) Delete(key K) Tree[K, V] {
	if _, ok := t.Get(key); ok {
		t.root, t.size = t.root.delete(key), t.size-1
	}
	return t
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

func (n *node[K, V]) put(key K, value V, size *int) *node[K, V] {
	if n == nil {
		*size++
		return &node[K, V]{key: key, value: value, height: 1}
	}
	n = new(*n)
	if n.key == key {
		n.value = value
		return n
	}
	side := n.side(key)
	n.child[side] = n.child[side].put(key, value, size)
	return n.balance()
}

// delete removes a key that is there.
func (n *node[K, V]) delete(key K) *node[K, V] {
	if n.key == key && (n.child[0] == nil || n.child[1] == nil) {
		return cmp.Or(n.child[0], n.child[1])
	}
	n = new(*n)
	if n.key == key {
		next := n.child[1]
		for next.child[0] != nil {
			next = next.child[0]
		}
		n.key, n.value, key = next.key, next.value, next.key
	}
	side := n.side(key)
	n.child[side] = n.child[side].delete(key)
	return n.balance()
}

func (n *node[K, V]) depth() int8 {
	if n == nil {
		return 0
	}
	return n.height
}

// balance restores the invariant at n, which must be a fresh copy.
func (n *node[K, V]) balance() *node[K, V] {
	for side, tall := range n.child {
		if tall.depth() <= n.child[1-side].depth()+1 {
			continue
		}
		if tall.child[1-side].depth() > tall.child[side].depth() {
			n.child[side] = new(*tall).lift(1 - side)
		}
		return n.lift(side)
	}
	return n.measure()
}

// lift rotates the child on one side above n, which must be a fresh copy.
func (n *node[K, V]) lift(side int) *node[K, V] {
	top := new(*n.child[side])
	n.child[side] = top.child[1-side]
	top.child[1-side] = n.measure()
	return top.measure()
}

func (n *node[K, V]) measure() *node[K, V] {
	n.height = 1 + max(n.child[0].depth(), n.child[1].depth())
	return n
}
