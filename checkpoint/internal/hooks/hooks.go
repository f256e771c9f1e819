// Package hooks runs users' code inside a store's transaction without letting
// it crash or stall the store.
package hooks

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/superstep-go/superstep/checkpoint"
)

var (
	// ErrAbandoned means that a hook overran, and may still be using its transaction.
	ErrAbandoned = fmt.Errorf("the hook did not finish within %v", checkpoint.HookTimeout)
	// ErrEnded is the fault of a hook that commits or rolls back.
	ErrEnded = errors.New("a hook must leave its transaction open; return an error to roll it back")
)

// Add attaches fn to the running task's commit. It fails that commit if the
// transaction is not a Tx, which is the kind that the named store has.
func Add[Tx any](ctx context.Context, store string, fn func(context.Context, Tx) error) error {
	if fn == nil {
		return fmt.Errorf("%s.OnCommit was given a nil function", store)
	}
	return checkpoint.AddHook(ctx, func(ctx context.Context, tx any) error {
		own, ok := tx.(Tx)
		if !ok {
			return fmt.Errorf("%[1]s.OnCommit needs a %[1]s store, but the graph's checkpointer is of another kind", store)
		}
		return fn(ctx, own)
	})
}

// Run calls the hooks in order until one fails or panics. When ctx ends or
// [checkpoint.HookTimeout] passes it returns [ErrAbandoned] without waiting.
func Run(ctx context.Context, hooks []checkpoint.Hook, tx any) error {
	ctx, cancel := context.WithTimeout(ctx, checkpoint.HookTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		err := errors.New("the hook ended its goroutine")
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("panic: %v\n\n%s", r, debug.Stack())
			}
			done <- err
		}()
		err = runAll(ctx, hooks, tx)
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return ErrAbandoned
}

func runAll(ctx context.Context, hooks []checkpoint.Hook, tx any) error {
	for _, hook := range hooks {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := hook(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}
