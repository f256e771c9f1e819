package exec

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// A Branch is one strand of [Scope.Parallel]. With Once set, it is a side effect.
type Branch struct {
	Key  string
	Run  Func
	Once bool
}

// Parallel runs branches at the same time, each in a scope and on a draft of its own,
// and merges their writes into draft, which must be the scope's.
func (s *Scope) Parallel(ctx context.Context, draft state.Ref, branches []Branch) error {
	err := machine.CheckTasks(len(branches))
	if err == nil && draft != s.Draft.State {
		err = fmt.Errorf("graph.Parallel needs the draft that goes with its context, in %s", s.label())
	}
	if err != nil {
		return s.locked(func(r *requests) error { return r.refuse(err) })
	}
	scopes, outcomes := make([]*Scope, len(branches)), make([]machine.Outcome, len(branches))
	for i, b := range branches {
		name, err := s.Reserve("graph.Parallel", b.Key)
		if err != nil {
			return err
		}
		inner := s.inner(ctx, name)
		inner.Draft = s.Env.Graph.Decoder.Layout.NewDraft(draft, inner)
		inner.Draft.ReadOnly = s.Draft.ReadOnly
		scopes[i], outcomes[i] = inner, machine.Failure(fault.ErrExited)
	}
	s.Draft.Block(func() {
		RunAll(context.WithoutCancel(ctx), nil, len(branches), func(i int) {
			i = (i + len(branches) - 1) % len(branches) // the node's own goroutine takes the last
			outcomes[i] = s.runBranch(scopes[i], &branches[i])
		})
	})
	return s.join(scopes, outcomes)
}

// runBranch runs a branch and ends its scope. One that was a side effect when it was stored stays one.
func (s *Scope) runBranch(inner *Scope, b *Branch) machine.Outcome {
	if name := strings.TrimSuffix(inner.path(), "/"); b.Once || s.Attempt.stored(name) != nil {
		return inner.once(s, name, false, branchEffect(b.Run))
	}
	return inner.end(cmp.Or(inner.call(b.Run), s.misuse()))
}

// A branchEffect has no result but its writes and jumps.
type branchEffect Func

func (b branchEffect) Run(inner *Scope) error { return inner.call(Func(b)) }
func (branchEffect) Result(bool) (any, error) { return nil, nil }
func (branchEffect) Restore(any) error        { return nil }

// join takes on what the branches did, if all finished, and otherwise why not.
func (s *Scope) join(scopes []*Scope, outcomes []machine.Outcome) error {
	var failures []error
	var stop error
	for i, o := range outcomes {
		if o.State == machine.Failed {
			failures = append(failures, fmt.Errorf("%s: %w", scopes[i].label(), o.Err()))
		}
		stop = cmp.Or(stop, o.Err())
	}
	if len(failures) > 0 {
		stop = fault.Join(failures)
	} else if stop == nil {
		nth, label := func(i int) *state.Draft { return scopes[i].Draft }, func(i int) string { return scopes[i].label() }
		stop = fault.Permanent(s.Env.Graph.Decoder.Layout.MergeAll(s.Draft.State, len(scopes), nth, label))
	}
	return s.locked(func(r *requests) error {
		for i, o := range outcomes {
			if stop == nil || o.State != machine.Done {
				r.adopt(scopes[i].requests.Load(), o)
			}
		}
		r.failed = r.failed || len(failures) > 0
		return stop
	})
}

// StandIn runs fn as a task of no graph, and makes its writes to s.
func StandIn[S any](ctx context.Context, s *S, fn Func) error {
	g := &Graph{Wiring: machine.Graph{Nodes: make([]machine.Wiring, 1)}, Nodes: make([]Node, 1), Allocate: Allocator[S]}
	g.Decoder.Layout = state.LayoutOf[S]()
	a := (&Env{Graph: g, Run: new(Run), Nesting: TopLevel}).NewAttempt(ctx, state.Of(s), Site{})
	if o := a.Run(fn); o.Err() != nil {
		return o.Err()
	}
	return a.draft.MergeInto(state.Of(s))
}
