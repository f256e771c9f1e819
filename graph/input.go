package graph

import (
	"context"
	"errors"
	"iter"
)

// An earlyInput is an input that is run before its thread is opened, so that its
// writes can be stored by the commit that takes the lease. It gets a blind draft,
// which records writes and knows no values. If it reads, it is held at that read
// until the thread's state is known. Either way it is called only once.
type earlyInput struct {
	attempt *attempt
	// held means that it waits to read. resume lets it go on, and stop unwinds it.
	held   bool
	resume func() (struct{}, bool)
	stop   func()
	err    error
}

var errUnwound = errors.New("the call was refused while its input waited to read")

// runEarly runs input to its end or its first read. The caller must stop it.
func (p *program) runEarly(input nodeFunc) *earlyInput {
	a := p.layout.newAttempt(p.layout.empty)
	a.frame, a.blind = &frame{program: p}, true
	e := &earlyInput{attempt: a}
	e.resume, e.stop = iter.Pull(func(yield func(struct{}) bool) {
		a.more().awaitState = func() {
			if !yield(struct{}{}) {
				panic(errUnwound)
			}
		}
		e.err = a.end(a.call(input))
	})
	_, e.held = e.resume()
	return e
}

// finish stands in for the input: it makes the writes so far on the true draft, and
// lets a held input go on with that. Unless it is held, it can be called again.
func (e *earlyInput) finish(ctx context.Context, draft state) error {
	if e.err != nil {
		return e.err
	}
	l, blind := e.attempt.frame.layout, e.attempt.draft
	if err := l.intact(blind); err != nil {
		return err
	}
	if err := l.merge(draft, blind); err != nil || !e.held {
		return err
	}
	l.move(attemptOf(ctx), blind)
	e.resume()
	return e.err
}
