package graphtest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/graph/graphtest"
)

// A world is what is outside the graph. No two of its replies are the same.
type world struct {
	calls atomic.Int64
	down  atomic.Bool
}

func (w *world) call() (string, error) {
	if n := w.calls.Add(1); !w.down.Load() {
		return fmt.Sprint("reply ", n, strings.Repeat(".", 100)), nil
	}
	return "", errors.New("the service is down")
}

// tangle uses about all that a graph can. Its last node writes word.
func tangle(w *world, word string) (*graph.Graph[state], error) {
	in := graph.New[state]("inner")
	in.AddNode("fetch", calls("fetch", w.call))
	in.AddNode("confirm", asks("confirm?"))
	in.AddEdge(graph.Start, "fetch")
	in.AddEdge("fetch", "confirm")
	inner, err := in.Compile(graph.PauseAfter("fetch"))
	if err != nil {
		return nil, err
	}

	const work graph.Target[int] = "work"
	b := graph.New[state]("tangle")
	b.AddNode("plan", func(ctx context.Context, s *state) error {
		s.N.Set(s.N.Get() + 1)
		return errors.Join(calls("plan", w.call)(ctx, s), work.Send(ctx, 1, 2))
	}, graph.GoesTo("work"))
	graph.AddWorker(b, work, func(ctx context.Context, s *state, n int) error {
		s.Total.Add(n)
		s.Marks.Put(graph.NewID(ctx), n)
		return asks(fmt.Sprint("work ", n, "?"), graph.Deadline(time.Hour))(ctx, s)
	})
	b.AddSubgraph("shared", inner)
	b.AddNode("tools", func(ctx context.Context, s *state) error {
		return graph.Parallel(ctx, s,
			graph.Branch[state]{Key: "plain", Once: true, Run: calls("nested", w.call)},
			graph.Branch[state]{Key: "pure", Run: asks("pure?")},
			graph.Branch[state]{Key: "agent", Once: true, Run: func(ctx context.Context, s *state) error {
				result, err := inner.Call(ctx, "agent", nil)
				if err == nil {
					s.Log.Append(result.Log.Get()...)
				}
				return err
			}})
	})
	b.AddNode("last", says(word), graph.Deferred())
	b.AddConditionalEdges(graph.Start, func(_ context.Context, s *state) (string, error) {
		return []string{"plan", "tools"}[s.N.Get()%2], nil
	}, "plan", "tools")
	b.AddEdge("plan", "shared")
	b.AddJoin([]string{"work", "shared"}, "tools")
	b.AddEdge("tools", "last")
	return b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
}

// meddle makes one call of any kind. Many are refused, which leaves no mark.
func meddle(ctx context.Context, t *rapid.T, thread *graph.Thread[state], w *world) {
	w.down.Store(rapid.IntRange(0, 7).Draw(t, "outage") == 7)
	name := rapid.SampledFrom([]string{"plan", "shared", "tools", "last"})
	var options graph.RunOptions
	switch rapid.IntRange(0, 11).Draw(t, "option") {
	case 8:
		options = append(options, graph.PauseBefore(name.Draw(t, "breakpoint")))
	case 9:
		options = append(options, graph.WithStepLimit(1))
	case 10, 11:
		options = append(options, graph.At(rapid.Int64Range(1, 25).Draw(t, "at")))
	}
	write := rapid.SampledFrom([]func(*state){
		nil,
		func(s *state) { s.N.Set(1); s.Total.Add(10) },
		func(s *state) { s.Log.Overwrite("anew"); s.Marks.Put("k", 1) },
		func(s *state) { s.Marks.Delete("k") },
	})
	switch rapid.IntRange(0, 11).Draw(t, "call") {
	default:
		answers := graph.Answers{}
		if now, err := thread.State(ctx); err == nil {
			for _, q := range now.Interrupts {
				if rapid.IntRange(0, 3).Draw(t, "skip") < 3 {
					answers[q.ID] = rapid.StringN(0, 2, -1).Draw(t, "answer")
				}
			}
		}
		if _, err := thread.Resume(ctx, answers, options...); errors.Is(err, graph.ErrNoQuestion) {
			_, _ = thread.Continue(ctx, options...)
		}
	case 6:
		_, _ = thread.Invoke(ctx, write.Draw(t, "input"), options)
	case 7:
		_, _ = thread.Invoke(ctx, write.Draw(t, "input"), options, graph.DiscardPending(), graph.GoingTo(name.Draw(t, "to")))
	case 8:
		_, _ = thread.Update(ctx, write.Draw(t, "update"), options, graph.As(name.Draw(t, "as")))
	case 9:
		_, _ = thread.Update(ctx, write.Draw(t, "update"), options, graph.DiscardPending())
	case 10:
		_, _ = thread.Replay(ctx, rapid.Int64Range(1, 25).Draw(t, "from"))
	}
}

// cutAfter keeps n records, or more if a crash cannot come there: a subgraph that is
// discarded is stored in one commit with the input that replaces it.
func cutAfter(records []*checkpoint.Record, n int) []*checkpoint.Record {
	discarding := false
	for i, r := range records {
		if r.Plan != nil {
			discarding = r.Base == 0 && (discarding || r.Plan.Discard)
		}
		if i+1 >= n && !discarding {
			return records[:i+1]
		}
	}
	return records
}

func TestAnyHistoryReplaysWithNoSideEffectAndAnyChangeToItIsFound(outer *testing.T) {
	ctx := outer.Context()
	rapid.Check(outer, func(t *rapid.T) {
		var w world
		g, err := tangle(&w, "old")
		require.NoError(t, err)
		_, err = g.Thread("t").Invoke(ctx, nil)
		require.NoError(t, err)
		for range rapid.IntRange(0, 20).Draw(t, "calls") {
			meddle(ctx, t, g.Thread("t"), &w)
		}
		d := export(outer, g)
		if rapid.Bool().Draw(t, "crashed") {
			d.Records = cutAfter(d.Records, rapid.IntRange(1, len(d.Records)).Draw(t, "records"))
			d.Thread.Revision, d.Thread.Status = int64(len(d.Records)), checkpoint.Running
		}

		before := w.calls.Load()
		defer func() { require.Equal(t, before, w.calls.Load(), "side effects") }()
		trace, err := graphtest.Verify(ctx, g, d)
		require.NoError(t, err)
		if d.Thread.Status != checkpoint.Running {
			require.Equal(t, graphtest.TraceOf(outer, g, "t").Path, trace.Path)
			require.Equal(t, d.Thread.Status, trace.Status)
		}

		reachedLast := false
		for _, r := range d.Records {
			reachedLast = reachedLast || r.Result != nil && len(r.Result.Writes) == 1 && string(r.Result.Writes[0].Value) == `["old"]`
		}
		changed, err := tangle(&w, "new")
		require.NoError(t, err)
		if _, err = graphtest.Verify(ctx, changed, d); reachedLast {
			require.ErrorContains(t, err, `node "last", channel "log"`)
			path := save(outer, d)
			require.Empty(t, replay(outer, "true", changed, path))
			require.Empty(t, replay(outer, "false", changed, path))
		} else {
			require.NoError(t, err)
		}
	})
}
