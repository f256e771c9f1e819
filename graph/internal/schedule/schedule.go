// Package schedule decides what runs next. It is a pure state machine: tell a
// [State] which tasks finished and where they chose to go, and it plans the
// following step. It has no clock, goroutine or I/O, and knows no channel.
package schedule

import "slices"

// A Node is an index into a [Topology]. Nodes are numbered in byte order of
// their names, so sorting them gives task order.
type Node int32

// A Topology is the fixed part of a graph.
type Topology struct {
	Nodes []Wiring
	Joins []Join
}

// Wiring is how one node is connected.
type Wiring struct {
	// Edges are the nodes that it always triggers.
	Edges []Node
	// Deferred nodes run only when nothing else is planned.
	Deferred bool
	// Feeds and Awaits index the joins that it is a source and the target of.
	Feeds, Awaits []int
}

// A Join triggers To once all of From have finished.
type Join struct {
	From []Node
	To   Node
}

// AddJoin wires a join into the topology.
func (t *Topology) AddJoin(j Join) {
	i := len(t.Joins)
	t.Joins = append(t.Joins, j)
	t.Nodes[j.To].Awaits = append(t.Nodes[j.To].Awaits, i)
	for _, from := range j.From {
		t.Nodes[from].Feeds = append(t.Nodes[from].Feeds, i)
	}
}

// State is what the scheduler remembers between steps. Its zero value begins a run.
//
// To end a step, call Ran for each triggered task that finished, then Leave and
// Trigger for every task, then Plan.
type State struct {
	// Arrived holds, for each join, the sources that have finished, in order.
	// It is nil until one has.
	Arrived [][]Node
	// Due holds the deferred nodes that were triggered and have not run, in order.
	Due []Node
}

// Ran uses up what triggered n: its place among the due, and its complete joins.
func (s *State) Ran(t *Topology, n Node) {
	w := &t.Nodes[n]
	if w.Deferred {
		s.Due = slices.DeleteFunc(s.Due, func(due Node) bool { return due == n })
	}
	for _, j := range w.Awaits {
		if s.complete(t, j) {
			s.Arrived[j] = nil
		}
	}
}

// Leave follows the edges and joins of n, which has finished, and returns
// triggered with their targets added.
func (s *State) Leave(t *Topology, n Node, triggered []Node) []Node {
	w := &t.Nodes[n]
	for _, j := range w.Feeds {
		if s.Arrived == nil {
			s.Arrived = make([][]Node, len(t.Joins))
		}
		s.Arrived[j] = insert(s.Arrived[j], n)
	}
	for _, to := range w.Edges {
		triggered = s.Trigger(t, to, triggered)
	}
	return triggered
}

// Trigger returns triggered with n added, in order and once; or, if n is
// deferred, makes it due.
func (s *State) Trigger(t *Topology, n Node, triggered []Node) []Node {
	if t.Nodes[n].Deferred {
		s.Due = insert(s.Due, n)
		return triggered
	}
	return insert(triggered, n)
}

// Plan returns the nodes that the next step runs, in order. That step's Sends,
// if it has any, follow them and hold the due nodes back.
func (s *State) Plan(t *Topology, triggered []Node, sends bool) []Node {
	for j := range s.Arrived {
		if s.complete(t, j) {
			triggered = s.Trigger(t, t.Joins[j].To, triggered)
		}
	}
	if len(triggered) == 0 && !sends {
		return append(triggered, s.Due...)
	}
	return triggered
}

func (s *State) complete(t *Topology, join int) bool {
	return s.Arrived != nil && len(s.Arrived[join]) == len(t.Joins[join].From)
}

func insert(set []Node, n Node) []Node {
	if len(set) == 0 || set[len(set)-1] < n {
		return append(set, n)
	}
	i, found := slices.BinarySearch(set, n)
	if found {
		return set
	}
	return slices.Insert(set, i, n)
}
