package graphtest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/graph/graphtest"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

func fails(message string) node {
	return func(context.Context, *state) error { return errors.New(message) }
}

func TestTheFirstDivergenceIsNamed(t *testing.T) {
	recording := record(t, line(t, "a", says("one"), "b", calls("fetch", gives("two")), "c", asks("ok?"), "d", says("four")), "yes")
	a, b, c, d := says("one"), calls("fetch", forbidden(t)), asks("ok?"), says("four")
	for name, tc := range map[string]struct {
		today *graph.Graph[state]
		want  string
	}{
		"two changed writes": {
			line(t, "a", says("uno"), "b", b, "c", c, "d", says("cuatro")),
			`step 1, node "a", channel "log": it writes something else (- recorded, + now)` + "\nlog[0]\n  - \"one\"\n  + \"uno\"",
		},
		"a write to another channel": {
			line(t, "a", a, "b", b, "c", c, "d", node(func(ctx context.Context, s *state) error { s.N.Set(1); return d(ctx, s) })),
			`step 4, node "d", channel "n": it writes something else (- recorded, + now)` + "\nn\n  + 1",
		},
		"an overwrite for an append": {
			line(t, "a", node(func(_ context.Context, s *state) error { s.Log.Overwrite("one"); return nil }), "b", b, "c", c, "d", d),
			`step 1, node "a", channel "log"`,
		},
		"another first node":    {line(t, "b", b), `step 0, node "__start__": it leads to "b"; in the recording, to "a"`},
		"a node more":           {line(t, "a", a, "b", b, "c", c, "d", d, "e", calls("pay", forbidden(t))), `step 4, node "d": it leads to "e"; in the recording, to no node`},
		"a node less":           {line(t, "a", a, "c", c, "d", d), `step 1, node "a": it leads to "c"; in the recording, to "b"`},
		"a new side effect":     {line(t, "a", calls("pay", forbidden(t)), "b", b, "c", c, "d", d), `step 1, node "a": it needs side effect "pay"`},
		"a dropped side effect": {line(t, "a", a, "b", says("two"), "c", c, "d", d), `step 2, node "b": it no longer has side effect "fetch"`},
		"another question":      {line(t, "a", a, "b", b, "c", asks("sure?"), "d", d), `step 3, node "c": it asks something else`},
		"a new question":        {line(t, "a", c, "b", b, "c", c, "d", d), `step 1, node "a": it asks a new question`},
		"a dropped question":    {line(t, "a", a, "b", b, "c", says("yes"), "d", d), `step 3, node "c": it no longer asks`},
		"an error":              {line(t, "a", a, "b", b, "c", c, "d", fails("boom\x1b[2J")), "step 4, node \"d\": it fails (boom\uFFFD[2J); in the recording it finishes"},
		"another type of answer": {
			line(t, "a", a, "b", b, "c", node(func(ctx context.Context, _ *state) error { _, err := graph.Interrupt[int](ctx, "ok?"); return err }), "d", d),
			"the answer does not fit the question",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := graphtest.Verify(t.Context(), tc.today, recording)
			require.ErrorAs(t, err, new(*graphtest.Divergence))
			assert.Contains(t, err.Error(), tc.want)
		})
	}

	trace, err := graphtest.Verify(t.Context(), line(t, "a", a, "b", b, "c", c, "d", d), recording)
	require.NoError(t, err)
	trace.AssertPath(t, "a", "b", "c", "d")
	assert.Equal(t, 1, trace.Fed)
}

func TestADivergenceInASubgraphNamesTheInnerNode(t *testing.T) {
	build := func(word string) *graph.Graph[state] {
		inner := line(t, "first", says("x"), "second", says(word))
		return line(t, "a", says("one"), "outer", node(func(ctx context.Context, _ *state) error {
			_, err := inner.Call(ctx, "inner", nil)
			return err
		}))
	}
	_, err := graphtest.Verify(t.Context(), build("new"), record(t, build("old")))
	d, _ := errors.AsType[*graphtest.Divergence](err)
	require.NotNil(t, d, err)
	assert.Equal(t, []any{2, "outer/second", "log"}, []any{d.Step, d.Node, d.Channel})
}

func TestAnInputThatNoLongerFitsIsADivergence(t *testing.T) {
	g := line(t, "a", says("one"))
	_, err := g.Thread("t").Invoke(t.Context(), func(s *state) { s.N.Set(1) })
	require.NoError(t, err)

	type changed struct {
		N graph.Value[string] `json:"n"`
	}
	b := graph.New[changed]("line")
	b.AddNode("a", func(context.Context, *changed) error { return nil })
	b.AddEdge(graph.Start, "a")
	today, err := b.Compile()
	require.NoError(t, err)
	_, err = graphtest.Verify(t.Context(), today, export(t, g))
	require.ErrorAs(t, err, new(*graphtest.Divergence))
	assert.ErrorContains(t, err, "the recorded input is refused")
}

func TestAnAgentReplaysWithNoModelAndRunsOnlyPureTools(t *testing.T) {
	type chatState struct{ chat.Conversation }
	type none struct{}
	var ran []string
	build := func(model chat.Model, rate int) *graph.Graph[chatState] {
		g, err := nodes.Agent[chatState]{Name: "agent", Model: model, Tools: []chat.Tool{
			chat.NewTool("pay", "Pays.", func(context.Context, none) (string, error) { ran = append(ran, "pay"); return "paid", nil }),
			chat.NewTool("rate", "Gives the rate.", func(context.Context, none) (int, error) { ran = append(ran, "rate"); return rate, nil }).AsPure(),
		}}.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
		require.NoError(t, err)
		return g
	}
	g := build(chattest.Script(chattest.Call("pay", "{}"), chattest.Call("rate", "{}"), chattest.Say("done"), chattest.Say("bye")), 3)
	for _, text := range []string{"hello", "thanks"} {
		_, err := g.Thread("t").Invoke(t.Context(), func(s *chatState) { s.Messages.Append(chat.User(text)) })
		require.NoError(t, err)
	}
	recording := export(t, g)

	ran = nil
	trace, err := graphtest.Verify(t.Context(), build(chattest.Script(), 3), recording)
	require.NoError(t, err)
	assert.Equal(t, []string{"rate"}, ran)
	assert.Equal(t, 5, trace.Fed)

	_, err = graphtest.Verify(t.Context(), build(chattest.Script(), 4), recording)
	assert.ErrorContains(t, err, `step 4, node "tools", channel "messages"`)
}

func TestOnCommitDoesNotRun(t *testing.T) {
	hooks := 0
	g := line(t, "a", node(func(ctx context.Context, _ *state) error {
		return checkpoint.AddHook(ctx, func(context.Context, any) error { hooks++; return nil })
	}))
	_, err := graphtest.Verify(t.Context(), g, record(t, g))
	require.NoError(t, err)
	assert.Equal(t, 1, hooks)
}

func TestTheLibrarysIDsAreNoDivergenceUnlessTheyAreMixedUp(t *testing.T) {
	build := func(mix bool) *graph.Graph[state] {
		return line(t, "a", node(func(ctx context.Context, s *state) error {
			id, key := graph.NewID(ctx), graph.IdempotencyKey(ctx)
			s.Marks.Put(key, 1)
			if s.Log.Append(id, key, id); mix {
				id = key
			}
			s.Log.Append(id)
			return nil
		}))
	}
	recording := record(t, build(false))
	_, err := graphtest.Verify(t.Context(), build(false), recording)
	require.NoError(t, err)
	_, err = graphtest.Verify(t.Context(), build(true), recording)
	assert.ErrorContains(t, err, "log[3]")
}

func TestSleepsAndDeadlinesAreNotWaitedFor(t *testing.T) {
	var recording *checkpoint.Dump
	var until time.Time
	build := func(t *testing.T) *graph.Graph[state] {
		return line(t,
			"nap", node(func(ctx context.Context, _ *state) error { return graph.Sleep(ctx, time.Hour) }),
			"alarm", node(func(ctx context.Context, _ *state) error { return graph.Sleep(ctx, time.Until(until)) }),
			"quick", asks("now?", graph.Deadline(time.Microsecond)),
			"late", asks("soon?", graph.Deadline(time.Hour)), graph.OnError(func(_ context.Context, s *state, err error) error {
				s.Log.Append(err.Error())
				return nil
			}))
	}
	synctest.Test(t, func(t *testing.T) {
		until = time.Now().Add(90 * time.Minute)
		g := build(t)
		record(t, g)
		wait := func() {
			time.Sleep(time.Hour)
			_, err := g.Thread("t").Recover(t.Context())
			require.NoError(t, err)
		}
		wait()
		wait()
		_, err := g.Thread("t").Resume(t.Context(), "in time")
		require.NoError(t, err)
		wait()
		recording = export(t, g)
	})
	trace, err := graphtest.Verify(t.Context(), build(t), recording)
	require.NoError(t, err)
	assert.Equal(t, graph.Done, trace.Status)
	trace.AssertPauses(t, "quick", "late")
}

func TestARecordedFailureIsReproduced(t *testing.T) {
	down := func() (string, error) { return "", errors.New("503") }
	t.Run("of a side effect", func(t *testing.T) {
		recording := record(t, line(t, "a", calls("fetch", down)))
		trace, err := graphtest.Verify(t.Context(), line(t, "a", calls("fetch", forbidden(t))), recording)
		require.NoError(t, err)
		assert.Equal(t, graph.Failed, trace.Status)
	})
	t.Run("for its handler", func(t *testing.T) {
		handler := graph.OnError(func(_ context.Context, s *state, err error) error {
			s.Log.Append(err.Error())
			return nil
		})
		recording := record(t, line(t, "a", calls("fetch", down), handler))
		_, err := graphtest.Verify(t.Context(), line(t, "a", calls("fetch", forbidden(t)), handler), recording)
		assert.NoError(t, err)
	})
	t.Run("until the bug is fixed", func(t *testing.T) {
		recording := record(t, line(t, "a", fails("bug")))
		_, err := graphtest.Verify(t.Context(), line(t, "a", fails("bug")), recording)
		require.NoError(t, err)
		_, err = graphtest.Verify(t.Context(), line(t, "a", says("fixed")), recording)
		assert.ErrorContains(t, err, "it finishes; in the recording it fails (bug)")
	})
}

func TestASideEffectThatWasUnderWayIsNotEntered(t *testing.T) {
	build := func(before func() (string, error)) *graph.Graph[state] {
		return line(t, "a", says("one"), "tool", node(func(ctx context.Context, _ *state) error {
			_, err := graph.Once(ctx, "ask and pay", func(ctx context.Context, _ string) (string, error) {
				_, _ = before()
				return graph.Interrupt[string](ctx, "pay?")
			})
			return err
		}))
	}
	trace, err := graphtest.Verify(t.Context(), build(forbidden(t)), record(t, build(gives(""))))
	require.NoError(t, err)
	assert.Equal(t, graph.Interrupted, trace.Status)
	trace.AssertPath(t, "a")
}

func TestPinAndLive(t *testing.T) {
	recording := record(t, line(t, "clock", says("Monday"), "ask", asks("ok?"), "model", calls("model", gives("old"))), "yes")
	today := line(t, "clock", says("Friday"), "ask", fails("unpinned"), "model", calls("model", gives("new")))
	pins := graphtest.Pin("clock", "ask")

	_, err := graphtest.Verify(t.Context(), today, recording, pins)
	require.NoError(t, err)
	_, err = graphtest.Verify(t.Context(), today, recording, pins, graphtest.Live("model"))
	assert.ErrorContains(t, err, "- \"old\"\n  + \"new\"")

	_, err = graphtest.Verify(t.Context(), today, recording, graphtest.Pin("clok"))
	assert.ErrorIs(t, err, graph.ErrUnknownNode)
	_, err = graphtest.Verify(t.Context(), today, recording, pins, graphtest.Live("clock"))
	assert.ErrorContains(t, err, "both pinned and live")
}

func TestARecordingThatCannotBeReplayedIsRefused(t *testing.T) {
	g := line(t, "a", says("one"), "b", says("two"))
	refusal := func(d *checkpoint.Dump) error {
		_, err := graphtest.Verify(t.Context(), g, d)
		require.NotErrorAs(t, err, new(*graphtest.Divergence))
		return err
	}
	redacted := dumpfile.File{Dump: *record(t, g)}
	require.NoError(t, redacted.Redact("n"))
	assert.ErrorContains(t, refusal(&redacted.Dump), "is redacted")

	other := export(t, g)
	other.Thread.Graph = "other"
	assert.ErrorContains(t, refusal(other), `of graph "other", not "line"`)

	_, err := checkpoint.Prune(t.Context(), g.Checkpointer(), "t", checkpoint.Retention{Last: 1})
	require.NoError(t, err)
	assert.ErrorContains(t, refusal(export(t, g)), "was pruned")

	assert.ErrorContains(t, refusal(&checkpoint.Dump{Thread: checkpoint.Thread{Graph: "line"}}), "empty thread")
}

func BenchmarkVerify10000Steps(b *testing.B) {
	g := line(b, "loop", node(func(ctx context.Context, s *state) error {
		if err := calls("fetch", gives("a reply"))(ctx, s); err != nil || s.Log.Len() == 10_000 {
			return err
		}
		return graph.Goto(ctx, "loop")
	}), graph.GoesTo("loop"))
	recording := record(b, g)
	for b.Loop() {
		trace, err := graphtest.Verify(b.Context(), g, recording)
		require.NoError(b, err)
		require.Len(b, trace.Path, 10_000)
	}
}
