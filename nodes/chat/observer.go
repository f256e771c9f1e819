package chat

import (
	"context"
	"slices"
)

// An Observer is told of each call made through [Generate] and [Tool.Call]. It
// must be safe for concurrent use, and must not modify what it is shown.
//
// Each method returns the context in which the call runs, and a function that
// gets the outcome: the reply with its usage, or the tool's result.
type Observer interface {
	StartModel(ctx context.Context, model string, req Request) (_ context.Context, end func(Message, error))
	StartTool(ctx context.Context, call ToolCall) (_ context.Context, end func(Message, error))
}

type observersKey struct{}

// WithObserver returns a context whose calls are reported to o, as well as to
// the observers that ctx already has.
func WithObserver(ctx context.Context, o Observer) context.Context {
	observers, _ := ctx.Value(observersKey{}).([]Observer)
	return context.WithValue(ctx, observersKey{}, append(slices.Clip(observers), o))
}

// observe starts a call on each observer, and returns a function that ends them all.
func observe(
	ctx context.Context, start func(context.Context, Observer) (context.Context, func(Message, error)),
) (context.Context, func(Message, error)) {
	observers, _ := ctx.Value(observersKey{}).([]Observer)
	end := func(Message, error) {}
	for _, o := range observers {
		outer := end
		inner, endInner := start(ctx, o)
		ctx, end = inner, func(m Message, err error) { endInner(m, err); outer(m, err) }
	}
	return ctx, end
}
