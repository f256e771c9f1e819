package graph

import (
	"sync"
	"sync/atomic"
)

// A crew runs a step's tasks in parallel, on as few goroutines as keep any task
// from waiting for another. Whoever takes a task first makes sure that a spare
// goroutine is on its way for the next. So quick tasks share a few goroutines,
// and ones that block each get their own.
type crew struct {
	frame   *frame
	taken   atomic.Int32
	left    atomic.Int32 // tasks that have not ended
	spare   atomic.Bool
	helpers sync.WaitGroup
	// allTaken sends home those who wait for a slot.
	allTaken chan struct{}
}

func (f *frame) performAll(count int) {
	c := &crew{frame: f}
	c.left.Store(int32(count))
	if f.slots != nil {
		c.allTaken = make(chan struct{})
	}
	defer c.helpers.Wait()
	c.work(false)
}

// work runs tasks until none is left.
func (c *crew) work(spare bool) {
	f := c.frame
	if f.slots != nil && !f.slots.take(c.allTaken, f.ctx.Done()) {
		return
	}
	defer f.slots.give()
	if spare {
		c.spare.Store(false)
	}
	for f.ctx.Err() == nil {
		i := int(c.taken.Add(1) - 1)
		if i == len(f.tasks)-1 && c.allTaken != nil {
			close(c.allTaken)
		}
		if i >= len(f.tasks) {
			return
		}
		if !f.tasks[i].runnable() {
			continue
		}
		if i+1 < len(f.tasks) && !c.spare.Load() && c.spare.CompareAndSwap(false, true) {
			c.helpers.Go(func() { c.work(true) })
		}
		f.perform(int32(i), &c.left)
	}
}

// slots limit concurrency. A running task has a token in these and in all the
// outer ones, which are its callers'. A nil *slots is no limit.
type slots struct {
	tokens chan struct{}
	outer  *slots
}

// take waits for a slot, unless one of the channels is closed first.
func (s *slots) take(unless, or <-chan struct{}) bool {
	if s == nil {
		return true
	}
	select {
	case s.tokens <- struct{}{}:
		if s.outer.take(unless, or) {
			return true
		}
		<-s.tokens
	case <-unless:
	case <-or:
	}
	return false
}

func (s *slots) give() {
	for ; s != nil; s = s.outer {
		<-s.tokens
	}
}

// lendSlots frees the task's slot while a subgraph runs, whose own tasks need
// slots, and returns the function that takes it back.
func (a *attempt) lendSlots() (reclaim func()) {
	count := func(change int) {
		a.lending.Lock()
		defer a.lending.Unlock()
		if a.lent == 0 {
			a.frame.slots.give()
		}
		if a.lent += change; a.lent == 0 {
			a.frame.slots.take(nil, nil)
		}
	}
	count(1)
	return func() { count(-1) }
}
