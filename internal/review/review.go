// Package review is the graph with which tests make threads for package checkpoint
// to copy, prune, seal and damage.
package review

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// State is what a review has written.
type State struct {
	Lines reducers.List[string] `json:"lines"`
}

// Graph returns a graph that knows nothing of any thread yet. In its one step a
// node writes "checked" while a subgraph pays, asks, and writes the answer.
func Graph(store checkpoint.Store) *graph.Graph[State] {
	child := graph.New[State]("approval")
	child.AddNode("ask", func(ctx context.Context, s *State) error {
		key, err := graph.Once(ctx, "pay", func(_ context.Context, key string) (string, error) { return "secret " + key, nil })
		if err != nil {
			return err
		}
		answer, err := graph.Interrupt[string](ctx, key)
		s.Lines.Append(answer)
		return err
	})
	child.AddEdge(graph.Start, "ask")

	b := graph.New[State]("review")
	b.AddNode("check", func(_ context.Context, s *State) error {
		s.Lines.Append("checked")
		return nil
	})
	b.AddSubgraph("sign", compile(child))
	b.AddEdge(graph.Start, "check")
	b.AddEdge(graph.Start, "sign")
	return compile(b, graph.WithCheckpointer(store))
}

// Begin leaves a review waiting for its answer.
func Begin(t testing.TB, store checkpoint.Store, thread, line string, options ...graph.InvokeOption) *graph.Snapshot[State] {
	t.Helper()
	s, err := Graph(store).Thread(thread).Invoke(t.Context(), func(s *State) { s.Lines.Append(line) }, options...)
	require.NoError(t, err)
	require.Equal(t, graph.Interrupted, s.Status)
	return s
}

// Finish answers a review and returns its lines.
func Finish(t testing.TB, store checkpoint.Store, thread, answer string) []string {
	t.Helper()
	s, err := Graph(store).Thread(thread).Resume(t.Context(), answer)
	require.NoError(t, err)
	require.Equal(t, graph.Done, s.Status)
	return s.State.Lines.Get()
}

// History returns the lines at each of a review's checkpoints, oldest first.
func History(t testing.TB, store checkpoint.Store, thread string) (lines [][]string) {
	t.Helper()
	for s, err := range Graph(store).Thread(thread).History(t.Context()) {
		require.NoError(t, err)
		lines = append(lines, s.State.Lines.Get())
	}
	slices.Reverse(lines)
	return lines
}

// Entries returns a thread's whole log.
func Entries(t testing.TB, store checkpoint.Store, thread string) []checkpoint.Entry {
	t.Helper()
	_, entries, err := store.Read(t.Context(), checkpoint.Span{Thread: thread, From: 1})
	require.NoError(t, err)
	return entries
}

func compile(b *graph.Builder[State], options ...graph.Option) *graph.Graph[State] {
	g, err := b.Compile(options...)
	if err != nil {
		panic(err)
	}
	return g
}
