package graph_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/intercept"
)

func TestARunThatAnUpdateStartsAfterACancellationCanBeCancelled(t *testing.T) {
	var l outside
	ok, thread := succeeds(t), threadOf(t, lone(inTurn(l.does("pay"), ask("ok?"))), graph.PauseBefore("only"))
	ok(thread.Invoke(t.Context(), nil))
	ok(thread.Cancel(t.Context(), "first"))
	ok(thread.Update(t.Context(), nil, graph.GoingTo("only")))
	assert.Equal(t, graph.Done, ok(thread.Cancel(t.Context(), "second")).Status)
	assert.Empty(t, l.names)
}

func TestTheHistorySaysWhoCancelled(t *testing.T) {
	ok, store := succeeds(t), checkpoint.NewMemory()
	thread := on(t, store, lone(ask("ok?")))
	ok(thread.Invoke(t.Context(), nil, graph.WithActor("ann")))
	ok(thread.Cancel(t.Context(), "too late", graph.WithActor("bob")))
	var actors []string
	for c, err := range checkpoint.History(t.Context(), store, "t") {
		require.NoError(t, err)
		actors = append(actors, string(c.Source)+" by "+c.Actor)
	}
	assert.Equal(t, []string{"cancel by bob", "input by ann"}, actors)
}

// effectsAtCancel cancels the thread from a new process, and returns the names of the effects that it is told of.
func effectsAtCancel(t *testing.T, store checkpoint.Store, b *graph.Builder[sheet]) []string {
	t.Helper()
	graph.AddWorker(b, undo, func(_ context.Context, s *sheet, c graph.Cancellation) error {
		for _, e := range c.Effects {
			s.Log.Append("undo " + e.Name)
		}
		return nil
	})
	log := succeeds(t)(on(t, store, b, graph.OnCancel(undo)).Cancel(t.Context(), "")).State.Log.Get()
	return slices.DeleteFunc(log, func(line string) bool { return !strings.HasPrefix(line, "undo ") })
}

func TestACancellationSeesTheEffectsBeforeARollbackAndAPrune(t *testing.T) {
	for last := 1; last <= 4; last++ {
		var l outside
		ok, store, b := succeeds(t), checkpoint.NewMemory(), graph.New[sheet]("test")
		b.AddNode("reserve", l.does("reserve"))
		b.AddNode("first", ask("first?"))
		b.AddNode("second", ask("second?"))
		thread := on(t, store, inSeries(b, "reserve", "first", "second"))
		ok(thread.Invoke(t.Context(), nil))
		ok(thread.Resume(t.Context(), "no", graph.WithRequestID("r")))
		require.True(t, rolledBack(t, thread, "r"))
		ok(thread.Resume(t.Context(), "yes"))
		require.NoError(t, errorOf(checkpoint.Prune(t.Context(), store, "t", checkpoint.Retention{Last: last})))
		assert.Equal(t, []string{"undo reserve"}, effectsAtCancel(t, store, b), "keeping %d", last)
	}
}

func TestACancellationSeesAnEffectThatWasCutShortJustBeforeASnapshot(t *testing.T) {
	store, b := checkpoint.NewMemory(), graph.New[sheet]("test")
	b.AddNode("pay", func(ctx context.Context, _ *sheet) error {
		return errorOf(graph.Once(ctx, "pay", func(context.Context, string) (bool, error) { return false, context.DeadlineExceeded }))
	}, graph.OnError(func(_ context.Context, s *sheet, _ error) error {
		s.Last.Set("") // the state shrinks, which makes a snapshot worth taking
		return nil
	}))
	b.AddNode("wait", ask("ok?"))
	b.AddNode("fill", do(func(s *sheet) { s.Last.Set(strings.Repeat("x", 40<<10)) }))
	succeeds(t)(on(t, store, inSeries(b, "fill", "pay", "wait")).Invoke(t.Context(), nil))
	l, err := checkpoint.Load(t.Context(), store, "t")
	require.NoError(t, err)
	require.True(t, l.Head.HasSnapshot())
	assert.Equal(t, []string{"undo pay"}, effectsAtCancel(t, store, b))
}

func TestACancellationSeesACrashPastABreakpointThatNewInputPassed(t *testing.T) {
	var l outside
	store, b := checkpoint.NewMemory(), graph.New[sheet]("test")
	process := intercept.NewProcess(store)
	b.AddNode("reserve", l.does("reserve"))
	b.AddNode("pay", func(ctx context.Context, _ *sheet) error {
		return errorOf(graph.Once(ctx, "pay", func(context.Context, string) (bool, error) { return true, process.Die() }))
	})
	succeeds(t)(on(t, store, inSeries(b, "reserve", "pay")).Invoke(t.Context(), nil, graph.PauseBefore("pay")))
	synctest.Test(t, func(t *testing.T) {
		require.Error(t, errorOf(on(t, process, b).Invoke(t.Context(), nil, graph.Supersede())))
	})
	assert.Equal(t, []string{"undo reserve", "undo "}, effectsAtCancel(t, store, b))
}

func TestASecondCancellationIsNotToldOfWhatTheFirstUndid(t *testing.T) {
	var l outside
	ok, thread := succeeds(t), on(t, checkpoint.NewMemory(), saga(&l), graph.OnCancel(undo))
	ok(thread.Invoke(t.Context(), nil))
	ok(thread.Cancel(t.Context(), "first"))
	before := ok(thread.Resume(t.Context(), "yes")).State.Log.Len()
	ok(thread.Update(t.Context(), nil, graph.GoingTo("charge")))
	ok(thread.Continue(t.Context()))
	ok(thread.Cancel(t.Context(), "second"))
	log := ok(thread.Resume(t.Context(), "yes")).State.Log.Get()
	assert.Equal(t, []string{"second: charge, charge done", "refund done", "close?=yes"}, log[before:])
}

func TestASubgraphThatCompensatesMustBeDeclaredByItsCaller(t *testing.T) {
	var l outside
	child := compiled(t, around(compiled(t, saga(&l), graph.OnCancel(undo))))
	call := func(ctx context.Context, _ *sheet) error { return errorOf(child.Call(ctx, "order", nil)) }
	require.ErrorContains(t, errorOf(threadOf(t, lone(call)).Invoke(t.Context(), nil)), "graph.Calls")
	assert.Empty(t, l.names)

	ok, thread := succeeds(t), threadOf(t, lone(call, graph.Calls(child)))
	ok(thread.Invoke(t.Context(), nil))
	ok(thread.Cancel(t.Context(), "sold out"))
	assert.Equal(t, graph.Done, ok(thread.Resume(t.Context(), "yes")).Status)
	assert.Equal(t, []string{"reserve", "charge", "refund"}, l.names)
}
