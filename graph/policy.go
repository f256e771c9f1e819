package graph

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// A NodeOption configures a node: [Retry], [Timeout], [OnError], [Cache],
// [Deferred], [GoesTo], [Calls], [Droppable], [OnDrop], [AddOnce], [RemoveOnce] or [RenameOnce].
type NodeOption interface {
	apply(*policy, *state.Layout) error
}

type policy struct {
	retry     Retry
	timeout   time.Duration
	onError   func(context.Context, state.Ref, error) error
	cache     *nodeCache
	deferred  bool
	goesTo    []string
	calls     []*program
	changes   exec.Changes
	droppable bool
	onDrop    exec.Func
	// isSubgraph means that the node only runs calls[0], perhaps on its own state.
	isSubgraph, sharesState bool
}

type nodeOption func(*policy, *state.Layout) error

func (o nodeOption) apply(p *policy, l *state.Layout) error { return o(p, l) }

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return fault.Stopped(ctx)
	}
}

// Timeout fails an attempt with [ErrTimeout] once it has run for d. Its context
// is cancelled and it is abandoned: nothing that it does afterwards counts, except
// that a [Once] which is under way still has its result kept.
func Timeout(d time.Duration) NodeOption {
	return nodeOption(func(p *policy, _ *state.Layout) error {
		if p.timeout = d; d < 0 {
			return errors.New("its time-out is negative")
		}
		return nil
	})
}

// OnError has handle stand in for a node whose last attempt failed. It gets a
// fresh draft. If it returns nil the task has finished; if it also calls [Goto]
// or sends, that replaces the node's edges, which is how to reach a fallback.
func OnError[S any](handle func(ctx context.Context, s *S, err error) error) NodeOption {
	return nodeOption(func(p *policy, l *state.Layout) error {
		p.onError = func(ctx context.Context, s state.Ref, err error) error { return handle(ctx, state.As[S](s), err) }
		if handle == nil {
			return errors.New("its error handler is nil")
		}
		return sameState[S](l, "its error handler")
	})
}

func sameState[S any](l *state.Layout, what string) error {
	if other := state.LayoutOf[S](); other != l {
		return fmt.Errorf("%s is for the state %v, not %v", what, other.Type, l.Type)
	}
	return nil
}

// Deferred holds a triggered node back until nothing else is planned.
func Deferred() NodeOption {
	return nodeOption(func(p *policy, _ *state.Layout) error {
		p.deferred = true
		return nil
	})
}

// GoesTo declares where a node may [Goto] or send. Compile checks the names, and they are drawn.
func GoesTo(nodes ...string) NodeOption {
	return nodeOption(func(p *policy, _ *state.Layout) error {
		p.goesTo = append(p.goesTo, nodes...)
		return nil
	})
}

// Calls declares that a node runs child with [Graph.Call], to be drawn, and to
// be covered by [Graph.Check]. It is required if child has an [OnCancel] node.
func Calls[C any](child *Graph[C]) NodeOption {
	return nodeOption(func(p *policy, _ *state.Layout) error {
		if child == nil {
			return errors.New("its subgraph is nil")
		}
		p.calls = append(p.calls, child.program)
		return nil
	})
}
