package graph

import (
	"context"
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/probe"
)

// prepare checks a call, and says on what terms to take the thread for it.
func (t *Thread[S]) prepare(ctx context.Context, options []RunOption, act action) (c *call, terms checkpoint.SessionOptions, err error) {
	g := t.graph
	switch c, err = g.newCall(options); {
	case err != nil:
		return nil, terms, err
	case g.store == nil:
		return nil, terms, ErrNoCheckpointer
	case c.as != "" && !act.impersonates:
		return nil, terms, errors.New("graph.As is only for Update")
	case c.goingTo != nil && !act.writes:
		return nil, terms, errors.New("graph.GoingTo is only for Invoke and Update")
	case c.discard && !act.writes:
		return nil, terms, errors.New("graph.DiscardPending is only for Invoke and Update")
	}
	version, err := g.register(ctx)
	return c, checkpoint.SessionOptions{
		Create: act.creates && c.at == 0, Graph: g.name, Version: version,
		Wait: c.wait, TTL: c.leaseTTL, Request: c.request, Metadata: c.metadata,
	}, err
}

// open takes the thread's lease and returns a frame with the state to start from.
func (t *Thread[S]) open(ctx context.Context, c *call, terms checkpoint.SessionOptions, act action) (*frame, error) {
	var known *cachedHead
	terms.Known = func() *checkpoint.Log {
		if known = t.graph.heads.take(t.id); known == nil {
			return nil
		}
		return known.log
	}
	session, err := checkpoint.Open(ctx, t.graph.store, t.id, terms)
	if err != nil {
		return nil, t.own(checkpoint.Thread{}, err)
	}
	f := t.newFrame(session, c)
	err = f.load(c, act, known)
	if log := session.Log(); err == nil && !act.writes && log.Thread.Version != terms.Version && len(log.Checkpoints) > 0 {
		// Another version of the graph left it so. Subgraphs are decoded only when
		// they run, which would be after the answer was spent.
		err = f.fits(log.Head)
	}
	if err != nil {
		return nil, errors.Join(err, session.Abandon())
	}
	return f, nil
}

// mayPresume reports whether a call may try the [Thread.shortcut]. Only the store
// knows a repeated request, and only Sync waits for a first commit. A route from Start
// must not run on a state that is merely presumed, nor an input wait part of the way
// through for a busy thread.
func (p *program) mayPresume(c *call, act action) bool {
	if act.writes && (len(p.nodes[p.start].routes) > 0 || c.wait) {
		return false
	}
	return act.expects != "" && c.request == "" && c.at == 0 && c.durability == Sync
}

// shortcut saves a call to the store. It presumes that the thread is as this graph
// left it, or else new, begins the action on that, and takes the lease in the commit
// that stores the outcome. It returns no frame if the presumption was of no use.
func (t *Thread[S]) shortcut(ctx context.Context, c *call, terms checkpoint.SessionOptions, act action) (*frame, how, error) {
	known, log := t.graph.heads.take(t.id), (*checkpoint.Log)(nil)
	switch {
	case known == nil && !act.creates:
		return nil, 0, nil
	case known == nil:
	case known.log.Thread.Status != act.expects || known.log.Thread.Version != terms.Version:
		t.graph.heads.keep(t.id, known)
		return nil, 0, nil
	default:
		log = known.log
	}
	session, err := checkpoint.Presume(ctx, t.graph.store, t.id, log, terms)
	if err != nil {
		return nil, 0, err
	}
	f, row, next := t.newFrame(session, c), session.Log().Thread, untouched
	if err = f.load(c, act, known); err == nil {
		next, err = f.begin(c, act, row)
	}
	if err == nil && session.Secure() == nil {
		return f, next, nil
	}
	switch failure := session.Abandon(); {
	case failure == nil && session.Log().Current(row):
		t.graph.heads.put(t.id, f) // begin refused, but only the true thread can say why
	case failure != nil && !errors.Is(failure, ErrBusy):
		return nil, 0, failure // the commit may have been stored
	}
	return nil, 0, nil
}

func (t *Thread[S]) newFrame(session *checkpoint.Session, c *call) *frame {
	all := new(struct {
		run
		frame
		journal
	})
	all.run = run{thread: t.id, stream: c.stream, durable: true}
	all.probe, _ = session.Context().Value(probe.Key{}).(*probe.Probe)
	f := &all.frame
	f.init(session.Context(), t.graph.program, &all.run, &c.settings, state{})
	f.journal = &all.journal
	f.session, f.request = session, c.request
	return f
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
