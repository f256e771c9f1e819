package graph

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
)

// A Mode selects kinds of [Event].
type Mode uint

// The modes of a stream.
const (
	Values      Mode = 1 << iota // [ValuesEvent]
	Updates                      // [UpdateEvent]
	Tasks                        // [TaskStartEvent] and [TaskEndEvent]
	Checkpoints                  // [CheckpointEvent]
	Interrupts                   // [InterruptEvent]
	Custom                       // [CustomEvent]
)

// An Event is something that happened in a run, or in a subgraph under it. Tell
// the kinds apart with a type switch. Under [Sync] durability, a result is stored
// before it is reported.
type Event interface {
	// Where says which graph and step the event is from.
	Where() Place
}

// Where returns p, so that all which embeds a Place is an [Event].
func (p Place) Where() Place { return p }

// A ValuesEvent holds the state after a step. S is the state of the graph, or
// subgraph, that it is from.
type ValuesEvent[S any] struct {
	Place
	State *S
}

// AnyState returns State, for code that handles the values of every subgraph alike.
func (e ValuesEvent[S]) AnyState() any { return e.State }

// An UpdateEvent reports a task that has finished.
type UpdateEvent[S any] struct {
	Task
	// State is the state as the task left it, without its siblings' writes.
	State *S
	// Writes is what it wrote. It is shared, and must not be changed.
	Writes []checkpoint.Op
}

// AnyUpdate returns Task and Writes, for code that handles the updates of every subgraph alike.
func (e UpdateEvent[S]) AnyUpdate() (Task, []checkpoint.Op) { return e.Task, e.Writes }

// A TaskStartEvent reports the start of each attempt at a task.
type TaskStartEvent struct {
	Task
	Time time.Time
}

// A TaskEndEvent reports that a task has finished, paused or failed for good.
type TaskEndEvent struct {
	Task
	Status Status
	Err    error
	// Start is when its first attempt began.
	Start   time.Time
	Elapsed time.Duration
}

// A CheckpointEvent reports a checkpoint.
type CheckpointEvent struct {
	Place
	ID, Parent int64
	Source     checkpoint.Source
	Next       []string
}

// An InterruptEvent reports a question, as soon as the task that asks it has paused.
type InterruptEvent struct {
	Place
	Question Question
}

// A CustomEvent holds what a node gave to [Emit].
type CustomEvent struct {
	Task
	Value any
}

// A ResultEvent ends a stream that does not end in an error. It comes in every mode.
type ResultEvent[S any] struct {
	Place
	Result *Snapshot[S]
}

// Emit sends a [CustomEvent], such as a model's token, to the run's stream if it
// has one. The value is not copied or stored. Emit waits for a slow consumer.
func Emit(ctx context.Context, value any) {
	if a := attemptOf(ctx); Streaming(ctx) && a.enter() == nil {
		a.leave()
		a.frame.run.stream.sendUnless(CustomEvent{a.describe(), value}, ctx.Done())
	}
}

// Streaming reports whether anyone listens to [Emit].
func Streaming(ctx context.Context) bool {
	a := attemptOf(ctx)
	return a != nil && a.frame.run.stream.wants(Custom)
}

// A Stream runs a graph or a thread and yields its events as they happen. The run
// starts with the loop over them and goes at that loop's pace. Leaving the loop
// cancels the run, which can then be continued.
type Stream[S any] struct {
	graph  *Graph[S]
	thread *Thread[S]
	modes  Mode
}

// Stream streams a graph that has no checkpointer. With no modes it yields every kind of event.
func (g *Graph[S]) Stream(modes ...Mode) Stream[S] {
	s := Stream[S]{graph: g, thread: g.Thread("")}
	for _, m := range modes {
		s.modes |= m
	}
	if len(modes) == 0 {
		s.modes = ^Mode(0)
	}
	return s
}

// Stream streams the thread's calls. With no modes it yields every kind of event.
func (t *Thread[S]) Stream(modes ...Mode) Stream[S] {
	return Stream[S]{thread: t, modes: t.graph.Stream(modes...).modes}
}

// Invoke is [Thread.Invoke], or [Graph.Invoke], as a stream.
func (s Stream[S]) Invoke(ctx context.Context, input func(*S), options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, options, func(ctx context.Context, options []RunOption) (*Snapshot[S], error) {
		if s.graph != nil {
			return s.graph.Invoke(ctx, input, options...)
		}
		return s.thread.Invoke(ctx, input, options...)
	})
}

// Resume is [Thread.Resume] as a stream.
func (s Stream[S]) Resume(ctx context.Context, answer any, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, options, func(ctx context.Context, options []RunOption) (*Snapshot[S], error) {
		return s.thread.Resume(ctx, answer, options...)
	})
}

// Continue is [Thread.Continue] as a stream.
func (s Stream[S]) Continue(ctx context.Context, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, options, func(ctx context.Context, options []RunOption) (*Snapshot[S], error) {
		return s.thread.Continue(ctx, options...)
	})
}

// Replay is [Thread.Replay] as a stream.
func (s Stream[S]) Replay(ctx context.Context, checkpointID int64, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, options, func(ctx context.Context, options []RunOption) (*Snapshot[S], error) {
		return s.thread.Replay(ctx, checkpointID, options...)
	})
}

// Recover is [Thread.Recover] as a stream.
func (s Stream[S]) Recover(ctx context.Context, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, options, func(ctx context.Context, options []RunOption) (*Snapshot[S], error) {
		return s.thread.Recover(ctx, options...)
	})
}

func (s Stream[S]) events(ctx context.Context, options []RunOption, run func(context.Context, []RunOption) (*Snapshot[S], error)) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		e := &emitter{modes: s.modes, events: make(chan Event), left: make(chan struct{})}
		ended := make(chan struct{})
		var result *Snapshot[S]
		err := errExited
		go func() {
			defer close(ended)
			defer catch(&err)
			result, err = run(ctx, append(slices.Clip(options), runOption(func(c *call) { c.stream = e })))
		}()
		defer func() {
			cancel()
			close(e.left)
			<-ended
		}()
		for {
			select {
			case event := <-e.events:
				if !yield(event, nil) {
					return
				}
			case <-ended:
				if err != nil {
					yield(nil, err)
				} else {
					yield(ResultEvent[S]{Place{Graph: s.thread.graph.name, Thread: s.thread.id, Step: result.Step}, result}, nil)
				}
				return
			}
		}
	}
}

// An emitter hands a run's events to the loop that reads them. A nil one wants none.
type emitter struct {
	modes  Mode
	events chan Event
	left   chan struct{} // closed when the reader has gone
}

func (e *emitter) wants(m Mode) bool { return e != nil && e.modes&m != 0 }

func (e *emitter) send(event Event) { e.sendUnless(event, nil) }

func (e *emitter) sendUnless(event Event, done <-chan struct{}) {
	select {
	case e.events <- event:
	case <-e.left:
	case <-done:
	}
}

// announce tells listeners how a task ended.
func (f *frame) announce(e *ending) {
	stream := f.run.stream
	if stream == nil || e == nil {
		return
	}
	task := e.attempt.describe()
	if e.Status == Done && stream.wants(Updates) {
		stream.send(f.layout.updateEvent(task, f.layout.detach(e.attempt.draft), e.Writes))
	}
	for _, q := range e.Questions {
		if !q.Sleep && stream.wants(Interrupts) {
			stream.send(InterruptEvent{task.Place, questionOf(q, task.Path, task.Node)})
		}
	}
	if stream.wants(Tasks) {
		stream.send(TaskEndEvent{task, e.Status, e.err, e.began, time.Duration(e.Micros) * time.Microsecond})
	}
}

// announceStep tells listeners of the checkpoint that the frame has reached.
func (f *frame) announceStep(source checkpoint.Source) {
	stream := f.run.stream
	if f.run.durable && stream.wants(Checkpoints) {
		stream.send(CheckpointEvent{f.place(f.step), f.head.ID, f.head.ParentID, source, f.next()})
	}
	if stream.wants(Values) {
		stream.send(f.layout.valuesEvent(f.place(f.step), f.layout.detach(f.state)))
	}
}
