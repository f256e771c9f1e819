package graphtest_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/graph/graphtest"
)

func scenario(build func() *graph.Graph[state]) graphtest.Scenario[state] {
	return graphtest.Scenario[state]{
		Graph:  func() (*graph.Graph[state], error) { return build(), nil },
		Answer: func(graph.Question) any { return "yes" },
	}
}

func TestCrashReportsWhatHappensTwice(t *testing.T) {
	once := func(keyed bool) node {
		return func(ctx context.Context, _ *state) error {
			_, err := graph.Once(ctx, "charge", func(ctx context.Context, key string) (bool, error) {
				if !keyed {
					key = ""
				}
				graphtest.Effect(ctx, "charge", key)
				return true, nil
			})
			return err
		}
	}
	for name, tc := range map[string]struct {
		pay  node
		want string
	}{
		"in Once, with its key": {once(true), ""},
		"in Once, without its key": {
			once(false), "effect \"charge\" happened twice, not once\nafter a crash just before commit 3 (side effect \"charge\" of node \"pay\")",
		},
		"outside Once": {
			func(ctx context.Context, _ *state) error { graphtest.Effect(ctx, "charge", ""); return nil },
			"effect \"charge\" happened twice, not once\nafter a crash just before commit 3 (the result of node \"pay\")",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario(func() *graph.Graph[state] { return line(t, "a", says("one"), "pay", tc.pay, "ask", asks("ok?")) })
			assert.Equal(t, tc.want, failures(t, func(t testing.TB) { graphtest.Crash(t, s) }))
		})
	}
}

func TestCrashReportsAFinalStateThatDiffers(t *testing.T) {
	s := scenario(func() *graph.Graph[state] {
		runs := 0
		return line(t, "count", node(func(_ context.Context, s *state) error { runs++; s.N.Set(runs); return nil }))
	})
	assert.Contains(t, failures(t, func(t testing.TB) { graphtest.Crash(t, s) }), "the final state differs (- undisturbed, + now)\n  n\n    - 1\n    + 2")
}

func TestCrashRunsOnCommitInTheGraphsOwnStore(t *testing.T) {
	var stores []*sqlite.Store
	graphtest.Crash(t, graphtest.Scenario[state]{Graph: func() (*graph.Graph[state], error) {
		store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "threads.db"))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, store.Close()) })
		stores = append(stores, store)
		return line(t, "pay", node(func(ctx context.Context, _ *state) error {
			return sqlite.OnCommit(ctx, func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, `CREATE TABLE paid (n)`) // fails if it is done twice
				return err
			})
		})).With(graph.WithCheckpointer(store))
	}})
	require.Greater(t, len(stores), 6)
	for _, store := range stores {
		_, err := store.DB().ExecContext(t.Context(), `SELECT * FROM paid`)
		assert.NoError(t, err)
	}
}

func TestAGraphWithOnCommitPlaysWithoutItsDatabase(t *testing.T) {
	b := graph.New[state]("shop")
	b.AddNode("pay", func(ctx context.Context, s *state) error {
		s.Log.Append("paid")
		return sqlite.OnCommit(ctx, func(context.Context, *sql.Tx) error { return errors.New("it ran") })
	})
	b.AddEdge(graph.Start, "pay")
	s := graphtest.Scenario[state]{Graph: func() (*graph.Graph[state], error) { return b.Compile() }}
	final, _ := graphtest.Run(t, s)
	assert.Equal(t, []string{"paid"}, final.Log.Get())
	graphtest.Crash(t, s)
}

func TestASoundGraphSurvivesEveryCrashInEveryMode(t *testing.T) {
	for _, mode := range []graph.Durability{graph.Sync, graph.Async, graph.OnExit} {
		graphtest.Crash(t, scenario(func() *graph.Graph[state] {
			inner := line(t, "fetch", calls("fetch", gives("x")), "confirm", asks("ok?"))
			g, err := line(t,
				"nap", node(func(ctx context.Context, _ *state) error { return graph.Sleep(ctx, time.Hour) }),
				"call", node(func(ctx context.Context, s *state) error {
					s.Log.Append(graph.NewID(ctx), graph.IdempotencyKey(ctx))
					_, err := inner.Call(ctx, "inner", nil)
					return err
				}),
			).With(graph.WithDurability(mode), graph.PauseBefore("call"))
			require.NoError(t, err)
			return g
		}))
	}
}

func TestShuffleFindsTasksThatShareSomething(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := graphtest.Scenario[state]{Graph: func() (*graph.Graph[state], error) {
			var ready atomic.Bool
			b := graph.New[state]("race")
			b.AddNode("quick", func(context.Context, *state) error { ready.Store(true); return nil })
			b.AddNode("slow", func(_ context.Context, s *state) error {
				if time.Sleep(time.Microsecond); ready.Load() {
					s.N.Set(1)
				}
				return nil
			})
			b.AddEdge(graph.Start, "quick")
			b.AddEdge(graph.Start, "slow")
			return b.Compile()
		}}
		assert.Regexp(t, `^with its timing shuffled \(play \d+\), the final state differs`, failures(t, func(t testing.TB) { graphtest.Shuffle(t, s) }))
	})
}

func TestAGraphThatDiffersAnywayIsNotBlamedOnACrash(t *testing.T) {
	plays := 0
	s := scenario(func() *graph.Graph[state] {
		return line(t, "count", node(func(_ context.Context, s *state) error { plays++; s.N.Set(plays); return nil }))
	})
	assert.Contains(t, failures(t, func(t testing.TB) { graphtest.Crash(t, s) }), "two undisturbed plays differ")

	shared := line(t, "a", says("one"))
	s = scenario(func() *graph.Graph[state] { return shared })
	assert.Contains(t, failures(t, func(t testing.TB) { graphtest.Crash(t, s) }), "a new checkpointer")
}

func TestRunAnswersLetsDeadlinesPassOrLeavesQuestionsOpen(t *testing.T) {
	s := scenario(func() *graph.Graph[state] {
		return line(t, "first", asks("answer"), "second", node(func(ctx context.Context, s *state) error {
			_, err := graph.Interrupt[string](ctx, "lapse", graph.Deadline(time.Hour))
			if errors.Is(err, graph.ErrDeadline) {
				return says("too late")(ctx, s)
			}
			return err
		}), "third", asks("leave"))
	})
	s.Answer = func(q graph.Question) any { return map[string]any{"first": "yes", "second": graph.ErrDeadline}[q.Node] }
	final, trace := graphtest.Run(t, s)
	assert.Equal(t, []string{"yes", "too late"}, final.Log.Get())
	assert.Equal(t, graph.Interrupted, trace.Status)
	trace.AssertPath(t, "first", "second")
	trace.AssertPauses(t, "first", "second", "third")

	assert.Contains(t, failures(t, func(t testing.TB) { trace.AssertPath(t, "first") }), `got ["first" "second"]`)
	assert.Contains(t, failures(t, func(t testing.TB) { trace.AssertPauses(t) }), "paused elsewhere")
}

func TestRunReportsAChangeThatWasNeverWrittenBack(t *testing.T) {
	s := scenario(func() *graph.Graph[state] {
		return line(t, "a", says("one"), "b", node(func(_ context.Context, s *state) error { s.Log.Get()[0] = "lost"; return nil }))
	})
	run := func(t testing.TB) { graphtest.Run(t, s) }
	assert.Contains(t, failures(t, run), `node "b" changed its copy of channel "log" and never wrote it back`)
	s.Scratch = []string{"log"}
	assert.Empty(t, failures(t, run))
}

func TestCoverageListsTheEdgesThatNoTraceTakes(t *testing.T) {
	build := func() (*graph.Graph[state], error) {
		in := graph.New[state]("inner")
		in.AddNode("check", says("check"))
		in.AddNode("fix", says("fix"))
		in.AddEdge(graph.Start, "check")
		in.AddConditionalEdges("check", func(_ context.Context, s *state) (string, error) {
			return []string{graph.End, "fix"}[s.N.Get()], nil
		}, "fix", graph.End)
		in.AddEdge("fix", graph.End)
		inner, err := in.Compile()
		require.NoError(t, err)
		b := graph.New[state]("outer")
		b.AddSubgraph("inner", inner)
		b.AddEdge(graph.Start, "inner")
		return b.Compile()
	}
	g, err := build()
	require.NoError(t, err)
	_, ends := graphtest.Run(t, graphtest.Scenario[state]{Graph: build})
	_, fixes := graphtest.Run(t, graphtest.Scenario[state]{Graph: build, Input: func(s *state) { s.N.Set(1) }})
	missed := func(traces ...*graphtest.Trace) string {
		return failures(t, func(t testing.TB) { graphtest.AssertCoverage(t, g, traces...) })
	}
	assert.Equal(t, "no trace takes these edges:\n  inner: check -> fix\n  inner: fix -> __end__", missed(ends))
	assert.Equal(t, "no trace takes these edges:\n  inner: check -> __end__", missed(fixes))
	assert.Empty(t, missed(ends, fixes))
}
