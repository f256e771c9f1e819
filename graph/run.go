package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/probe"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// A run is what one call shares with the subgraphs under it.
type run struct {
	thread string
	stream *emitter
	probe  *probe.Probe
	// durable runs have a checkpointer.
	durable bool
	// epoch is that of the top-level checkpoint whose step is running.
	epoch atomic.Int64

	// known is set on first use if there is no checkpointer.
	known atomic.Pointer[identity]
}

// An identity is what a run's ids, and its idempotency keys, derive from.
type identity struct{ seed, incarnation uuid.UUID }

// A frame is one graph, or one subgraph, being run.
type frame struct {
	*program
	run      *run
	settings *settings
	ctx      context.Context

	// state is what the last step committed, and step counts the steps before it.
	state state
	step  int32
	// lastStep is the step at which this call reaches its limit.
	lastStep  int32
	scheduler schedule.State
	tasks     []task
	// pause means that a breakpoint stands before tasks.
	pause bool
	slots *slots

	// journal is nil if nothing is recorded.
	*journal
	// nesting is never nil, and empty at the top level.
	*nesting

	inlineTasks [1]task // backs tasks
}

// A journal is a frame's place in the log.
type journal struct {
	session *checkpoint.Session
	head    *checkpoint.Checkpoint
	// request goes on the next record that starts something.
	request string
	// forked means that this call moved the head back. discard has the next
	// checkpoint leave out the results of head's tasks; amending and fixed go into
	// its Amends and Fixed.
	forked, discard, amending, fixed bool
	// callAt, callTask and callName place a subgraph's first checkpoint.
	callAt   int64
	callTask int
	callName string
	// unknown holds the stored channels that the state does not have.
	unknown []checkpoint.Op
	// stale means that the log holds the state in an older form, so the next
	// checkpoint needs a snapshot. spoiled means that state is not head's.
	stale   atomic.Bool
	spoiled bool
	// held is the record of the task that ended last, kept back so that it can
	// share the checkpoint's.
	held *ending
}

// nesting is how a subgraph's frame hangs under its caller.
type nesting struct {
	caller *attempt
	// callerState is what the caller's step started from.
	callerState state
	path        []string
	scope       string
	// shared frames work on a draft of their caller's state. hasty ones are under
	// a time-out, so they abandon their tasks when the context ends.
	shared, hasty bool
	// command is what a task told the parent to do. It ends the subgraph.
	command *checkpoint.Outcome
	// personal means that one of its tasks is; see extras.
	personal atomic.Bool
}

var topLevel nesting

func (f *frame) init(ctx context.Context, p *program, r *run, s *settings, committed state) {
	f.program, f.run, f.settings, f.ctx, f.state = p, r, s, ctx, committed
	f.step, f.tasks, f.nesting = -1, f.inlineTasks[:0], &topLevel
	if s.maxConcurrency > 0 {
		f.slots = &slots{tokens: make(chan struct{}, s.maxConcurrency)}
	}
}

// allow starts the count towards the step limit at the given step.
func (f *frame) allow(step int32) {
	f.lastStep = step + int32(min(cmp.Or(f.settings.stepLimit, DefaultStepLimit), 1<<30))
}

// drive runs steps until the graph is done or has to stop. resumed means that an
// earlier call planned the first of them.
func (f *frame) drive(resumed bool) (Status, error) {
	if resumed {
		f.allow(f.step)
	}
	if len(f.settings.runMiddleware) == 0 {
		return f.loop()
	}
	next := func(ctx context.Context) (Status, error) {
		f.ctx = ctx
		return f.loop()
	}
	for _, m := range slices.Backward(f.settings.runMiddleware) {
		inner := next
		next = func(ctx context.Context) (Status, error) { return m(ctx, f.place(f.step), inner) }
	}
	return next(f.ctx)
}

// loop is the run loop.
func (f *frame) loop() (Status, error) {
	for len(f.tasks) > 0 {
		switch {
		case f.pause:
			return Paused, nil
		case f.step >= f.lastStep:
			limit := cmp.Or(f.settings.stepLimit, DefaultStepLimit)
			return Failed, f.wrap(Permanent(fmt.Errorf("%w after %d steps; see graph.WithStepLimit", ErrStepLimit, limit)))
		case f.ctx.Err() != nil:
			return Failed, f.wrap(stopped(f.ctx))
		case f.draining():
			return Running, nil
		}
		status, err := f.runTasks()
		if status == Done {
			if err = f.commitStep(); err == nil {
				continue
			}
			status, err = Failed, f.wrap(Permanent(err))
		}
		if f.journal != nil && f.held != nil {
			if saveErr := f.record(f.takeHeld()); saveErr != nil {
				return Failed, f.wrap(saveErr)
			}
		}
		return status, err
	}
	return Done, nil
}

func (f *frame) draining() bool {
	if f.settings.drain == nil {
		return false
	}
	select {
	case <-f.settings.drain:
		return true
	default:
		return false
	}
}

// wrap says in which step an error arose.
func (f *frame) wrap(err error) *Error {
	e := &Error{Graph: f.name, Step: int(f.step) + 1, Err: err}
	if f.caller == nil {
		e.Thread = f.run.thread
	}
	return e
}

func (f *frame) place(step int32) Place {
	return Place{Graph: f.name, Thread: f.run.thread, Path: slices.Clone(f.path), Scope: f.scope, Step: int(step)}
}

// save has what was recorded stored, as promptly as the durability mode asks.
// With wait unset, even Sync does it in the background.
func (f *frame) save(wait bool) error {
	switch mode := f.settings.durability; {
	case f.journal == nil || mode == OnExit:
	case mode == Sync && wait:
		return f.session.Flush()
	default:
		f.session.FlushLater()
	}
	return nil
}

func (r *run) identity() *identity {
	if r.known.Load() == nil {
		r.known.CompareAndSwap(nil, &identity{uuid.New(), uuid.New()})
	}
	return r.known.Load()
}
