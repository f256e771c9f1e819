package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/probe"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// An action is what sets one of a thread's calls apart from the others.
type action struct {
	// creates means that the thread may be empty, and rewinds that the call
	// forks even from the head. writes admits GoingTo, and impersonates As.
	creates, rewinds, writes, impersonates bool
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
	f, c, err := t.open(ctx, options, act)
	if err != nil {
		return nil, t.wrap(err)
	}
	// This lets go of the lease if a node or middleware ends the goroutine.
	defer f.session.Abandon() //nolint:errcheck // it is already closed otherwise

	row := f.session.Log().Thread
	next, err := f.begin(c, act, row)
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

	status := Done
	if next != stay {
		status, err = f.drive(next != afresh)
	} else if len(f.tasks) > 0 {
		status = Paused
	}
	var pending []checkpoint.Pending
	f.session.View(func() { pending = f.head.Pending() })
	status, wakeAt := standing(status, pending)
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

// open takes the thread's lease and returns a frame with the state to start from.
func (t *Thread[S]) open(ctx context.Context, options []RunOption, act action) (*frame, *call, error) {
	g := t.graph
	c, err := g.newCall(options)
	switch {
	case err != nil:
		return nil, nil, err
	case g.store == nil:
		return nil, nil, ErrNoCheckpointer
	case c.as != "" && !act.impersonates || (c.goingTo != nil || c.discard) && !act.writes:
		return nil, nil, errors.New("graph.As is for Update, and graph.GoingTo and graph.DiscardPending are for Invoke and Update")
	}
	version, err := g.register(ctx)
	if err != nil {
		return nil, nil, err
	}
	var known *cachedHead
	session, err := checkpoint.Open(ctx, g.store, t.id, checkpoint.SessionOptions{
		Create: act.creates && c.at == 0, Graph: g.name, Version: version,
		Wait: c.wait, TTL: c.leaseTTL, Request: c.request, Metadata: c.metadata,
		Known: func() *checkpoint.Log {
			if known = g.heads.take(t.id); known == nil {
				return nil
			}
			return known.log
		},
	})
	if err != nil {
		return nil, nil, t.own(checkpoint.Thread{}, err)
	}

	all := new(struct {
		run
		frame
		journal
	})
	all.run = run{thread: t.id, stream: c.stream, durable: true}
	all.probe, _ = ctx.Value(probe.Key{}).(*probe.Probe)
	f := &all.frame
	f.init(session.Context(), g.program, &all.run, &c.settings, state{})
	f.journal = &all.journal
	f.session, f.request = session, c.request
	err = f.load(c, act, known)
	if log := session.Log(); err == nil && !act.writes && log.Thread.Version != version && len(log.Checkpoints) > 0 {
		// Another version of the graph left it so. Subgraphs are decoded only when
		// they run, which would be after the answer was spent.
		err = f.fits(log.Head)
	}
	if err != nil {
		return nil, nil, errors.Join(err, session.Abandon())
	}
	return f, c, nil
}

// load gives the frame the state at the head, or at the checkpoint to fork from.
func (f *frame) load(c *call, act action, known *cachedHead) error {
	head := f.session.Log().Head
	if head == nil && (!act.creates || c.at != 0) {
		return ErrEmptyThread
	}
	incarnation := f.session.Log().Thread.Incarnation
	id := &identity{incarnation, incarnation}
	f.run.known.Store(id)
	if head == nil {
		f.state = f.layout.clone(f.layout.empty)
		if p := f.run.probe; p != nil && p.Seed != "" {
			return id.seed.UnmarshalText([]byte(p.Seed))
		}
		return nil
	}
	if c.at != 0 && (c.at != head.ID || act.rewinds) && !f.session.Repeated() {
		if err := f.session.Rewind(c.at, c.request); err != nil {
			return err
		}
		head, f.forked = f.session.Log().Head, true
	}
	if known == nil || known.log != f.session.Log() {
		s, err := f.decode(head)
		if err != nil {
			return err
		}
		known = &cachedHead{stored: s}
	}
	f.adopt(known.stored)
	f.head, f.step = head, int32(head.Step)
	f.run.epoch.Store(head.Epoch)
	if err := id.seed.UnmarshalText([]byte(head.StepSeed)); err != nil {
		return fmt.Errorf("the seed of checkpoint %d: %w", head.ID, err)
	}
	return nil
}

// begin lets the action make its change, unless an earlier delivery did.
func (f *frame) begin(c *call, act action, row checkpoint.Thread) (next how, err error) {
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
	f.session.SetStatus(Running, time.Time{})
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

// impersonate returns the node that an update writes as.
func (f *frame) impersonate(c *call) (schedule.Node, error) {
	switch {
	case c.as == Start || c.as == "" && (f.head == nil || c.goingTo != nil):
		return f.start, nil
	case c.as != "":
		return f.lookup(c.as)
	case f.head.By == "":
		return 0, ErrAmbiguousUpdate
	default:
		return f.storedNode(f.head.By)
	}
}

// standToUpdate restores the head's step for an update to commit, without its
// results if they conflict. With DiscardPending, nothing of it is kept.
func (f *frame) standToUpdate(c *call) error {
	if f.discard = c.discard; c.discard {
		return nil
	}
	if err := f.standAt(f.head); err != nil {
		return err
	}
	if _, err := f.view(); err != nil {
		f.discard = true
		for i := range f.tasks {
			f.tasks[i].done = nil
		}
	}
	return nil
}

// standing refines why a run stopped by what it waits for, and says when to wake it.
func standing(status Status, pending []checkpoint.Pending) (_ Status, wakeAt time.Time) {
	asks := false
	for _, p := range pending {
		asks = asks || !p.Sleep
		if !p.Deadline.IsZero() && (wakeAt.IsZero() || p.Deadline.Before(wakeAt)) {
			wakeAt = p.Deadline
		}
	}
	switch {
	case status == Paused && asks:
		status = Interrupted
	case status == Interrupted && !asks:
		status = Sleeping
	}
	return cmp.Or(status, Failed), wakeAt
}
