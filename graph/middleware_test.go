package graph_test

import (
	"cmp"
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/superstep-go/superstep/graph"
)

func TestMiddlewareWrapsEachAttemptOutermostFirst(t *testing.T) {
	var trace []string
	note := func(name string) graph.Middleware {
		return func(ctx context.Context, task graph.Task, next func(context.Context) error) error {
			trace = append(trace, fmt.Sprint(name, " ", task.Path, " ", task.Node, " ", task.Attempt))
			return next(ctx)
		}
	}
	child := compiled(t, lone(failing(1, say("a")), graph.Retry{Attempts: 2, Delay: 1}), graph.WithMiddleware(note("child")))
	thread := threadOf(t, around(child), graph.WithMiddleware(note("graph")))
	succeeds(t)(thread.Invoke(t.Context(), nil, graph.WithMiddleware(note("call"))))
	assert.Equal(t, []string{
		"graph [] sub 1", "call [] sub 1",
		"graph [sub] only 1", "call [sub] only 1", "child [sub] only 1",
		"graph [sub] only 2", "call [sub] only 2", "child [sub] only 2",
	}, trace)
}

func TestMiddlewareCanPassValuesRefuseOrAsk(t *testing.T) {
	type userKey struct{}
	gate := graph.WithMiddleware(func(ctx context.Context, task graph.Task, next func(context.Context) error) error {
		user, err := graph.Interrupt[string](ctx, "who runs "+task.Node+"?")
		if err != nil || user == "" {
			return cmp.Or(err, errBoom)
		}
		return next(context.WithValue(ctx, userKey{}, user))
	})
	ok, g := succeeds(t), remembering(t, lone(func(ctx context.Context, s *sheet) error { return say(ctx.Value(userKey{}).(string))(ctx, s) }), gate)
	for _, id := range []string{"allowed", "refused"} {
		assert.Equal(t, []string{"who runs only?"}, questionsOf(t, ok(g.Thread(id).Invoke(t.Context(), nil))))
	}
	assert.Equal(t, []string{"dana"}, ok(g.Thread("allowed").Resume(t.Context(), "dana")).State.Log.Get())
	assert.ErrorIs(t, errorOf(g.Thread("refused").Resume(t.Context(), "")), errBoom)
}

func TestRunMiddlewareWrapsEachCallAndEachSubgraph(t *testing.T) {
	var trace []string
	ok, thread := succeeds(t), threadOf(t, around(compiled(t, lone(ask("q")))), graph.WithRunMiddleware(
		func(ctx context.Context, at graph.Place, next func(context.Context) (graph.Status, error)) (graph.Status, error) {
			status, err := next(ctx)
			trace = append(trace, fmt.Sprint(at.Graph, " ", at.Path, " ", status))
			return status, err
		}))
	ok(thread.Invoke(t.Context(), nil))
	ok(thread.Resume(t.Context(), "a"))
	assert.Equal(t, []string{"test [sub] interrupted", "outer [] interrupted", "test [sub] done", "outer [] done"}, trace)
}
