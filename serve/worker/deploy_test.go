package worker_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/servetest"
	"github.com/superstep-go/superstep/serve/worker"
)

type purchase[Item any] struct {
	Item graph.Value[Item] `json:"item"`
}

// version returns a config for a graph whose nodes ask a question each.
func version[Item any](s *shop, nodes ...string) worker.Config {
	b, previous := graph.New[purchase[Item]]("purchase"), graph.Start
	for _, name := range nodes {
		b.AddNode(name, func(ctx context.Context, _ *purchase[Item]) error {
			_, err := graph.Interrupt[bool](ctx, "ok?")
			return err
		})
		b.AddEdge(previous, name)
		previous = name
	}
	g, err := b.Compile(graph.WithCheckpointer(s.store))
	require.NoError(s, err)
	return worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}, LeaseTTL: 2 * time.Second}
}

// waitsForVersion returns the run once a worker has left it for another.
func (s *shop) waitsForVersion(w *worker.Worker, run worker.Run) worker.Run {
	s.Helper()
	require.Eventually(s, func() bool {
		stored, err := w.Run(s.Context(), run.ID)
		run = stored
		return err != nil || run.Waits == worker.ForVersion || run.Status.Ended()
	}, time.Minute, 5*time.Millisecond)
	require.Equal(s, worker.ForVersion, run.Waits, run.Error)
	return run
}

func TestAWorkerLeavesWhatItCannotRunToAnotherVersion(t *testing.T) {
	type (
		item      struct{ Name string }
		notedItem struct{ Name, Note string }
	)
	eachShop(t, func(s *shop) {
		newer := version[notedItem](s, "review", "ask")
		w := servetest.Started(s, s.store, newer)
		answer := func(thread string, r worker.Request) worker.Request {
			r.Graph, r.Thread = "purchase", thread
			result, err := w.Result(s.Context(), s.ends(worker.Succeeded, w, s.enqueue(w, r)))
			require.NoError(s, err)
			return worker.Request{Graph: "purchase", Thread: thread, Answers: map[string]jsontext.Value{result.Interrupts[0].ID: []byte(`true`)}}
		}
		noted := jsontext.Value(`{"item":{"Name":"teapot","Note":"gift"}}`)
		requests := map[string]worker.Request{
			"Note":   answer("a new field", worker.Request{Input: noted, Goto: []string{"ask"}}),
			"review": answer("a new node", worker.Request{Input: jsontext.Value(`{}`)}),
			"item":   {Graph: "purchase", Thread: "new input", Input: noted},
		}
		require.NoError(s, w.Stop(s.Context()))

		old := servetest.Started(s, s.store, version[item](s, "ask"))
		var runs []worker.Run
		for mention, r := range requests {
			run := s.waitsForVersion(old, s.enqueue(w, r))
			assert.Contains(s, run.WaitReason, mention)
			runs = append(runs, run)
		}
		unwanted := s.waitsForVersion(old, s.enqueue(w, worker.Request{Graph: "purchase", Input: noted}))
		require.NoError(s, old.Cancel(s.Context(), unwanted.ID, worker.Interrupt))
		s.ends(worker.Cancelled, old, unwanted)

		servetest.Started(s, s.store, newer)
		for _, run := range runs {
			assert.Equal(s, 2, s.ends(worker.Succeeded, old, run).Attempt)
		}
	})
}

func TestInputThatWasQueuedBeforeItsStructGainedAFieldIsRun(t *testing.T) {
	type (
		item      struct{ Name string }
		notedItem struct{ Name, Note string }
	)
	eachShop(t, func(s *shop) {
		old := servetest.Started(s, s.store, version[item](s, "ask"))
		require.NoError(s, old.Stop(s.Context()))
		teapot := jsontext.Value(`{"item":{"Name":"teapot"}}`)
		runs := []worker.Run{
			s.enqueue(old, worker.Request{Graph: "purchase", Input: teapot}),
			s.enqueue(old, worker.Request{Graph: "purchase", Update: teapot}),
		}

		w := servetest.Started(s, s.store, version[notedItem](s, "ask"))
		for _, run := range runs {
			result, err := w.Result(s.Context(), s.ends(worker.Succeeded, w, run))
			require.NoError(s, err)
			assert.JSONEq(s, `{"item":{"Name":"teapot","Note":""}}`, string(*result.State))
		}
		_, err := w.Enqueue(s.Context(), worker.Request{Graph: "purchase", Input: teapot})
		assert.ErrorContains(s, err, "Note", "new input needs the field")
	})
}

func TestAnOldWorkerLeavesInputWithANewChoiceToANewOne(t *testing.T) {
	type (
		item struct {
			Pay string `enum:"card"`
		}
		newItem struct {
			Pay string `enum:"card,cash"`
		}
	)
	eachShop(t, func(s *shop) {
		front := servetest.Worker(s, s.store, version[newItem](s, "ask"))
		run := s.enqueue(front, worker.Request{Graph: "purchase", Input: jsontext.Value(`{"item":{"Pay":"cash"}}`)})
		assert.Contains(s, s.waitsForVersion(servetest.Started(s, s.store, version[item](s, "ask")), run).WaitReason, "cash")
	})
}

func TestOnlyCrashesCountAgainstARun(t *testing.T) {
	t.Parallel()
	s := newShop(t, servetest.SQLite(t))
	front := s.idle()
	stopped, crashed := s.enqueue(front, request("stopped", "hold g")), s.enqueue(front, request("crashed", "x"))
	s.exec(`UPDATE superstep.runs SET attempt = 24, crashes = 24`)
	s.exec(`UPDATE superstep.runs SET status = 'running', worker = 'dead' WHERE thread = 'crashed'`)
	w := s.started()
	assert.Contains(t, s.ends(worker.Failed, w, crashed).Error, "cut short 25 times")
	<-s.gates.Reached("g")
	w.Close()
	s.gates.Open("g")
	assert.Equal(t, 26, s.ends(worker.Succeeded, s.started(), stopped).Attempt)
}

// A flakyStore fails one commit, as a store does whose caller's lease has run out.
type flakyStore struct {
	checkpoint.Store
	failed atomic.Bool
}

func (s *flakyStore) Append(ctx context.Context, commit checkpoint.Commit) error {
	if s.failed.CompareAndSwap(false, true) {
		return context.Canceled
	}
	return s.Store.Append(ctx, commit)
}

func TestACallWhoseContextEndedIsTriedAgain(t *testing.T) {
	t.Parallel()
	store := servetest.SQLite(t)
	s := newShop(t, store, graph.WithCheckpointer(&flakyStore{Store: store}))
	w := s.started()
	assert.Equal(t, 2, s.ends(worker.Succeeded, w, s.enqueue(w, request("t", "x"))).Attempt)
	assert.Equal(t, []string{"x", "closed"}, s.log("t"))
}
