package graph

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Branch is one strand of [Parallel].
type Branch[S any] struct {
	// Key names the branch from one run of the node to the next. It must be unique.
	Key string
	Run Node[S]
	// Once makes the whole branch a side effect, as [Once] does a function: when
	// it has finished, its writes and jumps are stored and it never runs again.
	// Its key is [IdempotencyKey].
	Once bool
}

// Parallel runs branches at the same time, inside a node whose draft is s. Each
// gets a draft of its own that starts from s, and its own interrupts and [Once]
// names. When all have finished, their writes are made to s in the order given,
// by the rules of a step.
//
// If any fails or pauses, the others still run to their end, and nothing is
// written. All their interrupts are reported together.
func Parallel[S any](ctx context.Context, s *S, branches ...Branch[S]) error {
	a, l := attemptOf(ctx), layoutOf[S]()
	if a == nil {
		// A node under test is called with no task, so it gets a stand-in.
		return standIn(ctx, l, stateOf(s), func(ctx context.Context, draft state) error {
			return Parallel(ctx, typed[S](draft), branches...)
		})
	}
	parts, names := make([]*attempt, len(branches)), make([]string, len(branches))
	if err := a.enter(); err != nil {
		return err
	}
	err := checkTasks(len(branches))
	if err == nil && stateOf(s) != a.draft {
		err = fmt.Errorf("graph.Parallel needs the draft that goes with its context, in %s", a.label())
	}
	if err != nil {
		err = a.refuse(err)
	}
	for i := 0; err == nil && i < len(branches); i++ {
		names[i], err = a.reserve("graph.Parallel", branches[i].Key)
	}
	if a.leave(); err != nil {
		return err
	}

	errs := make([]error, len(branches))
	for i := range branches {
		parts[i], errs[i] = a.part(ctx, l.newAttempt(a.draft), names[i]), errExited
	}
	a.shutWhile(func() {
		var running sync.WaitGroup
		defer running.Wait()
		for i, b := range branches {
			run := func() {
				errs[i] = runBranch(parts[i], names[i], b.Once, func(ctx context.Context, s state) error {
					return cmp.Or(b.Run(ctx, typed[S](s)), a.drafter().misused())
				})
			}
			if i < len(branches)-1 {
				running.Go(run)
			} else {
				run()
			}
		}
	})
	return a.join(parts, errs)
}

// runBranch runs fn as the whole of part p, and ends it.
func runBranch(p *attempt, name string, once bool, fn nodeFunc) error {
	if !once {
		return p.end(p.call(fn))
	}
	_, err := runOnce(p, name, true, func(bool) (jsontext.Value, error) { return nil, p.call(fn) })
	return err
}

// join takes on what the branches did, if all finished, and otherwise why not.
func (a *attempt) join(parts []*attempt, errs []error) error {
	var failures []error
	var stop error
	for i, p := range parts {
		switch {
		case errs[i] == nil:
			p.reportUnwritten()
		case p.paused() == "":
			failures = append(failures, fmt.Errorf("%s: %w", p.label(), errs[i]))
		default:
			stop = ErrInterrupted
		}
	}
	if len(failures) > 0 {
		stop = joinSome(failures)
	}
	if stop == nil {
		stop = Permanent(a.frame.layout.mergeAll(a.draft, len(parts), func(i int) *attempt { return parts[i] }))
	}
	if err := a.enter(); err != nil {
		return err
	}
	defer a.leave()
	for _, p := range parts {
		a.adopt(p, stop)
	}
	a.failed = a.failed || len(failures) > 0
	return stop
}

// standIn runs fn as a task of no graph, and makes its writes to s.
func standIn(ctx context.Context, l *layout, s state, fn nodeFunc) error {
	p := &program{layout: l, nodes: make([]node, 1)}
	f := new(frame)
	f.init(ctx, p, new(run), &p.settings, s)
	a := l.newAttempt(s)
	a.Context, a.frame = ctx, f
	if err := a.end(a.call(fn)); err != nil {
		return err
	}
	return l.merge(s, a.draft)
}
