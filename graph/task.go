package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
)

// A Place says where in a run something happens.
type Place struct {
	Graph string
	// Thread is empty without a checkpointer.
	Thread string
	// Path names the nodes that lead down to this subgraph; it is empty at the
	// top level. Scope tells apart runs of a subgraph that have the same Path.
	Path  []string
	Scope string
	// Step is that of a checkpoint, counted from 0 for the first input. A task
	// has the Step of the checkpoint that it leads to.
	Step int
}

// A Task describes one run of a node.
type Task struct {
	Place
	Node string
	// Index is the task's place in its step, and Attempt counts from 1.
	Index, Attempt int
	// StepsLeft is how many more steps the call may run after this one.
	StepsLeft int
}

// TaskOf describes the task that ctx belongs to, if there is one.
func TaskOf(ctx context.Context) (Task, bool) {
	if a := attemptOf(ctx); a != nil {
		return a.describe(), true
	}
	return Task{}, false
}

func (a *attempt) describe() Task {
	f := a.frame
	return Task{f.place(a.step + 1), f.nodes[a.node].name, int(a.index), int(a.try), int(f.lastStep - a.step - 1)}
}

// An ending is how a task's run came out, for the log and for listeners.
type ending struct {
	checkpoint.Result
	attempt *attempt
	began   time.Time
	err     error
	// stored means that it is in the log, and last that no sibling is still running.
	stored, last bool
}

// perform runs task i until it finishes, pauses or fails for good. left counts
// down the step's running tasks, if there are several.
func (f *frame) perform(i int32, left *atomic.Int32) {
	t := &f.tasks[i]
	n := &f.nodes[t.node]
	var e *ending
	if f.journal != nil || f.run.stream != nil {
		e = &ending{began: time.Now()}
	}

	try := int32(1)
	a, err := f.try(i, try, n.run, nil, e)
	for err != nil && a.paused() == "" {
		if e != nil {
			e.Errors = append(e.Errors, message(err))
		}
		if n.retry.again(f.ctx, int(try), err) {
			try++
			a, err = f.try(i, try, n.run, nil, e)
			continue
		}
		if failure := err; n.onError != nil && f.ctx.Err() == nil {
			handle := func(ctx context.Context, s state) error { return n.onError(ctx, s, failure) }
			a, err = f.try(i, try, handle, &scope{path: "!error/"}, e)
			if err != nil && a.paused() == "" && e != nil && !errors.Is(err, failure) {
				e.Errors = append(e.Errors, message(err))
			}
		}
		break
	}

	status := Done
	if err == nil {
		t.done = a
	} else if status = a.paused(); status != "" {
		t.more().stop, err = status, nil
	} else {
		status = Failed
		t.more().stop, t.aside.err = status, err
	}
	if e == nil {
		return
	}
	e.attempt, e.err = a, err
	if !e.stored {
		e.close(status)
	}
	if f.journal != nil && (left == nil || left.Add(-1) == 0) {
		f.held, e.last = e, true
	} else if err := f.record(e); err != nil {
		t.done, t.more().stop, t.more().err = nil, Failed, err
	}
}

// message makes an error's text fit to store.
func message(err error) string {
	const most = 16 << 10
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), most)], "\uFFFD")
}

func (e *ending) close(status Status) {
	e.Status, e.Micros = status, time.Since(e.began).Microseconds()
	if status != Done {
		if e.Outcome = (checkpoint.Outcome{}); e.attempt.extras != nil {
			e.Questions = e.attempt.questions
		}
	}
}

// try makes one attempt at task i, and returns it ended.
func (f *frame) try(i, try int32, run nodeFunc, handler *scope, e *ending) (*attempt, error) {
	t := &f.tasks[i]
	a := f.layout.newAttempt(f.state)
	a.Context, a.frame, a.arg, a.scope = f.ctx, f, t.arg, handler
	a.node, a.index, a.step, a.try = t.node, i, f.step, try
	if f.run.stream.wants(Tasks) && handler == nil {
		f.run.stream.send(TaskStartEvent{a.describe(), time.Now()})
	}
	var err error
	if timeout := f.nodes[t.node].timeout; timeout > 0 || f.hasty {
		err = a.executeWithin(timeout, run)
	} else {
		err = a.end(a.execute(run))
	}
	if err != nil {
		return a, err
	}
	if f.run.probe != nil {
		a.reportUnwritten()
	}
	if f.journal == nil && !f.run.stream.wants(Updates) {
		return a, nil
	}
	if e.Outcome, err = a.outcome(); err != nil || a.extras == nil || len(a.hooks) == 0 {
		return a, err
	}
	// The hooks may yet fail the attempt, so its result is stored right away.
	e.attempt, e.Hooked = a, true
	e.close(Done)
	err = f.session.CommitWith(f.recordOf(e), a.hooks)
	e.stored, e.Hooked = err == nil, err == nil
	return a, err
}

// executeWithin executes on a goroutine of its own, which it abandons when the
// time-out passes or the context ends.
func (a *attempt) executeWithin(timeout time.Duration, run nodeFunc) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		a.Context, cancel = context.WithTimeoutCause(a.Context, timeout, fmt.Errorf("%w after %v", ErrTimeout, timeout))
		defer cancel()
	}
	done := make(chan error, 1)
	go func() {
		err := errExited
		defer func() { done <- err }()
		if err = a.execute(run); a.Err() != nil {
			err = errLate
		}
	}()
	select {
	case err := <-done:
		if !errors.Is(err, errLate) {
			return a.end(err)
		}
	case <-a.Done():
	}
	if a.enter() == nil {
		a.more().failed = true
		a.leave()
	}
	return a.end(stopped(a.Context))
}

// errLate stands for whatever a node returns once its time is up.
var errLate = errors.New("late")

// execute runs a node and then its routes.
func (a *attempt) execute(run nodeFunc) (err error) {
	defer catch(&err)
	f := a.frame
	if p := f.run.probe; p != nil && p.Pin != nil && a.index != noTask {
		if pinned := p.Pin(a.site()); pinned != nil {
			return a.replay(pinned)
		}
	}
	if len(f.settings.middleware) == 0 || a.index == noTask {
		err = run(a, a.draft)
	} else {
		err = a.through(f.settings.middleware, run)
	}
	if err != nil {
		return err
	}
	if routes := f.nodes[a.node].routes; len(routes) > 0 || a.scope != nil {
		if err := a.follow(routes); err != nil {
			return err
		}
	}
	return f.layout.intact(a.draft)
}

// call runs fn as the whole of a part or a command.
func (a *attempt) call(fn nodeFunc) (err error) {
	defer catch(&err)
	if err := fn(a, a.draft); err != nil {
		return err
	}
	return a.frame.layout.intact(a.draft)
}

func (a *attempt) through(middleware []Middleware, run nodeFunc) error {
	next := func(ctx context.Context) error { return run(ctx, a.draft) }
	task := a.describe()
	for _, m := range slices.Backward(middleware) {
		inner := next
		next = func(ctx context.Context) error { return m(ctx, task, inner) }
	}
	return next(a)
}

// follow asks the routes where to go, unless the task is pausing or diverted.
func (a *attempt) follow(routes []route) error {
	if (a.scope != nil || a.entered.Load()) && !a.mayRoute() {
		return nil
	}
	a.routing = true
	for i := range routes {
		r := &routes[i]
		to, err := r.choose(a, a.draft)
		if err != nil {
			return err
		}
		if to == End {
			continue
		}
		target := slices.Index(r.names, to)
		if target < 0 {
			return fmt.Errorf("its route chose %w; the targets given to AddConditionalEdges are %q", unknownNode(to), r.names)
		}
		if !a.routed {
			a.route, a.routed = r.targets[target], true
		} else if err := Goto(a, to); err != nil {
			return err
		}
	}
	return nil
}

// mayRoute reports whether the attempt follows its node's edges. An error handler
// that jumps does not.
func (a *attempt) mayRoute() bool {
	if a.enter() != nil {
		return false
	}
	defer a.leave()
	x := a.more()
	x.diverted = x.diverted || a.scope != nil && x.jumped
	return !x.diverted && x.stop == "" && x.misuse == nil
}

func (f *frame) recordOf(e *ending) *checkpoint.Record {
	result := e.Result
	return &checkpoint.Record{At: f.head.ID, Task: int(e.attempt.index), Result: &result}
}

func (f *frame) takeHeld() *ending {
	e := f.held
	f.held = nil
	return e
}

// record stores how a task ended, and then tells listeners.
func (f *frame) record(e *ending) error {
	if f.journal != nil && !e.stored {
		if err := f.session.Add(f.recordOf(e)); err != nil {
			return err
		}
		// If nobody listens, the last to end is stored by the commit that follows.
		if listening := f.run.stream != nil; listening || !e.last {
			if err := f.save(listening); err != nil {
				return err
			}
		}
	}
	f.announce(e)
	return nil
}
