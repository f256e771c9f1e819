package graph

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
)

// Status says where a thread stands.
type Status = checkpoint.Status

// The statuses of a thread that has a checkpoint.
const (
	// Done means that nothing is planned.
	Done = checkpoint.Done
	// Interrupted means that it waits for [Thread.Resume].
	Interrupted = checkpoint.Interrupted
	// Sleeping means that it waits only for a time.
	Sleeping = checkpoint.Sleeping
	// Paused means that it stands at a breakpoint, or an update left tasks planned.
	Paused = checkpoint.Paused
	// Running means that a run is under way, was drained, or died with its process.
	Running = checkpoint.Running
	// Failed means that its last run ended in an error or was cancelled.
	Failed = checkpoint.Failed
)

// A Snapshot is a thread as it stands, or as it stood at a checkpoint. It is the
// caller's own: writing to its State changes nothing else.
type Snapshot[S any] struct {
	// State holds the committed values. At the head it also holds the writes of
	// tasks that have finished in an unfinished step, unless they conflict.
	State *S
	// Next names the node of each task that has yet to finish.
	Next []string

	// Status, Interrupts and WakeAt are set at the head only. WakeAt is the next
	// deadline or end of a sleep.
	Status     Status
	Interrupts []Question
	WakeAt     time.Time

	// ID is the checkpoint's, and Parent that of the one before it, or 0.
	ID, Parent int64
	// Step counts the checkpoint's ancestors.
	Step   int
	Source checkpoint.Source
	Time   time.Time
	// Subgraphs are, at the head, those that its step has begun; and in a history,
	// those that ran in the step that made the checkpoint.
	Subgraphs []Subgraph
}

// A Subgraph is one run of a subgraph. Its own graph's [Graph.Inspect] opens it.
type Subgraph struct {
	// Node ran it, as the task at Index of its step, under Name.
	Node  string
	Index int
	Name  string
	Graph string

	store     checkpoint.Store
	thread    string
	top, head int64
}

// State returns the thread as it stands. It takes no lease.
func (t *Thread[S]) State(ctx context.Context) (*Snapshot[S], error) {
	g := t.graph
	if g.store == nil {
		return nil, t.wrap(ErrNoCheckpointer)
	}
	head := g.heads.take(t.id)
	if head != nil {
		row, err := t.stat(ctx)
		if err != nil {
			return nil, t.wrap(err)
		}
		if head.log.Current(row) {
			head.log.Thread = row
		} else {
			head = nil
		}
	}
	if head == nil {
		l, err := t.load(ctx)
		if err != nil {
			return nil, t.wrap(err)
		}
		head = &cachedHead{log: l}
		if head.stored, err = g.decode(l.Head); err != nil {
			return nil, t.wrap(err)
		}
	}
	defer g.heads.keep(t.id, head)
	f, err := g.inspect(head.log.Head, head.stored)
	if err != nil {
		return nil, t.wrap(err)
	}
	return t.snapshotOf(f, head.log.Thread.Status), nil
}

// StateAt returns the thread as it stood at a checkpoint.
func (t *Thread[S]) StateAt(ctx context.Context, checkpointID int64) (*Snapshot[S], error) {
	if _, err := t.stat(ctx); err != nil {
		return nil, t.wrap(err)
	}
	l, err := checkpoint.LoadAt(ctx, t.graph.store, t.id, checkpointID)
	if err != nil {
		return nil, t.wrap(err)
	}
	s, err := t.graph.decode(l.Head)
	if err != nil {
		return nil, t.wrap(err)
	}
	return t.graph.past(l.Head, s.state, Subgraph{store: t.graph.store, thread: t.id}), nil
}

func (t *Thread[S]) load(ctx context.Context) (*checkpoint.Log, error) {
	l, err := checkpoint.Load(ctx, t.graph.store, t.id)
	if err != nil {
		return nil, t.own(checkpoint.Thread{}, err)
	}
	if l.Head == nil {
		return nil, ErrEmptyThread
	}
	return l, t.own(l.Thread, nil)
}

// History yields the thread's checkpoints on all branches, newest first.
func (t *Thread[S]) History(ctx context.Context) iter.Seq2[*Snapshot[S], error] {
	g := t.graph
	return func(yield func(*Snapshot[S], error) bool) {
		if _, err := t.stat(ctx); err != nil {
			yield(nil, t.wrap(err))
			return
		}
		for s, err := range g.history(checkpoint.History(ctx, g.store, t.id), Subgraph{store: g.store, thread: t.id}) {
			if !yield(s, t.wrap(err)) {
				return
			}
		}
	}
}

// Inspect yields the checkpoints of one run of this graph as a subgraph, newest
// first. The first also lists the subgraphs that its own step has begun.
func (g *Graph[S]) Inspect(ctx context.Context, sub Subgraph) iter.Seq2[*Snapshot[S], error] {
	return g.history(func(yield func(*checkpoint.Checkpoint, error) bool) {
		if sub.store == nil || sub.Graph != g.name {
			yield(nil, &Error{Graph: g.name, Err: incompatible("that is a run of graph %q", sub.Graph)})
			return
		}
		c, err := checkpoint.LoadSubgraph(ctx, sub.store, sub.thread, sub.top, sub.head)
		if err != nil {
			yield(nil, &Error{Graph: g.name, Thread: sub.thread, Err: err})
		}
		for c != nil && yield(c, nil) {
			c = c.Parent
		}
	}, sub)
}

// history decodes checkpoints that come newest first. Each state is built from
// its parent's, so a whole history costs what its steps changed.
func (g *Graph[S]) history(checkpoints iter.Seq2[*checkpoint.Checkpoint, error], in Subgraph) iter.Seq2[*Snapshot[S], error] {
	return func(yield func(*Snapshot[S], error) bool) {
		states := map[*checkpoint.Checkpoint]state{}
		for c, err := range checkpoints {
			if err == nil && states[c] == (state{}) {
				err = g.decodeLine(c, states)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			s := g.past(c, states[c], in)
			if delete(states, c); c.ID == in.head {
				s.Subgraphs = append(s.Subgraphs, in.within(c, c.Progress)...)
			}
			if c.Parent == nil || c.HasSnapshot() {
				clear(states)
			}
			if !yield(s, nil) {
				return
			}
		}
	}
}

// decodeLine adds to states those of c and of the ancestors that it builds on.
func (p *program) decodeLine(c *checkpoint.Checkpoint, states map[*checkpoint.Checkpoint]state) (err error) {
	defer catch(&err)
	line := []*checkpoint.Checkpoint{c}
	for ; c.Parent != nil && !c.HasSnapshot() && states[c.Parent] == (state{}); c = c.Parent {
		line = append(line, c.Parent)
	}
	for _, c := range slices.Backward(line) {
		if before := states[c.Parent]; before != (state{}) && !c.HasSnapshot() && c.Schema == p.schema {
			if s := p.layout.clone(before); p.patch(s, c.Patch()) {
				states[c] = s
				continue
			}
		}
		s, err := p.decode(c)
		if err != nil && c == line[0] {
			return err
		} else if err == nil {
			states[c] = s.state
		}
	}
	return nil
}

// patch applies operations to s, and reports whether they all fitted as they are.
func (p *program) patch(s state, ops []checkpoint.Op) bool {
	for _, op := range ops {
		i, known := p.layout.byName[p.currentName(p.renamedChannels, op.Channel)]
		if known && p.layout.fields[i].in(s).replay(op) != nil {
			return false
		}
	}
	return true
}

func (g *Graph[S]) past(c *checkpoint.Checkpoint, s state, in Subgraph) *Snapshot[S] {
	snapshot := newSnapshot[S](c, s)
	for _, t := range c.Tasks {
		snapshot.Next = append(snapshot.Next, t.Node)
	}
	if c.Parent != nil {
		snapshot.Subgraphs = in.within(c.Parent, c.Ran)
	}
	return snapshot
}

func newSnapshot[S any](c *checkpoint.Checkpoint, s state) *Snapshot[S] {
	return &Snapshot[S]{State: typed[S](s), ID: c.ID, Parent: c.ParentID, Step: c.Step, Source: c.Source, Time: c.Time}
}

// within lists the subgraphs that the tasks of c began. in is where c is.
func (in Subgraph) within(c *checkpoint.Checkpoint, progress []checkpoint.TaskLog) (subs []Subgraph) {
	if in.top == 0 {
		in.top = c.ID
	}
	for i := range progress {
		for _, name := range slices.Sorted(maps.Keys(progress[i].Calls)) {
			head := progress[i].Calls[name]
			subs = append(subs, Subgraph{c.Tasks[i].Node, i, name, head.Start().Call.Graph, in.store, in.thread, in.top, head.ID})
		}
	}
	return subs
}

// snapshotOf describes a frame that stands at the head and is not running.
func (t *Thread[S]) snapshotOf(f *frame, status Status) *Snapshot[S] {
	view, err := f.view()
	if err != nil {
		view = f.layout.clone(f.state)
	}
	s := newSnapshot[S](f.head, view)
	pending := f.head.Pending()
	s.Status, s.WakeAt = standing(status, pending)
	s.Next, s.Subgraphs = f.next(), Subgraph{store: t.graph.store, thread: t.id}.within(f.head, f.head.Progress)
	for _, p := range pending {
		if !p.Sleep {
			s.Interrupts = append(s.Interrupts, questionOf(p.Question, p.Path, p.Node))
		}
	}
	return s
}

// view returns a copy of the state with the finished tasks' writes.
func (f *frame) view() (s state, err error) {
	defer catch(&err)
	if s = f.layout.clone(f.state); len(f.tasks) > 0 {
		err = f.layout.mergeAll(s, len(f.tasks), func(i int) *attempt { return f.tasks[i].done })
	}
	return s, err
}

func (f *frame) next() (names []string) {
	for i := range f.tasks {
		if f.tasks[i].done == nil {
			names = append(names, f.nodes[f.tasks[i].node].name)
		}
	}
	return names
}
