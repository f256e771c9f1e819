package graph_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// durabOrder is a state whose channels' types differ from one deploy to the next.
type durabOrder[Total, Line any] struct {
	Total graph.Value[Total]  `json:"total"`
	Lines reducers.List[Line] `json:"lines"`
}

type durabRenamed struct {
	Notes reducers.List[string] `json:"notes"`
	Count reducers.Sum[int]     `json:"count"`
}

func durabWait[S any](ctx context.Context, _ *S) error {
	_, err := graph.Interrupt[string](ctx, "go on?")
	return err
}

func durabIdle[S any](context.Context, *S) error { return nil }

func durabMisfits[S any](t *testing.T, g *graph.Graph[S]) map[string]error {
	t.Helper()
	misfits := map[string]error{}
	for m, err := range g.Check(t.Context()) {
		require.NoError(t, err)
		misfits[m.Thread] = m.Err
	}
	return misfits
}

// durabRefused checks that g neither loads nor runs thread "t", that Check says so
// beforehand, and that the thread is left as it was.
func durabRefused[S any](t *testing.T, g *graph.Graph[S], why string) {
	t.Helper()
	before, err := checkpoint.Export(t.Context(), g.Checkpointer(), "t")
	require.NoError(t, err)
	foreseen := durabMisfits(t, g)["t"]
	_, resumed := g.Thread("t").Resume(t.Context(), "yes")
	for _, err := range []error{foreseen, resumed} {
		assert.ErrorIs(t, err, graph.ErrIncompatible)
		assert.ErrorContains(t, err, why)
	}
	assert.ErrorContains(t, resumed, `thread "t"`)
	after, err := checkpoint.Export(t.Context(), g.Checkpointer(), "t")
	require.NoError(t, err)
	assert.Equal(t, before.Records, after.Records)
	assert.Equal(t, before.Thread.Status, after.Thread.Status)
}

func TestDurabARenamedNodeIsRefusedByNameUntilItIsDeclared(t *testing.T) {
	store := checkpoint.NewMemory()
	deploy := func(early, ask, join string, options ...graph.Option) *graph.Graph[durabState] {
		b := graph.New[durabState]("renames")
		b.AddNode(early, durabLog(early))
		b.AddNode("first", durabIdle)
		b.AddNode(ask, durabAsk)
		b.AddNode(join, durabLog(join))
		b.AddEdge(graph.Start, early)
		b.AddEdge(graph.Start, "first")
		b.AddEdge("first", ask)
		b.AddJoin([]string{early, ask}, join)
		return durabCompile(t, b, store, options...)
	}
	durabExpect(t, graph.Interrupted, "early")(deploy("early", "ask", "join").Thread("t").Invoke(t.Context(), nil))

	durabRefused(t, deploy("early", "approve", "join"), `node "ask"`)
	durabRefused(t, deploy("prepare", "ask", "join"), `node "early"`)
	durabRefused(t, deploy("early", "ask", "finish"), `node "join"`)
	g := deploy("prepare", "approve", "finish", graph.RenameNode("early", "prepare"), graph.RenameNode("join", "finish"),
		graph.RenameNode("ask", "confirm"), graph.RenameNode("confirm", "approve"))
	assert.Empty(t, durabMisfits(t, g))
	durabExpect(t, graph.Done, "early", "yes", "finish")(g.Thread("t").Resume(t.Context(), "yes"))
}

func TestDurabARenamedChannelKeepsItsValueAndItsPendingWrites(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	durabExpect(t, graph.Interrupted, "input", "a")(durabFan(t, store, durabLog("a"), durabWait).Thread("t").Invoke(ctx, func(s *durabState) { s.Log.Append("input") }))

	g := durabWith(t, durabFan(t, store, durabIdle[durabRenamed], durabWait), graph.RenameChannel(1, "log", "notes"))
	_, err := g.Thread("t").Resume(ctx, "yes")
	require.NoError(t, err)
	var notes [][]string
	for s, err := range durabWith(t, g).Thread("t").History(ctx) {
		require.NoError(t, err)
		notes = append(notes, s.State.Notes.Get())
	}
	assert.Equal(t, [][]string{{"input", "a"}, {"input"}}, notes)
}

// During a rolling deploy, or after a rollback, the old program meets what the new one wrote.
func TestDurabAProgramFromBeforeARenameNeverTakesTheChannelForEmpty(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	old := durabChain(t, store, durabLog("old"))
	durabExpect(t, graph.Done, "old")(old.Thread("t").Invoke(ctx, nil))
	_, err := durabWith(t, durabChain(t, store, durabIdle[durabRenamed]), graph.RenameChannel(1, "log", "notes")).Thread("t").Invoke(ctx, nil)
	require.NoError(t, err)

	_, err = old.Thread("t").Invoke(ctx, nil)
	assert.ErrorIs(t, err, graph.ErrIncompatible)
}

func TestDurabANewChannelStartsAtZeroAndARemovedOneIsKept(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	old := durabChain(t, store, durabLog("kept")).Thread("t")
	durabExpect(t, graph.Done, "kept")(old.Invoke(ctx, nil))

	// Enough turns for snapshots to be written without the channel in the state.
	current := durabChain(t, store, func(_ context.Context, s *durabRenamed) error {
		s.Count.Add(1)
		return nil
	}).Thread("t")
	for turn := 1; turn <= 300; turn++ {
		s, err := current.Invoke(ctx, nil)
		require.NoError(t, err)
		require.Equal(t, turn, s.State.Count.Get())
	}
	row, err := checkpoint.Stat(ctx, store, "t")
	require.NoError(t, err)
	require.Greater(t, row.Base, int64(2))
	durabExpect(t, graph.Done, "kept")(old.State(ctx))
}

func TestDurabARetypedChannelIsRefusedByNameUntilItIsMigrated(t *testing.T) {
	type (
		v0 = durabOrder[int, int]
		v2 = durabOrder[string, string]
	)
	durabOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx := t.Context()
		old := durabFan(t, store, func(_ context.Context, s *v0) error {
			s.Lines.Append(2)
			return nil
		}, durabWait)
		_, err := old.Thread("t").Invoke(ctx, func(s *v0) { s.Total.Set(12); s.Lines.Append(1) })
		require.NoError(t, err)

		bare := durabFan(t, store, durabIdle[v2], durabWait)
		durabRefused(t, bare, `channel "lines"`)
		lines := graph.Migrate(1, "lines", func(numbers []int) (lines []string, _ error) {
			for _, n := range numbers {
				lines = append(lines, "line "+strconv.Itoa(n))
			}
			return lines, nil
		})
		durabRefused(t, durabWith(t, bare, lines), `channel "total"`)
		durabRefused(t, durabWith(t, bare, lines, graph.Migrate(2, "total", func(int) (string, error) { return "", errors.New("no rate") })), "no rate")

		g := durabWith(t, bare, lines,
			graph.Migrate(2, "total", func(cents int) (string, error) { return strconv.Itoa(cents) + "¢", nil }),
			graph.Migrate(1, "total", func(dollars int) (int, error) { return dollars * 100, nil }))
		assert.Empty(t, durabMisfits(t, g))
		_, err = g.Thread("t").Resume(ctx, "yes")
		require.NoError(t, err)

		// Reloaded, each checkpoint has been migrated exactly once.
		var past [][]string
		for s, err := range durabWith(t, g).Thread("t").History(ctx) {
			require.NoError(t, err)
			past = append(past, append(s.State.Lines.Get(), s.State.Total.Get()))
		}
		assert.Equal(t, [][]string{{"line 1", "line 2", "1200¢"}, {"line 1", "1200¢"}}, past)

		_, err = old.Thread("t").Invoke(ctx, nil)
		assert.ErrorIs(t, err, graph.ErrIncompatible)
		assert.ErrorContains(t, err, "version 2")
	})
}

func TestDurabAMigrationAppliesOnceToAStepThatStaysUnfinished(t *testing.T) {
	type order = durabOrder[int, int]
	ctx, store := t.Context(), checkpoint.NewMemory()
	old := durabFan(t, store, func(ctx context.Context, s *order) error {
		err := durabWait(ctx, s)
		s.Lines.Append(s.Total.Get())
		return err
	}, durabWait)
	asked, err := old.Thread("t").Invoke(ctx, func(s *order) { s.Total.Set(12) })
	require.NoError(t, err)

	g := durabWith(t, old, graph.Migrate(1, "total", func(dollars int) (int, error) { return dollars * 100, nil }),
		graph.Migrate(1, "lines", func(lines []int) ([]int, error) { return make([]int, len(lines)), nil }))
	for _, q := range asked.Interrupts {
		_, err = durabWith(t, g).Thread("t").Resume(ctx, graph.Answers{q.ID: "yes"})
		require.NoError(t, err)
	}
	s, err := durabWith(t, g).Thread("t").State(ctx)
	require.NoError(t, err)
	assert.Equal(t, 1200, s.State.Total.Get())
	assert.Equal(t, []int{1200}, s.State.Lines.Get())
}

func TestDurabAStructMayGainAFieldButLosesNoneSilently(t *testing.T) {
	type (
		was    struct{ Amount, Tax int }
		gained struct{ Amount, Tax, Tip int }
		lost   struct{ Amount int }
	)
	ctx, store := t.Context(), checkpoint.NewMemory()
	_, err := durabChain(t, store, durabWait[durabOrder[was, int]]).Thread("t").Invoke(ctx, func(s *durabOrder[was, int]) { s.Total.Set(was{10, 2}) })
	require.NoError(t, err)

	s, err := durabChain(t, store, durabWait[durabOrder[gained, int]]).Thread("t").State(ctx)
	require.NoError(t, err)
	assert.Equal(t, gained{10, 2, 0}, s.State.Total.Get())
	durabRefused(t, durabChain(t, store, durabWait[durabOrder[lost, int]]), "Tax")
}

func TestDurabARetypedArgumentIsRefusedByName(t *testing.T) {
	store := checkpoint.NewMemory()
	old, current := graph.New[durabState]("send"), graph.New[durabState]("send")
	graph.AddWorker(old, "work", func(ctx context.Context, s *durabState, _ int) error { return durabAsk(ctx, s) })
	old.AddConditionalEdges(graph.Start, func(ctx context.Context, _ *durabState) (string, error) {
		return graph.End, graph.Target[int]("work").Send(ctx, 7)
	}, "work")
	graph.AddWorker(current, "work", func(ctx context.Context, s *durabState, _ string) error { return durabAsk(ctx, s) })
	current.AddEdge(graph.Start, "work")
	durabExpect(t, graph.Interrupted)(durabCompile(t, old, store).Thread("t").Invoke(t.Context(), nil))
	durabRefused(t, durabCompile(t, current, store), `argument sent to node "work"`)
}

func TestDurabCheckLooksIntoSubgraphsAndOnlyAtUnfinishedThreads(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	deploy := func(child *graph.Graph[durabState]) *graph.Graph[durabState] {
		b := graph.New[durabState]("parent")
		b.AddSubgraph("child", child)
		b.AddEdge(graph.Start, "child")
		return durabCompile(t, b, store)
	}
	old := deploy(durabChain(t, nil, durabAsk, durabAsk))
	for id, answers := range map[string]int{"early": 0, "late": 1, "done": 2} {
		_, err := old.Thread(id).Invoke(ctx, nil)
		for i := 0; i < answers && err == nil; i++ {
			_, err = old.Thread(id).Resume(ctx, "yes")
		}
		require.NoError(t, err)
	}
	assert.Empty(t, durabMisfits(t, old))

	shortened := durabMisfits(t, deploy(durabChain(t, nil, durabAsk)))
	assert.Len(t, shortened, 1)
	assert.ErrorContains(t, shortened["late"], `in subgraph "chain" of node "child"`)
	assert.ErrorContains(t, shortened["late"], `node "b"`)
	assert.Len(t, durabMisfits(t, deploy(durabFan(t, nil, durabAsk))), 2)
}

// The old program can still take over, as long as the new one's refusal spends nothing.
func TestDurabARefusalInASubgraphLeavesTheThreadToTheOldProgram(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	deploy := func(nodes ...graph.Node[durabState]) *graph.Thread[durabState] {
		b := graph.New[durabState]("parent")
		b.AddSubgraph("child", durabChain(t, nil, nodes...))
		b.AddEdge(graph.Start, "child")
		return durabCompile(t, b, store).Thread("t")
	}
	durabExpect(t, graph.Interrupted)(deploy(durabLog("a"), durabAsk).Invoke(ctx, nil))
	_, err := deploy(durabLog("a")).Resume(ctx, "yes", graph.WithRequestID("r"))
	require.ErrorIs(t, err, graph.ErrIncompatible)
	durabExpect(t, graph.Done, "a", "yes")(deploy(durabLog("a"), durabAsk).Resume(ctx, "yes", graph.WithRequestID("r")))
}

func TestDurabASubgraphInheritsItsParentsLimits(t *testing.T) {
	under := func(t *testing.T, child *graph.Graph[durabState], option graph.RunOption) error {
		b := graph.New[durabState]("parent")
		b.AddSubgraph("child", child)
		b.AddEdge(graph.Start, "child")
		_, err := durabCompile(t, b, checkpoint.NewMemory()).Thread("t").Invoke(t.Context(), nil, option)
		return err
	}
	t.Run("steps", func(t *testing.T) {
		child := durabWith(t, durabChain(t, nil, durabIdle[durabState], durabIdle, durabIdle), graph.WithStepLimit(100))
		assert.NoError(t, under(t, child, graph.WithStepLimit(3)))
		assert.ErrorIs(t, under(t, child, graph.WithStepLimit(2)), graph.ErrStepLimit)
	})
	t.Run("concurrency", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var ran atomic.Int32
			slow := func(context.Context, *durabState) error {
				time.Sleep(time.Second)
				ran.Add(1)
				return nil
			}
			began := time.Now()
			require.NoError(t, under(t, durabFan(t, nil, slow, slow, slow, slow), graph.WithMaxConcurrency(2)))
			assert.EqualValues(t, 4, ran.Load())
			assert.Equal(t, 2*time.Second, time.Since(began))
		})
	})
}
