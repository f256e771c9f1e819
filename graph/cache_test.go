package graph_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

func byLast(s *sheet) string { return s.Last.Get() }

func TestACacheReusesWritesAndJumpsUntilItsTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const work graph.Target[int] = "work"
		runs := 0
		b := lone(func(ctx context.Context, s *sheet) error {
			runs++
			s.Sum.Add(1)
			return work.Send(ctx, runs)
		}, graph.Cache(time.Minute, byLast))
		graph.AddWorker(b, work, func(ctx context.Context, s *sheet, n int) error { return say(fmt.Sprint("run ", n))(ctx, s) })
		g := remembering(t, b)
		invoke := func(key string, sum int) values {
			thread := g.Thread(uuid.NewString())
			succeeds(t)(thread.Invoke(t.Context(), update{Last: &key, Sum: &sum}.Write))
			return reloaded(t, thread).Values()
		}
		assert.Equal(t, values{Last: "a", Sum: 1, Log: []string{"run 1"}}, invoke("a", 0))
		assert.Equal(t, values{Last: "b", Sum: 1, Log: []string{"run 2"}}, invoke("b", 0))
		time.Sleep(time.Minute - time.Nanosecond)
		assert.Equal(t, values{Last: "a", Sum: 11, Log: []string{"run 1"}}, invoke("a", 10))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, values{Last: "a", Sum: 1, Log: []string{"run 3"}}, invoke("a", 0))
	})
}

func TestACacheWithNoKeyGoesByTheWholeStateAndTheArgument(t *testing.T) {
	const work graph.Target[int] = "work"
	var ran []string
	b := lone(func(ctx context.Context, _ *sheet) error { return work.Send(ctx, 1, 2, 1) })
	graph.AddWorker(b, work, func(_ context.Context, s *sheet, n int) error {
		ran = append(ran, fmt.Sprint(s.Last.Get(), n))
		s.Sum.Add(n)
		return nil
	}, graph.Cache[sheet](time.Hour, nil))
	g := compiled(t, b, graph.WithMaxConcurrency(1))
	for _, last := range []string{"a", "b", "a"} {
		assert.Equal(t, 4, succeeds(t)(g.Invoke(t.Context(), update{Last: &last}.Write)).State.Sum.Get())
	}
	assert.Equal(t, []string{"a1", "a2", "b1", "b2"}, ran)
}

func TestRoutesRunAfterACachedNode(t *testing.T) {
	b := lone(say("cached"), graph.Cache(time.Hour, func(*sheet) string { return "" }))
	b.AddNode("a", say("a"))
	b.AddNode("b", say("b"))
	b.AddConditionalEdges("only", func(_ context.Context, s *sheet) (string, error) { return s.Last.Get(), nil }, "a", "b")
	g := compiled(t, b)
	for _, to := range []string{"a", "b"} {
		assert.Equal(t, []string{"cached", to}, succeeds(t)(g.Invoke(t.Context(), update{Last: &to}.Write)).State.Log.Get())
	}
}

func TestAFailureIsNeverCached(t *testing.T) {
	g := compiled(t, lone(failing(1, say("real")), graph.Cache(time.Hour, byLast),
		graph.OnError(func(ctx context.Context, s *sheet, _ error) error { return say("stand-in")(ctx, s) })))
	for _, want := range []string{"stand-in", "real"} {
		assert.Equal(t, []string{want}, succeeds(t)(g.Invoke(t.Context(), nil)).State.Log.Get())
	}
}

func TestOneThreadsAnswerNeverReachesAnotherThroughACache(t *testing.T) {
	cached := graph.Cache(time.Hour, byLast)
	inOnce := func(ctx context.Context, s *sheet) error {
		answer, err := graph.Once(ctx, "k", func(ctx context.Context, _ string) (string, error) { return graph.Interrupt[string](ctx, "q") })
		s.Log.Append(answer)
		return err
	}
	for name, b := range map[string]*graph.Builder[sheet]{
		"in the node":           lone(ask("q"), cached),
		"in a branch":           lone(inParallel(strand("k", ask("q"))), cached),
		"in a subgraph":         around(compiled(t, lone(ask("q"))), cached),
		"in a Once, then retry": lone(failing(1, inOnce), cached, graph.Retry{Attempts: 2, Delay: 1}),
	} {
		t.Run(name, func(t *testing.T) {
			ok, g := succeeds(t), remembering(t, b)
			ok(g.Thread("1").Invoke(t.Context(), nil))
			require.Equal(t, graph.Done, ok(g.Thread("1").Resume(t.Context(), "private")).Status)
			assert.Equal(t, []string{"q"}, questionsOf(t, ok(g.Thread("2").Invoke(t.Context(), nil))))
		})
	}
}

type memo struct{ ID, Text string }

func (m memo) Key() string       { return m.ID }
func (m *memo) SetKey(id string) { m.ID = id }

func TestACacheHitAddsItsItemsAsTheNodeWould(t *testing.T) {
	type memos struct{ Memos reducers.ByID[memo] }
	thread := threadOf(t, lone(do(func(s *memos) { s.Memos.Upsert(memo{Text: "hello"}) }), graph.Cache(time.Hour, func(*memos) string { return "" })))
	for turn := 1; turn <= 2; turn++ {
		result, err := thread.Invoke(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, turn, result.State.Memos.Len())
	}
}
