package worker

import "context"

// room returns the number of runs that may begin here now.
func (w *Worker) room() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.freeSlots()
}

// freeSlots is called with mu held.
func (w *Worker) freeSlots() int {
	if w.ctx == nil || closed(w.draining) {
		return 0
	}
	return w.config.Concurrency - w.used
}

// reserveSlots reserves up to n slots, and returns how many. Stop waits until they are released.
func (w *Worker) reserveSlots(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	n = min(n, w.freeSlots())
	w.used += n
	w.running.Add(n)
	return n
}

func (w *Worker) releaseSlots(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used -= n
	w.running.Add(-n)
}

// newExecution gives a reserved slot to a run.
func (w *Worker) newExecution(id string) *execution {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.addExecution(id)
}

// addExecution is called with mu held.
func (w *Worker) addExecution(id string) *execution {
	x := &execution{id: id, done: make(chan struct{})}
	x.ctx, x.cancel = context.WithCancelCause(w.ctx)
	w.live[id] = x
	return x
}

// tryExecution gives a slot to a run that has not been in the queue. It returns nil if
// there is none, if other runs wait for one, or if a run with that id is here.
func (w *Worker) tryExecution(id string) *execution {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freeSlots() == 0 || w.backlog != nil || w.live[id] != nil {
		return nil
	}
	w.used++
	w.running.Add(1)
	return w.addExecution(id)
}

// freeSlot releases the slot of x, unless that has been done.
func (w *Worker) freeSlot(x *execution) {
	if x.slotFreed {
		return
	}
	w.mu.Lock()
	x.slotFreed, w.used = true, w.used-1
	backlog := w.backlog != nil
	w.mu.Unlock()
	if backlog {
		w.dispatchAlarm.ring()
	}
}

func (w *Worker) endExecution(x *execution) {
	w.freeSlot(x)
	w.mu.Lock()
	if w.live[x.id] == x {
		delete(w.live, x.id)
	}
	w.mu.Unlock()
	x.cancel(nil)
	close(x.done)
	w.running.Done()
}

func (w *Worker) executionOf(id string) *execution {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.live[id]
}

// claimedExecution is executionOf for a run whose row was seen to name this worker. It waits
// for the dispatch that may be claiming it.
func (w *Worker) claimedExecution(id string) *execution {
	if x := w.executionOf(id); x != nil {
		return x
	}
	w.dispatcher.mu.Lock()
	defer w.dispatcher.mu.Unlock()
	return w.executionOf(id)
}

func (w *Worker) isIdle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.used == 0 && len(w.live) == 0
}

func (w *Worker) currentBacklog() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.backlog
}

// beginBacklog reports false if there already was one.
func (w *Worker) beginBacklog() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.backlog != nil {
		return false
	}
	w.backlog = make(chan struct{})
	return true
}

func (w *Worker) endBacklog() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.backlog != nil {
		close(w.backlog)
		w.backlog = nil
	}
}
