package graph_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/superstep-go/superstep/graph"
)

// brief describes an event in one line.
func brief(event graph.Event) string {
	at := strings.Join(append(event.Where().Path, strconv.Itoa(event.Where().Step)), "/")
	switch e := event.(type) {
	case graph.ValuesEvent[sheet]:
		return fmt.Sprint(at, " values ", e.State.Log.Get())
	case graph.UpdateEvent[sheet]:
		return fmt.Sprint(at, " update ", e.Node, " ", e.State.Log.Get())
	case graph.TaskStartEvent:
		return fmt.Sprint(at, " start ", e.Node, " ", e.Attempt)
	case graph.TaskEndEvent:
		return fmt.Sprint(at, " end ", e.Node, " ", e.Status)
	case graph.CheckpointEvent:
		return fmt.Sprint(at, " checkpoint ", e.Source, " ", e.Next)
	case graph.InterruptEvent:
		return fmt.Sprint(at, " interrupt ", e.Question.Value)
	case graph.CustomEvent:
		return fmt.Sprint(at, " custom ", e.Value)
	case graph.ResultEvent[sheet]:
		return fmt.Sprint("result ", e.Result.Status)
	default:
		return fmt.Sprintf("%s %T", at, e)
	}
}

func briefs(events iter.Seq2[graph.Event, error]) (lines []string) {
	for event, err := range events {
		if err != nil {
			lines = append(lines, "error")
		} else {
			lines = append(lines, brief(event))
		}
	}
	return lines
}

func talkative(ctx context.Context, s *sheet) error {
	graph.Emit(ctx, "token")
	return say("talk")(ctx, s)
}

func TestAStreamYieldsTheEventsOfItsModesInOrder(t *testing.T) {
	all := []struct {
		mode graph.Mode
		line string
	}{
		{graph.Checkpoints, "0 checkpoint input [talk]"},
		{graph.Values, "0 values []"},
		{graph.Tasks, "1 start talk 1"},
		{graph.Custom, "1 custom token"},
		{graph.Updates, "1 update talk [talk]"},
		{graph.Tasks, "1 end talk done"},
		{graph.Checkpoints, "1 checkpoint loop [ask]"},
		{graph.Values, "1 values [talk]"},
		{graph.Tasks, "2 start ask 1"},
		{graph.Interrupts, `2 interrupt "q"`},
		{graph.Tasks, "2 end ask interrupted"},
	}
	b := sketch()
	b.AddNode("talk", talkative)
	b.AddNode("ask", ask("q"))
	inSeries(b, "talk", "ask")
	for _, modes := range [][]graph.Mode{
		nil, {graph.Values}, {graph.Updates}, {graph.Tasks}, {graph.Checkpoints}, {graph.Interrupts}, {graph.Custom}, {graph.Values, graph.Custom},
	} {
		var want []string
		for _, e := range all {
			if modes == nil || slices.Contains(modes, e.mode) {
				want = append(want, e.line)
			}
		}
		assert.Equal(t, append(want, "result interrupted"), briefs(threadOf(t, b).Stream(modes...).Invoke(t.Context(), nil)))
	}
}

func TestEveryCallCanBeStreamed(t *testing.T) {
	ctx, thread := t.Context(), threadOf(t, lone(ask("q")), graph.PauseBefore("only"))
	stream := thread.Stream(graph.Updates, graph.Interrupts)
	assert.Equal(t, []string{"result paused"}, briefs(stream.Invoke(ctx, nil)))
	assert.Equal(t, []string{"result paused"}, briefs(stream.Recover(ctx)))
	assert.Equal(t, []string{`1 interrupt "q"`, "result interrupted"}, briefs(stream.Continue(ctx)))
	assert.Equal(t, []string{"1 update only [q=a]", "result done"}, briefs(stream.Resume(ctx, "a")))
	assert.Equal(t, []string{"error"}, briefs(stream.Resume(ctx, "a")))
	assert.Equal(t, []string{`1 interrupt "q"`, "result interrupted"}, briefs(stream.Replay(ctx, pastOf(t, thread)[0].ID)))
}

func TestAGraphWithoutACheckpointerStreams(t *testing.T) {
	stream := compiled(t, lone(talkative)).Stream()
	assert.Equal(t, []string{
		"0 values []", "1 start only 1", "1 custom token", "1 update only [talk]", "1 end only done", "1 values [talk]", "result done",
	}, briefs(stream.Invoke(t.Context(), nil)))
	for _, err := range compiled(t, lone(talkative)).Thread("t").Stream().Continue(t.Context()) {
		assert.ErrorIs(t, err, graph.ErrNoCheckpointer)
	}
}

func TestEventsOfSubgraphsCarryTheirPath(t *testing.T) {
	thread := threadOf(t, around(compiled(t, around(compiled(t, lone(talkative))))))
	assert.Equal(t, []string{
		"sub/sub/1 custom token", "sub/sub/1 update only [talk]", "sub/1 update sub [talk]", "1 update sub [talk]", "result done",
	}, briefs(thread.Stream(graph.Updates, graph.Custom).Invoke(t.Context(), nil)))
}

func TestASubgraphsQuestionIsStreamedOnce(t *testing.T) {
	thread := threadOf(t, around(compiled(t, lone(ask("q")))))
	events := collect(t, thread.Stream(graph.Interrupts).Invoke(t.Context(), nil))
	require.Len(t, events, 2)
	streamed := []graph.Question{events[0].(graph.InterruptEvent).Question}
	assert.Equal(t, events[1].(graph.ResultEvent[sheet]).Result.Interrupts, streamed)
}

func TestScopeTellsParallelRunsOfOneSubgraphApart(t *testing.T) {
	child, scopes := compiled(t, lone(talkative)), map[string]bool{}
	call := func(ctx context.Context, _ *sheet) error { return errorOf(child.Call(ctx, "child", nil)) }
	thread := threadOf(t, lone(inParallel(strand("a", call), strand("b", call))))
	for _, event := range collect(t, thread.Stream(graph.Custom).Invoke(t.Context(), nil))[:2] {
		assert.Equal(t, []string{"only"}, event.Where().Path)
		scopes[event.Where().Scope] = true
	}
	assert.Len(t, scopes, 2)
}

func TestTaskEventsHaveTimingsAndErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		thread := threadOf(t, lone(failing(9, slowly(time.Second, "a")), graph.Retry{Attempts: 2, Delay: 1}))
		var events []graph.Event
		var last error
		for event, err := range thread.Stream(graph.Tasks).Invoke(t.Context(), nil) {
			events, last = append(events, event), err
		}
		require.Len(t, events, 4)
		assert.ErrorIs(t, last, errBoom)
		second, end := events[1].(graph.TaskStartEvent), events[2].(graph.TaskEndEvent)
		assert.Equal(t, 2, second.Attempt)
		assert.WithinDuration(t, began.Add(time.Second), second.Time, time.Microsecond)
		assert.Equal(t, graph.Failed, end.Status)
		assert.ErrorIs(t, end.Err, errBoom)
		assert.WithinDuration(t, began, end.Start, 0)
		assert.Equal(t, 2*time.Second, end.Elapsed)
	})
}

func TestASlowBranchHoldsUpNeitherTheStreamingNorTheStoringOfItsSiblings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := sketch()
		b.AddNode("a slow", slowly(time.Hour, "slow"))
		b.AddNode("b quick", slowly(time.Second, "quick"))
		g, began := remembering(t, sideBySide(b, "a slow", "b quick")), time.Now()
		reader, err := g.With()
		require.NoError(t, err)
		var lines []string
		for event, err := range g.Thread("t").Stream(graph.Updates).Invoke(t.Context(), nil) {
			require.NoError(t, err)
			stored := succeeds(t)(reader.Thread("t").State(t.Context()))
			lines = append(lines, fmt.Sprint(time.Since(began), ": ", brief(event), ", stored ", stored.State.Log.Get()))
		}
		assert.Equal(t, []string{
			"1s: 1 update b quick [quick], stored [quick]",
			"1h0m0s: 1 update a slow [slow], stored [slow quick]",
			"1h0m0s: result done, stored [slow quick]",
		}, lines)
	})
}

// busyGraph has parallel tasks, a time-out, tokens, a subgraph and a question.
func busyGraph(t *testing.T) *graph.Builder[sheet] {
	child := sketch("x", "y", "z")
	child.AddEdge("x", "z")
	b := sketch("a")
	b.AddNode("b", talkative, graph.Timeout(time.Hour))
	b.AddSubgraph("sub", compiled(t, sideBySide(child, "x", "y")))
	b.AddNode("ask", ask("q"))
	b.AddJoin([]string{"a", "b", "sub"}, "ask")
	return sideBySide(b, "a", "b", "sub")
}

func TestAConsumerMayStopAtAnyEvent(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ok, b := succeeds(t), busyGraph(t)
	for stop := range len(collect(t, threadOf(t, b).Stream().Invoke(t.Context(), nil))) {
		thread, seen := threadOf(t, b), 0
		for _, err := range thread.Stream().Invoke(t.Context(), nil) {
			require.NoError(t, err)
			if seen++; seen > stop {
				break
			}
		}
		require.Equal(t, []string{"q"}, questionsOf(t, ok(thread.Continue(t.Context()))), "stopped at event %d", stop)
		assert.Equal(t, []string{"a", "talk", "x", "y", "z", "q=yes"}, ok(thread.Resume(t.Context(), "yes")).State.Log.Get())
	}
}

func TestAConsumerThatPanicsLetsGoOfTheThread(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	thread := threadOf(t, busyGraph(t))
	assert.PanicsWithValue(t, "consumer", func() {
		for _, err := range thread.Stream(graph.Tasks).Invoke(t.Context(), nil) {
			require.NoError(t, err)
			panic("consumer")
		}
	})
	assert.Equal(t, graph.Interrupted, succeeds(t)(thread.Continue(t.Context())).Status)
}

func TestAClientThatReconnectsFindsEachCheckpointThatItMissedOnce(t *testing.T) {
	child := compiled(t, inSeries(sketch("x", "y"), "x", "y"))
	b := around(child)
	b.AddNode("last", say("last"))
	b.AddEdge("sub", "last")
	const checkpoints = 6
	for stop := 1; stop <= checkpoints; stop++ {
		thread := threadOf(t, b)
		var got []int64
		for event, err := range thread.Stream(graph.Checkpoints).Invoke(t.Context(), nil) {
			require.NoError(t, err)
			if got = append(got, event.(graph.CheckpointEvent).ID); len(got) == stop {
				break
			}
		}
		succeeds(t)(thread.Continue(t.Context()))

		for _, s := range pastOf(t, thread) {
			all := []*graph.Snapshot[sheet]{s}
			for _, sub := range s.Subgraphs {
				all = append(all, collect(t, child.Inspect(t.Context(), sub))...)
			}
			for _, s := range all {
				if s.ID > got[stop-1] {
					got = append(got, s.ID)
				}
			}
		}
		assert.Len(t, got, checkpoints)
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(got))), checkpoints)
	}
}

func TestAStreamedStateIsTheConsumersOwn(t *testing.T) {
	thread := threadOf(t, busyGraph(t))
	var kept []*sheet
	var then []values
	for event, err := range thread.Stream(graph.Values, graph.Updates).Invoke(t.Context(), nil) {
		require.NoError(t, err)
		var s *sheet
		switch e := event.(type) {
		case graph.ValuesEvent[sheet]:
			s = e.State
		case graph.UpdateEvent[sheet]:
			s = e.State
		case graph.ResultEvent[sheet]:
			assert.Equal(t, values{Log: []string{"a", "talk", "x", "y", "z"}}, e.Result.State.Values())
			continue
		}
		update{Log: []string{"scribble"}, Sum: new(1)}.Write(s)
		kept, then = append(kept, s), append(then, s.Values())
	}
	for i, s := range kept {
		assert.Equal(t, then[i], s.Values())
	}
}

func TestARunStartsWithItsLoopAndGoesAtItsPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var emitted atomic.Int64
		events := compiled(t, lone(func(ctx context.Context, _ *sheet) error {
			for i := range 5 {
				graph.Emit(ctx, i)
				emitted.Add(1)
			}
			return nil
		})).Stream(graph.Custom).Invoke(t.Context(), nil)
		synctest.Wait()
		var ahead []int64
		for _, err := range events {
			require.NoError(t, err)
			synctest.Wait()
			ahead = append(ahead, emitted.Load())
		}
		assert.Equal(t, []int64{1, 2, 3, 4, 5, 5}, ahead)
	})
}

func TestANodeKnowsWhetherAnyoneListens(t *testing.T) {
	var heard []bool
	node := func(ctx context.Context, s *sheet) error {
		heard = append(heard, graph.Streaming(ctx))
		return talkative(ctx, s)
	}
	g := compiled(t, lone(node))
	require.NoError(t, node(t.Context(), new(sheet)))
	succeeds(t)(g.Invoke(t.Context(), nil))
	collect(t, g.Stream(graph.Values).Invoke(t.Context(), nil))
	collect(t, g.Stream(graph.Custom).Invoke(t.Context(), nil))
	assert.Equal(t, []bool{false, false, false, true}, heard)
}
