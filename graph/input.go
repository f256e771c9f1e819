package graph

import "context"

// runEarly runs an input before its thread is opened, so that its writes can be
// stored by the commit that takes the lease. It returns a stand-in that makes those
// writes, on any state and as often as need be: the input is called only once.
//
// The input gets a blind draft, which records writes and knows no values. At its
// first read, open is called for a frame with the true state. If there is none the
// call has been refused, and the input ends on an empty one.
func (p *program) runEarly(input nodeFunc, open func() *frame) nodeFunc {
	a := p.layout.newAttempt(p.layout.empty)
	a.frame, a.node, a.index, a.blind = &frame{program: p, run: new(run), nesting: &topLevel}, p.start, noTask, true
	a.more().see = func() {
		if f := open(); f == nil {
			a.blind = false
		} else if err := a.rebase(f); err != nil {
			a.fault(err)
		}
	}
	err := a.end(a.call(input))
	return func(_ context.Context, draft state) error {
		if err != nil {
			return err
		}
		return p.layout.merge(draft, a.draft)
	}
}

// rebase turns a blind draft into one of f's state, with the writes made so far.
func (a *attempt) rebase(f *frame) error {
	defer func() { a.blind = false }()
	l := f.layout
	if err := l.intact(a.draft); err != nil {
		return err
	}
	seeing := l.newAttempt(f.state)
	seeing.frame, seeing.node, seeing.index, seeing.step = f, a.node, a.index, f.step
	for _, i := range l.ephemeral {
		l.expire(seeing.draft, i)
	}
	err := l.merge(seeing.draft, a.draft)
	l.assign(a.draft, seeing.draft)
	l.bind(a.draft, a)
	a.frame, a.step = f, f.step
	return err
}
