package graph

import (
	"context"
	"sync"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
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
	// Checkpoint is the id of the step's checkpoint, or 0 without a checkpointer.
	Checkpoint int64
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
	if s := exec.ScopeOf(ctx); Streaming(ctx) && s.Running() {
		driverOf(s).run.stream.sendUnless(CustomEvent{describe(s), value}, ctx.Done())
	}
}

// Streaming reports whether anyone listens to [Emit].
func Streaming(ctx context.Context) bool {
	s := exec.ScopeOf(ctx)
	return s != nil && s.Env.Driver != nil && driverOf(s).run.stream.wants(Custom)
}

// WithListener has a call report events of these modes, or of all, by calling listen. It
// is called for one event at a time, and not after the call has returned. The run waits
// for it. A [Stream] is the same as a loop, at the cost of a goroutine.
func WithListener(listen func(Event), modes ...Mode) interface {
	RunOption
	InputOption
} {
	return callOption(func(c *callOptions) {
		var mu sync.Mutex
		ended := false
		c.stream = &emitter{modes: allOf(modes)}
		c.stream.sendUnless = func(event Event, _ <-chan struct{}) {
			mu.Lock()
			defer mu.Unlock()
			if !ended {
				listen(event)
			}
		}
		c.stream.onEnd = func() {
			mu.Lock()
			defer mu.Unlock()
			ended = true
		}
	})
}

func allOf(modes []Mode) (all Mode) {
	if len(modes) == 0 {
		return ^Mode(0)
	}
	for _, m := range modes {
		all |= m
	}
	return all
}

// An emitter hands a run's events to whoever listens. A nil one wants none.
type emitter struct {
	modes Mode
	// sendUnless may give up when done is closed.
	sendUnless func(event Event, done <-chan struct{})
	onEnd      func()
}

func (e *emitter) wants(m Mode) bool { return e != nil && e.modes&m != 0 }
func (e *emitter) send(event Event)  { e.sendUnless(event, nil) }

func (e *emitter) end() {
	if e != nil && e.onEnd != nil {
		e.onEnd()
	}
}

// announce tells listeners how a task ended.
func (d *driver) announce(r *report) {
	stream := d.run.stream
	if stream == nil || r == nil {
		return
	}
	task := describe(&r.attempt.Scope)
	if r.result.Status == Done && (!r.result.Dropped || len(r.writes) > 0) && stream.wants(Updates) {
		stream.send(d.program.typed.updateEvent(task, d.program.layout.Detach(r.attempt.Scope.Draft.State), r.writes))
	}
	for _, q := range r.result.Questions {
		if !q.Sleep && stream.wants(Interrupts) {
			stream.send(InterruptEvent{task.Place, questionOf(q, task.Path, task.Node)})
		}
	}
	if stream.wants(Tasks) && !r.result.Dropped {
		stream.send(TaskEndEvent{task, r.result.Status, r.err, r.began, time.Duration(r.result.Micros) * time.Microsecond})
	}
}

// announceStep tells listeners of the checkpoint that the driver has reached.
func (d *driver) announceStep(source checkpoint.Source) {
	stream, p := d.run.stream, d.pos
	if d.run.writer != nil && stream.wants(Checkpoints) {
		stream.send(CheckpointEvent{d.place(p.machine.Steps), p.at.ID, p.at.ParentID, source, p.machine.Next()})
	}
	if stream.wants(Values) {
		var id int64
		if p.at != nil {
			id = p.at.ID
		}
		stream.send(d.program.typed.valuesEvent(d.place(p.machine.Steps), d.program.layout.Detach(p.state.State), id))
	}
}
