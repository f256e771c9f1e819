package graph

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
)

// An action is what sets one of a thread's calls apart from the others.
type action struct {
	// creates means that the thread may be empty, and rewinds that the call
	// forks even from the head. writes admits GoingTo, and impersonates As.
	creates, rewinds, writes, impersonates bool
	// expects, if set, is the status that the call usually finds the thread in.
	expects Status
	// input is what begin finds in [call.input], perhaps run early.
	input nodeFunc
	// begin makes the call's own change, given a frame with the head's state. If
	// it fails, nothing is saved.
	begin func(*frame, *call) (how, error)
}

// how is what follows an action's begin.
type how int

const (
	afresh     how = iota // run the tasks that it planned
	onward                // run the head's tasks, past any breakpoint
	recovering            // run them, but nobody has asked to pass a breakpoint
	stay                  // run nothing
	untouched             // leave the thread as it was
)

// act takes the thread, lets the action begin, runs what follows and lets go.
func (t *Thread[S]) act(ctx context.Context, options []RunOption, act action) (*Snapshot[S], error) {
	c, terms, err := t.prepare(ctx, options, act)
	if err != nil {
		return nil, t.wrap(err)
	}
	var f *frame
	// This lets go of the lease if an input, a node or middleware ends the goroutine.
	defer func() {
		if f != nil {
			_ = f.session.Abandon()
		}
	}()
	open := func() *frame {
		if f == nil && err == nil {
			f, err = t.open(ctx, c, terms, act)
		}
		return f
	}
	next, begun := untouched, false
	if c.input = act.input; ctx.Err() == nil && t.graph.mayPresume(c, act) {
		if c.input != nil {
			c.input = t.graph.runEarly(c.input, open)
		}
		if f == nil && err == nil {
			f, next, err = t.shortcut(ctx, c, terms, act)
			begun = f != nil
		}
	}
	if open() == nil {
		return nil, t.wrap(err)
	}

	row := f.session.Log().Thread
	if !begun {
		next, err = f.begin(c, act, row)
	}
	if err != nil || next == untouched {
		var result *Snapshot[S]
		if err == nil {
			result = t.snapshotOf(f, row.Status, row.Revision)
		}
		if f.session.Abandon() == nil && f.session.Log().Current(row) {
			t.graph.heads.put(t.id, f)
		}
		return result, t.wrap(err)
	}
	return t.carryOn(f, next)
}

// carryOn runs what follows a begin, and closes the session.
func (t *Thread[S]) carryOn(f *frame, next how) (_ *Snapshot[S], err error) {
	status := Done
	if next != stay {
		status, err = f.drive(next != afresh)
	} else if len(f.tasks) > 0 {
		status = Paused
	}
	var wakeAt time.Time
	f.session.View(func() { status, wakeAt = standing(status, f.head, f.head.Pending()) })
	f.session.SetStatus(status, wakeAt)
	if closeErr := f.session.Close(); closeErr != nil {
		if errors.Is(err, closeErr) {
			return nil, err
		}
		return nil, errors.Join(t.wrap(closeErr), err)
	}
	var result *Snapshot[S]
	if err == nil {
		result = t.snapshotOf(f, status, f.session.Log().Thread.Revision)
	}
	t.graph.heads.put(t.id, f)
	return result, err
}

// begin lets the action make its change, unless an earlier delivery did.
func (f *frame) begin(c *call, act action, row checkpoint.Thread) (next how, err error) {
	f.session.SetStatus(Running, time.Time{})
	switch {
	case !f.session.Repeated():
		if next, err = act.begin(f, c); err != nil {
			return next, err
		}
	case !act.impersonates && f.session.Log().Request == c.request && (row.Status == Running || row.Status == Failed):
		next, f.request = recovering, ""
	default:
		next = untouched
	}
	if next == afresh || next == stay {
		return next, nil
	}
	if next != untouched {
		// A run that died just as it reached a breakpoint never reported it.
		pass := next == onward && row.Status != Running && f.head.AtBreakpoint()
		if pass || f.request != "" && !f.forked {
			err = f.session.Add(&checkpoint.Record{At: f.head.ID, Pass: pass, Request: f.request})
		}
		f.request = ""
		err = cmp.Or(err, f.wake())
	}
	return next, cmp.Or(err, f.standAt(f.head))
}

// standing refines why a run stopped by what it waits for, and says when to wake it.
func standing(status Status, head *checkpoint.Checkpoint, pending []checkpoint.Pending) (_ Status, wakeAt time.Time) {
	wakeBy := func(t time.Time) {
		if !t.IsZero() && (wakeAt.IsZero() || t.Before(wakeAt)) {
			wakeAt = t
		}
	}
	asks := false
	for _, p := range pending {
		asks = asks || !p.Sleep
		wakeBy(p.Deadline)
	}
	for _, d := range awaited(head) {
		wakeBy(d.Time)
	}
	switch {
	case status == Paused && asks:
		status = Interrupted
	case status == Interrupted && !asks:
		status = Sleeping
	}
	return cmp.Or(status, Failed), wakeAt
}
