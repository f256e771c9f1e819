package graph

import (
	"container/list"
	"sync"
)

// An lru holds values up to a total weight, dropping the least recently used.
// It always keeps the newest. Its zero value is empty.
type lru[V any] struct {
	mu      sync.Mutex
	order   list.List // of *lruEntry[V], newest first
	entries map[string]*list.Element
	weight  int
}

type lruEntry[V any] struct {
	key    string
	value  V
	weight int
}

// get returns the value under key, and removes it if take is set.
func (c *lru[V]) get(key string, take bool) (value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		return value
	}
	if take {
		c.remove(e)
	} else {
		c.order.MoveToFront(e)
	}
	return e.Value.(*lruEntry[V]).value
}

func (c *lru[V]) set(key string, value V, weight, capacity int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil {
		c.remove(e)
	} else if c.entries == nil {
		c.entries = map[string]*list.Element{}
	}
	for c.order.Len() > 0 && c.weight+weight > capacity {
		c.remove(c.order.Back())
	}
	c.entries[key] = c.order.PushFront(&lruEntry[V]{key, value, weight})
	c.weight += weight
}

func (c *lru[V]) remove(e *list.Element) {
	entry := c.order.Remove(e).(*lruEntry[V])
	delete(c.entries, entry.key)
	c.weight -= entry.weight
}
