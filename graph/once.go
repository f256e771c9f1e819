package graph

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// Once runs a side effect and stores its result, so that when the node runs
// again, after a retry, an interrupt or a crash, it gets that result and fn does
// not run. An error is not stored. name must be unique in this run of the node.
//
// A crash between the effect and the storing does run fn again, with the same
// idempotency key: hand that to the service that you call. The key is new in a
// replay, a fork, a copy, or a thread that reuses a deleted one's id.
//
// A node must reach the effects that it has stored before it starts a new one. If it
// does not, the error is [ErrIncompatible]; see [RenameOnce].
//
// fn must not write to the state; write what it returns. ctx must be the node's, or
// derive from it: with any other, Once just calls fn, with a random key.
func Once[T any](ctx context.Context, name string, fn func(ctx context.Context, key string) (T, error)) (T, error) {
	if exec.ScopeOf(ctx) == nil {
		return fn(ctx, uuid.NewString())
	}
	e := &effect[T]{once: fn}
	return e.resultUnless(e.do(ctx, name))
}

// Record is [Once] for a result that costs time or money to get, and changes nothing in
// the world, such as a model's reply. It is stored with the task's next commit, and does
// not hold up an update, a rollback or new input as a side effect does.
func Record[T any](ctx context.Context, name string, fn func(ctx context.Context) (T, error)) (T, error) {
	if exec.ScopeOf(ctx) == nil {
		return fn(ctx)
	}
	e := &effect[T]{record: fn}
	return e.resultUnless(e.do(ctx, name))
}

// An effect is the function of a [Once] or of a [Record], and its result.
type effect[T any] struct {
	once   func(context.Context, string) (T, error)
	record func(context.Context) (T, error)
	plan   *codec.Plan
	// kept means that result stays as it is, for a later attempt.
	kept   bool
	result T
}

func (e *effect[T]) do(ctx context.Context, name string) error {
	s := exec.ScopeOf(ctx)
	if e.plan = codec.For[T](); e.plan.Err != nil {
		s.Fail(fault.Wrapf(e.plan.Err, "the result of graph.Once %q", name))
	}
	return s.Once(ctx, name, e.record != nil, e)
}

func (e *effect[T]) resultUnless(err error) (T, error) {
	if err != nil {
		return *new(T), err
	} else if e.kept {
		return codec.Clone(e.plan, e.result), nil
	}
	return e.result, nil
}

func (e *effect[T]) Run(inner *exec.Scope) (err error) {
	if e.record != nil {
		e.result, err = e.record(inner)
	} else {
		e.result, err = e.once(inner, inner.Key())
	}
	return err
}

func (e *effect[T]) Result(kept bool) (any, error) {
	e.kept = kept
	return &e.result, fault.Wrapf(codec.Normalize(e.plan, &e.result), "its result")
}

func (e *effect[T]) Restore(result any) error {
	if data, stored := result.(jsontext.Value); stored {
		return codec.Load(data, &e.result)
	} else if kept, ok := result.(*T); ok {
		e.result = codec.Clone(e.plan, *kept)
		return nil
	}
	return errors.New("an earlier attempt gave a result of another type")
}

// RenameOnce declares that a node's side effect, branch or subgraph call had an older
// name. It keeps its result and its idempotency key. A name inside a branch follows
// the branch's key and a slash, as in "card/charge".
func RenameOnce(old, current string) NodeOption {
	return nodeOption(func(p *policy, l *state.Layout) error {
		rename(&p.changes.Renamed, current, old)
		return RemoveOnce(old).apply(p, l)
	})
}

// RemoveOnce declares that a node no longer has a side effect that its tasks may have stored.
func RemoveOnce(name string) NodeOption {
	return nodeOption(func(p *policy, _ *state.Layout) error {
		if p.changes.Exempt == nil {
			p.changes.Exempt = map[string]bool{}
		}
		p.changes.Exempt[name] = true
		return nil
	})
}

// AddOnce declares that a node has a new side effect ahead of ones that its tasks may have stored.
func AddOnce(name string) NodeOption { return RemoveOnce(name) }

// A Past is what earlier runs of a task have stored for one of its branches. A node that
// has changed its branches can use it to stay as it was for a task that is under way.
type Past struct {
	// Asked means that the branch has asked a question. Done means that it was a side
	// effect and has finished. Begun means that anything is stored for it or inside it.
	Asked, Begun, Done bool
	// Format is the [checkpoint.Format] in which the task was planned, or 0 with no checkpointer.
	Format int
}

// PastOf describes the branch under these keys, one inside the other. With no keys it
// describes the task, or the branch, that ctx belongs to.
func PastOf(ctx context.Context, keys ...string) Past { return Past(exec.ScopeOf(ctx).Past(keys)) }
