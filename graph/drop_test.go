package graph_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

func typed(text string) func(*sheet) { return func(s *sheet) { s.Log.Append(text) } }

// atAnyDepth runs test with a function that puts a graph in zero, one and two subgraphs.
func atAnyDepth(t *testing.T, test func(t *testing.T, nest func(*graph.Builder[sheet], ...graph.Option) *graph.Builder[sheet])) {
	for depth, name := range []string{"at the top", "in a subgraph", "two deep"} {
		t.Run(name, func(t *testing.T) {
			test(t, func(b *graph.Builder[sheet], innermost ...graph.Option) *graph.Builder[sheet] {
				for range depth {
					b, innermost = around(compiled(t, b, innermost...)), nil
				}
				return b
			})
		})
	}
}

// booking books, and then asks before it pays. If it is dropped, it says what it got done.
func booking(l *outside, options ...graph.NodeOption) *graph.Builder[sheet] {
	tools := inTurn(l.does("book"), ask("pay?"), l.does("pay"))
	b := sketch("plan", "reply")
	b.AddNode("tools", tools, append(options, graph.OnDrop(func(ctx context.Context, s *sheet) error {
		if err := tools(ctx, s); !errors.Is(err, graph.ErrDropped) {
			return err
		}
		return say("the rest did not run")(ctx, s)
	}))...)
	return inSeries(b, "plan", "tools", "reply")
}

func TestDiscardingKeepsWhatIsKnown(t *testing.T) {
	atAnyDepth(t, func(t *testing.T, nest func(*graph.Builder[sheet], ...graph.Option) *graph.Builder[sheet]) {
		var l outside
		b, store := nest(booking(&l)), checkpoint.NewMemory()
		succeeds(t)(on(t, store, b).Invoke(t.Context(), nil))
		thread := on(t, store, b)

		_, err := thread.Invoke(t.Context(), func(*sheet) { panic("a bad input") }, graph.DiscardPending())
		require.ErrorContains(t, err, "a bad input")
		assert.Len(t, succeeds(t)(thread.State(t.Context())).Interrupts, 1)

		result := succeeds(t)(thread.Invoke(t.Context(), typed("no"), graph.DiscardPending(), graph.GoingTo(graph.End)))
		assert.Equal(t, []string{"plan", "book done", "the rest did not run", "no"}, result.State.Log.Get())
		assert.Equal(t, result.State.Log.Get(), reloaded(t, thread).Log.Get())
		assert.Equal(t, []string{"book"}, l.names)
	})
}

func TestDiscardingKeepsTheWritesOfFinishedEffectsOnly(t *testing.T) {
	var l outside
	b := sketch("plain")
	b.AddNode("effect", l.does("charge"))
	b.AddNode("waiting", ask("q"))
	thread := threadOf(t, sideBySide(b, "plain", "effect", "waiting"))
	succeeds(t)(thread.Invoke(t.Context(), nil))
	succeeds(t)(thread.Invoke(t.Context(), typed("next"), graph.DiscardPending(), graph.GoingTo(graph.End)))
	assert.Equal(t, []string{"charge done", "next"}, reloaded(t, thread).Log.Get())
}

func TestSupersedingRunsWhatMustFollowAnEffect(t *testing.T) {
	atAnyDepth(t, func(t *testing.T, nest func(*graph.Builder[sheet], ...graph.Option) *graph.Builder[sheet]) {
		ok, supersede := succeeds(t), []graph.InvokeOption{graph.Supersede(), graph.GoingTo(graph.End), graph.WithRequestID("r")}
		var l outside
		thread := threadOf(t, nest(booking(&l, graph.Droppable())))
		ok(thread.Invoke(t.Context(), nil))
		assert.Equal(t, []string{"plan", "book done", "the rest did not run", "reply", "no"}, ok(thread.Invoke(t.Context(), typed("no"), supersede...)).State.Log.Get())

		thread = threadOf(t, nest(booking(&l)))
		ok(thread.Invoke(t.Context(), nil))
		require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), typed("no"), supersede...)), graph.ErrUnfinished)
		ok(thread.Resume(t.Context(), "yes"))
		assert.Equal(t, []string{"plan", "book done", "pay?=yes", "pay done", "reply", "no"}, ok(thread.Invoke(t.Context(), typed("no"), supersede...)).State.Log.Get(),
			"the refused call has not used up its id")
	})
}

func TestSupersedingPassesACallsBreakpointButNotTheGraphs(t *testing.T) {
	var l outside
	b := sketch("plan", "count")
	b.AddNode("give", l.does("voucher"))
	inSeries(b, "plan", "give", "count")
	next := func(thread *graph.Thread[sheet]) (*graph.Snapshot[sheet], error) {
		return thread.Invoke(t.Context(), nil, graph.Supersede(), graph.GoingTo(graph.End))
	}
	for stop, want := range map[*graph.Setting][]string{
		new(graph.PauseBefore("give")):  {"plan"},
		new(graph.PauseAfter("give")):   {"plan", "voucher done", "count"},
		new(graph.PauseBefore("count")): {"plan", "voucher done", "count"},
	} {
		thread := threadOf(t, b)
		succeeds(t)(thread.Invoke(t.Context(), nil, *stop))
		assert.Equal(t, want, succeeds(t)(next(thread)).State.Log.Get())
	}
	thread := threadOf(t, b, graph.PauseBefore("count"))
	succeeds(t)(thread.Invoke(t.Context(), nil))
	assert.ErrorIs(t, errorOf(next(thread)), graph.ErrUnfinished)
}

func TestSupersedingLeavesALoopOfDroppableNodes(t *testing.T) {
	var l outside
	b := graph.New[sheet]("test")
	b.AddNode("act", inTurn(l.does("act"), ask("again?")), graph.Droppable())
	thread := threadOf(t, inSeries(b, "act", "act"))
	succeeds(t)(thread.Invoke(t.Context(), nil))
	assert.Equal(t, graph.Done, succeeds(t)(thread.Invoke(t.Context(), nil, graph.Supersede(), graph.GoingTo(graph.End))).Status)
	assert.Equal(t, []string{"act"}, l.names)
}

func rolledBack(t *testing.T, thread *graph.Thread[sheet], request string) bool {
	t.Helper()
	undone, err := thread.Rollback(t.Context(), []string{request})
	require.NoError(t, err)
	return undone
}

func TestARollbackUndoesAReplyAndKeepsItsHistory(t *testing.T) {
	ok, replies, store := succeeds(t), 0, checkpoint.NewMemory()
	big := do(func(s *sheet) { s.Last.Set(strings.Repeat(string(rune('a'+replies)), 40<<10)) }) // so that there are snapshots
	b := graph.New[sheet]("test")
	b.AddNode("reply", inTurn(records("reply", &replies), big))
	b.AddNode("more", do(func(s *sheet) { s.Last.Set("") }))
	thread := on(t, store, inSeries(b, "reply", "more"))
	ok(thread.Invoke(t.Context(), typed("first"), graph.WithRequestID("1")))
	require.True(t, rolledBack(t, thread, "1"))
	assert.Empty(t, ok(thread.State(t.Context())).State.Log.Get())

	ok(thread.Invoke(t.Context(), typed("second"), graph.WithRequestID("2")))
	ok(thread.Invoke(t.Context(), typed("third"), graph.WithRequestID("3")))
	assert.False(t, rolledBack(t, thread, "2"), "another call has come since")
	assert.True(t, rolledBack(t, thread, "3"))
	assert.False(t, rolledBack(t, thread, "3"))
	for _, thread := range []*graph.Thread[sheet]{thread, on(t, store, b)} {
		state := ok(thread.State(t.Context()))
		assert.Equal(t, []any{graph.Done, []string{"second", "reply"}}, []any{state.Status, state.State.Log.Get()})
	}
	assert.Len(t, pastOf(t, thread), 10)
}

func TestARollbackLeavesQuestionsTimersAndKeysAsTheyWere(t *testing.T) {
	atAnyDepth(t, func(t *testing.T, nest func(*graph.Builder[sheet], ...graph.Option) *graph.Builder[sheet]) {
		synctest.Test(t, func(t *testing.T) {
			var l outside
			var keys []string
			ok, store := succeeds(t), checkpoint.NewMemory()
			b := nest(lone(inTurn(l.does("book"), func(ctx context.Context, _ *sheet) error {
				keys = append(keys, graph.IdempotencyKey(ctx))
				return errorOf(graph.Interrupt[string](ctx, "pay?", graph.Deadline(time.Hour)))
			}, ask("sure?")), graph.Droppable()))
			thread := on(t, store, b)
			before := ok(thread.Invoke(t.Context(), nil))
			for request, call := range map[string]func(graph.RunOption) error{
				"an answer": func(id graph.RunOption) error { return errorOf(thread.Resume(t.Context(), "yes", id)) },
				"a message": func(id graph.RunOption) error {
					return errorOf(thread.Invoke(t.Context(), typed("no"), id, graph.Supersede(), graph.GoingTo(graph.End)))
				},
			} {
				time.Sleep(time.Minute)
				require.NoError(t, call(graph.WithRequestID(request)))
				require.True(t, rolledBack(t, thread, request), request)
				after := ok(on(t, store, b).State(t.Context()))
				assert.Equal(t, []any{before.Status, before.Interrupts, before.WakeAt, before.ID}, []any{after.Status, after.Interrupts, after.WakeAt, after.ID}, request)
			}
			ok(thread.Resume(t.Context(), graph.Answers{before.Interrupts[0].ID: "yes"}))
			assert.Equal(t, keys[0], keys[len(keys)-1])
			assert.Equal(t, []string{"book"}, l.names)
		})
	})
}

func TestARollbackNeverGoesBackPastAnEffectThatMayHaveHappened(t *testing.T) {
	var l outside
	ctx, cancel := context.WithCancel(t.Context())
	for name, node := range map[string]graph.Node[sheet]{
		"stored": l.does("pay"),
		"cut short": func(ctx context.Context, _ *sheet) error {
			return errorOf(graph.Once(ctx, "pay", func(ctx context.Context, _ string) (bool, error) { cancel(); return false, ctx.Err() }))
		},
	} {
		thread := threadOf(t, around(compiled(t, lone(node))))
		_, _ = thread.Invoke(map[bool]context.Context{true: t.Context(), false: ctx}[name == "stored"], typed("pay"), graph.WithRequestID("r"))
		assert.False(t, rolledBack(t, thread, "r"), name)
		assert.Contains(t, succeeds(t)(thread.State(t.Context())).State.Log.Get(), "pay", name)
	}
}

const undo graph.Target[graph.Cancellation] = "undo"

// saga reserves, and then charges and waits. Its cancellation asks, and lists the effects.
func saga(l *outside) *graph.Builder[sheet] {
	b := graph.New[sheet]("saga")
	b.AddNode("reserve", l.does("reserve"))
	b.AddNode("charge", inTurn(l.does("charge"), receives(shipped)))
	b.AddNode("finish", say("finished"))
	graph.AddWorker(b, undo, func(ctx context.Context, s *sheet, c graph.Cancellation) error {
		for _, e := range c.Effects {
			var result string
			if err := e.Decode(&result); err != nil {
				return err
			}
			s.Log.Append(c.Reason + ": " + e.Node + ", " + result)
		}
		return inTurn(l.does("refund"), ask("close?"))(ctx, s)
	})
	return inSeries(b, "reserve", "charge", "finish")
}

func TestACancelledRunGoesWhereItsGraphDeclaresAndSeesEveryEffect(t *testing.T) {
	atAnyDepth(t, func(t *testing.T, nest func(*graph.Builder[sheet], ...graph.Option) *graph.Builder[sheet]) {
		var l outside
		ok, store, inner := succeeds(t), checkpoint.NewMemory(), saga(&l)
		b, options := nest(inner, graph.OnCancel(undo)), []graph.Option(nil)
		if b == inner {
			options = append(options, graph.OnCancel(undo))
		}
		restarted := func() *graph.Thread[sheet] { return on(t, store, b, options...) }
		ok(restarted().Invoke(t.Context(), nil))
		require.NoError(t, errorOf(checkpoint.Prune(t.Context(), store, "t", checkpoint.Retention{Last: 1})))
		for range 2 {
			result := ok(restarted().Cancel(t.Context(), "sold out"))
			assert.Equal(t, []any{graph.Interrupted, []string(nil)}, []any{result.Status, result.Signals})
		}
		require.ErrorIs(t, errorOf(restarted().Invoke(t.Context(), nil, graph.Supersede())), graph.ErrUnfinished)
		result := ok(restarted().Resume(t.Context(), "yes"))
		assert.Equal(t, graph.Done, result.Status)
		assert.Equal(t, []string{"reserve done", "sold out: reserve, reserve done", "sold out: charge, charge done", "refund done", "close?=yes"}, result.State.Log.Get())
		assert.Equal(t, result.State.Log.Get(), reloaded(t, restarted()).Log.Get())
		assert.Equal(t, result.ID, ok(restarted().Cancel(t.Context(), "again")).ID)
		assert.Equal(t, []string{"reserve", "charge", "refund"}, l.names)
	})
}

func TestACancellationTellsOfAnEffectThatWasCutShort(t *testing.T) {
	var key string
	var seen []graph.Effect
	ctx, cancel := context.WithCancel(t.Context())
	b := around(compiled(t, lone(func(ctx context.Context, _ *sheet) error {
		return errorOf(graph.Once(ctx, "pay", func(ctx context.Context, k string) (bool, error) {
			key = k
			cancel()
			return false, ctx.Err()
		}))
	})))
	graph.AddWorker(b, undo, func(_ context.Context, _ *sheet, c graph.Cancellation) error { seen = c.Effects; return nil })
	thread := threadOf(t, b, graph.OnCancel(undo))
	require.ErrorIs(t, errorOf(thread.Invoke(ctx, nil)), context.Canceled)
	succeeds(t)(thread.Cancel(t.Context(), ""))
	assert.Equal(t, []graph.Effect{{Path: []string{"sub"}, Node: "only", Name: "pay", Unsure: true, Key: key}}, seen)
}

func TestACallCanForkFromTheBeginningSendAndCheckTheRevision(t *testing.T) {
	ok, b := succeeds(t), inSeries(sketch("a"), "a")
	graph.AddWorker(b, graph.Target[string]("echo"), func(ctx context.Context, s *sheet, text string) error { return say(text)(ctx, s) })
	thread := threadOf(t, b)
	ok(thread.Invoke(t.Context(), typed("old")))
	require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), nil, graph.IfRevision(1))), graph.ErrChanged)
	require.ErrorIs(t, errorOf(thread.Invoke(t.Context(), nil, graph.Sending("echo", []byte(`1`)))), graph.ErrInvalidInput)
	result := ok(thread.Invoke(t.Context(), typed("new"), graph.At(graph.Beginning), graph.Sending("echo", []byte(`"sent"`)), graph.IfRevision(2)))
	assert.Equal(t, []string{"new", "sent"}, result.State.Log.Get())
	assert.Len(t, pastOf(t, thread), 4)
}

func TestAnUpdateCanKeepTheTasksThatAParallelStepPlanned(t *testing.T) {
	b := sideBySide(sketch("a", "b", "c"), "a", "b")
	b.AddEdge("a", "c")
	thread := threadOf(t, b, graph.PauseBefore("c"))
	succeeds(t)(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"c"}, succeeds(t)(thread.Update(t.Context(), edit, graph.KeepingTasks())).Next)
}

func TestAListenerGetsWhatAStreamYields(t *testing.T) {
	g := compiled(t, inSeries(sketch("a", "b"), "a", "b"))
	var heard []string
	succeeds(t)(g.Invoke(t.Context(), nil, graph.WithListener(func(e graph.Event) { heard = append(heard, e.(graph.UpdateEvent[sheet]).Node) }, graph.Updates)))
	assert.Equal(t, []string{"a", "b"}, heard)
}
