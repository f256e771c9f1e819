package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
	"github.com/superstep-go/superstep/internal/journal"
)

// An action is what sets one of a thread's calls apart from the others.
type action struct {
	// writes means that the call has an input, so the thread may be empty. updates means
	// that it runs nothing, and rewinds that it forks even from the head.
	writes, updates, rewinds bool
	// expects is set if begin runs none of the user's code. It is the status that the
	// call usually finds the thread in.
	expects Status
	// begin makes the call's own change. If it fails, nothing is saved.
	begin func(*threadCall) (sequel, error)
}

// A sequel is what follows an action's begin.
type sequel int

const (
	runPlanned     sequel = iota // run the tasks that it planned
	runPastPause                 // run the head's tasks, past any breakpoint
	runUntilPause                // run them, but nobody has asked to pass a breakpoint
	runThenInput                 // finish the head's run, and then make the input
	runNothing                   // store the change
	leaveUnchanged               // store nothing
)

// A threadCall is one call on a thread, from taking its lease to giving that up.
type threadCall struct {
	driver  driver
	run     run
	options *callOptions
	action  action
	// forked means that the call has moved the head back.
	forked bool
	// write is the input that waits for runThenInput.
	write exec.Func
}

// act takes the thread, lets the action begin, runs what follows and gives the thread up.
func (t *Thread[S]) act(ctx context.Context, o *callOptions, act action) (*Snapshot[S], error) {
	p := t.graph.program
	terms, err := p.prepare(ctx, o, act)
	if err != nil {
		return nil, t.wrap(err)
	}
	defer o.stream.end()
	c, next, err := p.presume(ctx, t.id, o, terms, act)
	presumed := c != nil
	if !presumed && err == nil {
		var w *journal.Writer
		if w, err = journal.Open(ctx, p.store, t.id, terms, p.heads); err == nil {
			c = p.newCall(t.id, w, o, act)
		}
	}
	if err != nil {
		return nil, t.wrap(t.own(checkpoint.Thread{}, err))
	}
	w := c.run.writer
	defer w.Abandon() //nolint:errcheck // it matters only if the user's code ends the goroutine
	if !presumed {
		next, err = c.begin(terms.Version)
	}
	if err != nil || next == leaveUnchanged {
		_ = w.Abandon() // a lease that cannot be given up expires
		err = t.wrap(w.Explain(err))
	} else {
		err = c.finish(next)
	}
	defer c.keepHead()
	if err != nil {
		return nil, err
	}
	return t.snapshotOf(c.driver.pos, w.Head.Log.Thread), nil
}

// prepare checks a call, and says on what terms to take the thread for it.
func (p *program) prepare(ctx context.Context, o *callOptions, act action) (journal.Options, error) {
	if err := o.resolve(&p.exec.Wiring); err != nil {
		return journal.Options{}, err
	} else if p.store == nil {
		return journal.Options{}, ErrNoCheckpointer
	}
	version, err := p.register(ctx)
	return journal.Options{
		Create: act.writes && (o.at == 0 || o.at == Beginning), Graph: p.name, Version: version,
		Wait: o.wait, TTL: o.leaseTTL, Request: o.request, Actor: o.actor, Metadata: o.metadata,
	}, err
}

// presume saves a call to the store. It takes the thread to be as this graph left it, or
// else new, begins the action on that, and takes the lease in the commit that stores the
// outcome. It returns no call if that is not worth trying, or the thread was otherwise.
func (p *program) presume(ctx context.Context, thread string, o *callOptions, terms journal.Options, act action) (*threadCall, sequel, error) {
	// Only Sync waits for a first commit.
	if act.expects == "" || o.at != 0 || o.revision != nil || o.durability != Sync || ctx.Err() != nil {
		return nil, 0, nil
	}
	head := p.heads.Take(thread)
	if l := head.Log; head.Contested || l == nil && !act.writes || l != nil && (l.Thread.Status != act.expects || l.Thread.Version != terms.Version) {
		p.heads.Put(thread, head)
		return nil, 0, nil
	}
	w, err := journal.Presume(ctx, p.store, thread, terms, head)
	if err != nil {
		return nil, 0, err
	}
	c := p.newCall(thread, w, o, act)
	next, err := c.begin(terms.Version)
	if err == nil && w.Secure() == nil {
		return c, next, nil
	}
	if failure := w.Abandon(); failure != nil && !errors.Is(failure, ErrBusy) {
		return nil, 0, failure // the commit may have been stored
	}
	if err != nil {
		c.keepHead() // begin refused, but only the true thread can say why
	} else {
		p.heads.Put(thread, &journal.Head{Contested: true})
	}
	return nil, 0, nil
}

func (p *program) newCall(thread string, w *journal.Writer, o *callOptions, act action) *threadCall {
	c := &threadCall{options: o, action: act}
	c.run.thread, c.run.stream, c.run.writer, c.run.exec.Durable = thread, o.stream, w, true
	c.driver.init(w.Context(), p, &c.run, &o.settings)
	return c
}

// load finds the position at the head, or at the checkpoint to fork from.
func (c *threadCall) load(version string) (err error) {
	d, w, at := &c.driver, c.run.writer, c.options.at
	id := exec.Identity{Seed: w.Found.Incarnation, Incarnation: w.Found.Incarnation}
	head := w.Head.Log.Head
	switch {
	case c.options.revision != nil && *c.options.revision != w.Found.Revision && !w.Repeated:
		return ErrChanged
	case head == nil && (!c.action.writes || at != 0 && at != Beginning):
		return ErrEmptyThread
	case head == nil || at == Beginning && c.action.writes && !w.Repeated:
		if head != nil {
			w.Leave()
			id.Seed = w.NextSeed()
		}
		c.run.exec.SetIdentity(id)
		d.pos = d.program.newPosition(state.Ref{})
		return nil
	case at != 0 && (at != head.ID || c.action.rewinds) && !w.Repeated:
		c.forked, err = true, w.Rewind(at)
	}
	if err == nil && w.Found.Version != version {
		// Subgraphs are decoded only when they run, which would be after an answer was spent.
		err = d.program.check(d.ctx, w.Head.Log.Head, w.Found.Version, !c.action.writes)
	}
	if err == nil {
		d.pos, err = d.program.positionOf(d.ctx, c.run.thread, w.Head)
	}
	if err != nil {
		return err
	}
	if err := id.Seed.UnmarshalText([]byte(d.pos.at.StepSeed)); err != nil {
		return fmt.Errorf("the seed of checkpoint %d: %w", d.pos.at.ID, err)
	}
	c.run.exec.SetIdentity(id)
	c.run.exec.Epoch.Store(d.pos.at.Epoch)
	return nil
}

// positionOf brings a head's position up to its log.
func (p *program) positionOf(ctx context.Context, thread string, h *journal.Head) (*position, error) {
	pos, known := h.Decoded.(*position)
	if known && pos.catchUp(h.Log.Head) {
		return pos, nil
	}
	if h.Decoded = nil; known {
		if err := h.Refresh(ctx, p.store, thread); err != nil {
			return nil, err
		}
	}
	if h.Log.Head == nil {
		return nil, ErrEmptyThread
	}
	pos = p.newPosition(state.Ref{})
	if err := pos.decode(h.Log.Head); err != nil {
		return nil, err
	}
	h.Decoded = pos
	return pos, nil
}

// begin lets the action make its change, unless an earlier delivery of the request did.
func (c *threadCall) begin(version string) (next sequel, err error) {
	if err := c.load(version); err != nil {
		return 0, err
	}
	d, w := &c.driver, c.run.writer
	w.SetStatus(Running, time.Time{}, nil)
	if !c.forked && d.pos.at != nil {
		err = w.Add(unsureTasks(w)...)
	}
	switch was := w.Found.Status; {
	case err != nil:
	case !w.Repeated:
		next, err = c.action.begin(c)
	case !c.action.updates && w.Head.Log.Request == c.options.request && (was == Running || was == Failed):
		next = runUntilPause
	default:
		next = leaveUnchanged
	}
	switch {
	case err != nil || next == runPlanned || next == runNothing || next == runThenInput:
		return next, err
	case next == leaveUnchanged:
		return next, d.pos.restore()
	}
	head, from := d.pos.at, d.pos.at.Step
	if earlier := w.Head.Log.Options; next == runPastPause {
		w.SetOptions(d.settings.lasting(&d.program.settings, from))
		// A run that died just as it reached a breakpoint never reported it.
		if w.Found.Status != Running && head.AtBreakpoint() {
			err = w.Add(&checkpoint.Record{At: head.ID, Pass: true})
		}
	} else if earlier != nil {
		if err = d.settings.adopt(earlier, &d.program.exec.Wiring); earlier.StepLimit != 0 {
			from = earlier.From
		}
		d.env.Slots = exec.NewSlots(d.settings.maxConcurrency)
	}
	return next, cmp.Or(err, w.AddCall(), c.wake(), c.resume(from))
}

// wake ends the waits for which a signal, or else the time, has come.
func (c *threadCall) wake() error {
	if _, err := c.driver.deliver(); err != nil {
		return err
	}
	return c.run.writer.Add(machine.Expire(c.driver.pos.at, c.options.now())...)
}

// resume readies the driver to go on from the head, with its steps counted from the given one.
func (c *threadCall) resume(from int) error {
	d := &c.driver
	if c.run.cancel = d.pos.at.Cancel; c.run.cancel != nil {
		d.dropping = dropToCancel
	}
	d.limit(int32(from))
	return d.restore()
}

// finish runs what follows a begin, and gives the thread up.
func (c *threadCall) finish(next sequel) (err error) {
	d, w, status := &c.driver, c.run.writer, Done
	if next == runThenInput {
		if status, err = c.finishFirst(); err == nil {
			err = d.program.wrap(c.run.thread, c.input(c.write))
		}
	}
	if next == runNothing && len(d.pos.machine.Tasks) > 0 {
		status = Paused
	} else if next != runNothing && err == nil {
		status, err = d.drive()
	}
	var s machine.Standing
	w.View(func() { s = machine.StandingAt(d.pos.at, status) })
	if w.SetStatus(s.Status, s.WakeAt, s.Awaits); s.Status == Failed && err != nil {
		_ = w.Add(&checkpoint.Record{At: d.pos.at.ID, Failure: failureOf(err)}) // Close reports why it cannot be added
	} else if s.Status == Running {
		_ = w.Add(&checkpoint.Record{At: d.pos.at.ID, Drained: true})
	}
	switch closeErr := w.Close(); {
	case closeErr == nil || errors.Is(err, closeErr):
		return err
	default:
		return errors.Join(d.program.wrap(c.run.thread, closeErr), err)
	}
}

// keepHead puts the position of a call that has ended in the cache, if the store has all of it.
// An outdated one is left out, as its writes may need the log that the cache trims.
func (c *threadCall) keepHead() {
	if w, pos := c.run.writer, c.driver.pos; pos != nil && pos.at != nil && !pos.uncommitted && !pos.state.Outdated && w.AllStored() {
		pos.release()
		w.Head.Decoded = pos
		c.driver.program.heads.Put(c.run.thread, w.Head)
	}
}
