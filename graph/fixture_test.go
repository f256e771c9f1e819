package graph_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/conformance"
)

// A sheet is the state of most tests: a channel of each common kind.
type sheet = conformance.State

type (
	values = conformance.Values
	update = conformance.Update
)

var errBoom = errors.New("boom")

// say returns a node that logs text.
func say(text string) graph.Node[sheet] {
	return func(_ context.Context, s *sheet) error {
		s.Log.Append(text)
		return nil
	}
}

// ask returns a node that asks each question in turn, and logs question=answer.
func ask(questions ...string) graph.Node[sheet] {
	return func(ctx context.Context, s *sheet) error {
		for _, q := range questions {
			answer, err := graph.Interrupt[string](ctx, q)
			if err != nil {
				return err
			}
			s.Log.Append(q + "=" + answer)
		}
		return nil
	}
}

// do returns a node that only writes.
func do[S any](write func(*S)) graph.Node[S] {
	return func(_ context.Context, s *S) error {
		write(s)
		return nil
	}
}

// slowly returns a node that takes d to log text, unless its context ends first.
func slowly(d time.Duration, text string) graph.Node[sheet] {
	return func(ctx context.Context, s *sheet) error {
		select {
		case <-time.After(d):
			return say(text)(ctx, s)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// failing returns a node that runs node, and then fails the first few times that it gets that far.
func failing(times int, node graph.Node[sheet]) graph.Node[sheet] {
	var runs atomic.Int64
	return func(ctx context.Context, s *sheet) error {
		if err := node(ctx, s); err != nil || runs.Add(1) > int64(times) {
			return err
		}
		return errBoom
	}
}

// A tally is middleware that counts the executions of each node, in subgraphs too.
type tally struct {
	mu   sync.Mutex
	runs map[string]int
}

func (c *tally) option() graph.Setting {
	if c.runs == nil {
		c.runs = map[string]int{}
	}
	return graph.WithMiddleware(func(ctx context.Context, task graph.Task, next func(context.Context) error) error {
		c.mu.Lock()
		c.runs[task.Node]++
		c.mu.Unlock()
		return next(ctx)
	})
}

// sketch starts a graph with a node for each name, which logs that name.
func sketch(names ...string) *graph.Builder[sheet] {
	b := graph.New[sheet]("test")
	for _, name := range names {
		b.AddNode(name, say(name))
	}
	return b
}

// inSeries adds edges from Start through the nodes.
func inSeries[S any](b *graph.Builder[S], nodes ...string) *graph.Builder[S] {
	from := graph.Start
	for _, to := range nodes {
		b.AddEdge(from, to)
		from = to
	}
	return b
}

// sideBySide adds an edge from Start to each of the nodes.
func sideBySide[S any](b *graph.Builder[S], nodes ...string) *graph.Builder[S] {
	for _, to := range nodes {
		b.AddEdge(graph.Start, to)
	}
	return b
}

// lone starts a graph whose only node is named "only".
func lone[S any](node graph.Node[S], options ...graph.NodeOption) *graph.Builder[S] {
	b := graph.New[S]("test")
	b.AddNode("only", node, options...)
	return inSeries(b, "only")
}

// around starts a graph whose only node, "sub", runs child on the same state.
func around(child *graph.Graph[sheet], options ...graph.NodeOption) *graph.Builder[sheet] {
	b := graph.New[sheet]("outer")
	b.AddSubgraph("sub", child, options...)
	return inSeries(b, "sub")
}

func compiled[S any](t *testing.T, b *graph.Builder[S], options ...graph.Option) *graph.Graph[S] {
	t.Helper()
	g, err := b.Compile(options...)
	require.NoError(t, err)
	return g
}

// remembering compiles a graph on a new in-memory store.
func remembering[S any](t *testing.T, b *graph.Builder[S], options ...graph.Option) *graph.Graph[S] {
	t.Helper()
	return compiled(t, b, append(options, graph.WithCheckpointer(checkpoint.NewMemory()))...)
}

func threadOf[S any](t *testing.T, b *graph.Builder[S], options ...graph.Option) *graph.Thread[S] {
	t.Helper()
	return remembering(t, b, options...).Thread("t")
}

// succeeds returns a function that unwraps the result of a call that must not fail.
func succeeds(t *testing.T) func(*graph.Snapshot[sheet], error) *graph.Snapshot[sheet] {
	return func(s *graph.Snapshot[sheet], err error) *graph.Snapshot[sheet] {
		t.Helper()
		require.NoError(t, err)
		return s
	}
}

// errorOf drops the result of a call.
func errorOf[T any](_ T, err error) error { return err }

func collect[T any](t *testing.T, all iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range all {
		require.NoError(t, err)
		items = append(items, item)
	}
	return items
}

// pastOf reads a thread's checkpoints from its store, oldest first.
func pastOf[S any](t *testing.T, thread *graph.Thread[S]) []*graph.Snapshot[S] {
	t.Helper()
	past := collect(t, thread.History(t.Context()))
	slices.Reverse(past)
	return past
}

// reloaded decodes the state at a thread's newest checkpoint from its store.
func reloaded[S any](t *testing.T, thread *graph.Thread[S]) *S {
	t.Helper()
	return collect(t, thread.History(t.Context()))[0].State
}

// questionsOf returns the text of each pending interrupt.
func questionsOf(t *testing.T, s *graph.Snapshot[sheet]) []string {
	t.Helper()
	texts := make([]string, len(s.Interrupts))
	for i, q := range s.Interrupts {
		require.NoError(t, q.Decode(&texts[i]))
	}
	return texts
}

// bothWays runs test with a way to invoke a graph: once with a checkpointer and once without.
func bothWays[S any](t *testing.T, test func(t *testing.T, invoke func(*graph.Builder[S], func(*S)) (*graph.Snapshot[S], error))) {
	t.Helper()
	t.Run("without a checkpointer", func(t *testing.T) {
		test(t, func(b *graph.Builder[S], input func(*S)) (*graph.Snapshot[S], error) {
			return compiled(t, b).Invoke(t.Context(), input)
		})
	})
	t.Run("on a thread", func(t *testing.T) {
		test(t, func(b *graph.Builder[S], input func(*S)) (*graph.Snapshot[S], error) {
			thread := threadOf(t, b)
			result, err := thread.Invoke(t.Context(), input)
			if err == nil {
				assert.JSONEq(t, jsonOf(t, result.State), jsonOf(t, reloaded(t, thread)), "live and reloaded state differ")
			}
			return result, err
		})
	})
}

// An invoker is what bothWays gives to a test on a sheet.
type invoker = func(*graph.Builder[sheet], func(*sheet)) (*graph.Snapshot[sheet], error)

func jsonOf(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v, json.Deterministic(true))
	require.NoError(t, err)
	return string(data)
}
