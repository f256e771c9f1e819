package checkpoint_test

import (
	"context"
	"errors"
	"flag"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/reducers"
)

func TestMain(m *testing.M) {
	// A short search, the same each time, unless the command line says otherwise.
	if err := errors.Join(flag.Set("rapid.checks", "25"), flag.Set("rapid.seed", "1")); err != nil {
		panic(err)
	}
	pgtest.Main(m)
}

func onEachStore(t *testing.T, test func(*testing.T, checkpoint.Store)) {
	t.Run("memory", func(t *testing.T) { test(t, checkpoint.NewMemory()) })
	t.Run("sqlite", func(t *testing.T) {
		store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "threads.db"))
		require.NoError(t, err)
		defer store.Close()
		test(t, store)
	})
	t.Run("postgres", func(t *testing.T) {
		store, err := postgres.Open(t.Context(), pgtest.URL(t))
		require.NoError(t, err)
		defer store.Close()
		test(t, store)
	})
}

type notes struct {
	Lines reducers.List[string] `json:"lines"`
}

// review returns a graph that knows nothing of any thread yet. In its one step a
// node writes "checked" while a subgraph pays, asks, and writes the answer.
func review(store checkpoint.Store) *graph.Graph[notes] {
	child := graph.New[notes]("approval")
	child.AddNode("ask", func(ctx context.Context, s *notes) error {
		key, err := graph.Once(ctx, "pay", func(_ context.Context, key string) (string, error) { return "secret " + key, nil })
		if err != nil {
			return err
		}
		answer, err := graph.Interrupt[string](ctx, key)
		s.Lines.Append(answer)
		return err
	})
	child.AddEdge(graph.Start, "ask")

	b := graph.New[notes]("review")
	b.AddNode("check", func(_ context.Context, s *notes) error {
		s.Lines.Append("checked")
		return nil
	})
	b.AddSubgraph("sign", must(child.Compile()))
	b.AddEdge(graph.Start, "check")
	b.AddEdge(graph.Start, "sign")
	return must(b.Compile(graph.WithCheckpointer(store)))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// begin leaves a review waiting for its answer.
func begin(t testing.TB, store checkpoint.Store, thread, line string, options ...graph.RunOption) *graph.Snapshot[notes] {
	t.Helper()
	s, err := review(store).Thread(thread).Invoke(t.Context(), func(s *notes) { s.Lines.Append(line) }, options...)
	require.NoError(t, err)
	require.Equal(t, graph.Interrupted, s.Status)
	return s
}

// finish answers a review and returns its lines.
func finish(t testing.TB, store checkpoint.Store, thread, answer string) []string {
	t.Helper()
	s, err := review(store).Thread(thread).Resume(t.Context(), answer)
	require.NoError(t, err)
	require.Equal(t, graph.Done, s.Status)
	return s.State.Lines.Get()
}

// history returns the lines at each of a review's checkpoints, oldest first.
func history(t testing.TB, store checkpoint.Store, thread string) (lines [][]string) {
	t.Helper()
	for s, err := range review(store).Thread(thread).History(t.Context()) {
		require.NoError(t, err)
		lines = append(lines, s.State.Lines.Get())
	}
	slices.Reverse(lines)
	return lines
}

func entriesOf(t testing.TB, store checkpoint.Store, thread string) []checkpoint.Entry {
	t.Helper()
	_, entries, err := store.Read(t.Context(), checkpoint.Span{Thread: thread, From: 1})
	require.NoError(t, err)
	return entries
}

// tampered is a store whose entries have been changed behind its back.
type tampered struct {
	checkpoint.Store
	change func([]checkpoint.Entry) []checkpoint.Entry
}

func (s tampered) Read(ctx context.Context, span checkpoint.Span) (checkpoint.Thread, []checkpoint.Entry, error) {
	row, entries, err := s.Store.Read(ctx, span)
	if len(entries) > 0 {
		entries = s.change(entries)
	}
	return row, entries, err
}
