package worker_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/worker"
)

// ignoreContext is [servetest.Gates.Pass] for a node that ignores its context.
func (s *shop) ignoreContext(gate string) error {
	return s.gates.Pass(context.WithoutCancel(s.Context()), gate)
}

func TestANodeThatIgnoresItsContextBlocksNoCancelDeleteOrClose(t *testing.T) {
	eachShop(t, func(s *shop) {
		w, front := s.started(), s.idle()
		var runs []worker.Run
		for _, thread := range []string{"cancelled", "deleted", "closed"} {
			defer s.gates.Open(thread)
			runs = append(runs, s.enqueue(w, request(thread, "ignore "+thread)))
			<-s.gates.Reached(thread)
		}
		require.NoError(s, front.Cancel(s.Context(), runs[0].ID, worker.Interrupt))
		require.NoError(s, front.DeleteThread(s.Context(), "deleted"))
		s.ends(worker.Cancelled, front, runs[0])
		w.Close()
		run, err := front.Run(s.Context(), runs[2].ID)
		require.NoError(s, err)
		assert.Equal(s, worker.Pending, run.Status)
	})
}

func TestARollbackKeepsHistoryQuestionsAndEffects(t *testing.T) {
	eachShop(t, func(s *shop) {
		w := s.started()
		rollBack := func(r worker.Request, gate string) *graph.Snapshot[errand] {
			run := s.enqueue(w, r)
			<-s.gates.Reached(gate)
			require.NoError(s, w.Cancel(s.Context(), run.ID, worker.Rollback))
			s.ends(worker.Cancelled, w, run)
			head, err := s.graph.Thread(r.Thread).State(s.Context())
			require.NoError(s, err)
			return head
		}

		assert.Empty(s, rollBack(request("first", "hold a"), "a").State.Do.Get())
		dump, err := checkpoint.Export(s.Context(), s.store, "first")
		require.NoError(s, err)
		assert.NotEmpty(s, dump.Records)

		id, answer := s.question(w, "asked")
		answer.Answers[id] = jsontext.Value(`"hold b"`)
		head := rollBack(answer, "b")
		require.Len(s, head.Interrupts, 1)
		assert.Equal(s, id, head.Interrupts[0].ID)

		assert.Equal(s, "pay c", rollBack(request("paid", "pay c"), "c").State.Do.Get())
	})
}

func TestNewInputWaitsForTheNodesThatFollowAnEffect(t *testing.T) {
	eachShop(t, func(s *shop) {
		w := s.started()
		s.gates.Open("g")
		for thread, want := range map[string][]string{"pay g": {"pay g", "closed", "next", "closed"}, "plain": {"plain", "next", "closed"}} {
			paused, next := request(thread, thread), request(thread, "next")
			paused.PauseBefore, next.Supersede = []string{"close"}, true
			s.enqueue(w, paused)
			s.ends(worker.Succeeded, w, s.enqueue(w, next))
			assert.Equal(s, want, s.log(thread))
		}
	})
}

func TestACancellationRunsTheGraphsOnCancelNode(t *testing.T) {
	eachShop(t, func(s *shop) {
		w := s.started()
		running := s.enqueue(w, request("t", "pay g"))
		<-s.gates.Reached("g")
		cancel := s.enqueue(s.idle(), worker.Request{Graph: "errand", Thread: "t", Strategy: worker.Interrupt, Cancel: "fraud"})
		s.ends(worker.Cancelled, w, running)
		s.ends(worker.Succeeded, w, cancel)
		assert.Equal(s, []string{"undid payment for fraud"}, s.log("t"))
	})
}

func TestCancellingAWorkflowThatHasNotBegunSucceeds(t *testing.T) {
	eachShop(t, func(s *shop) {
		w, later := s.started(), request("t", "pay g")
		later.Delay = time.Hour
		queued := s.enqueue(w, later)
		cancel := worker.Request{Graph: "errand", Thread: "t", Strategy: worker.Interrupt, Cancel: "fraud"}
		for range 2 {
			run := s.enqueue(w, cancel)
			run.Status = s.ends(worker.Succeeded, w, run).Status
			_, err := w.Result(s.Context(), run)
			require.ErrorIs(s, err, graph.ErrEmptyThread)
		}
		s.ends(worker.Cancelled, w, queued)
		thread, err := w.Thread(s.Context(), "t")
		require.NoError(s, err)
		assert.Equal(s, worker.Idle, thread.Standing)

		cancel.Thread = "unknown"
		for range 2 {
			assert.Equal(s, worker.CodeNotFound, s.ends(worker.Failed, w, s.enqueue(w, cancel)).Code)
		}
	})
}

func TestOfInterruptingRunsThatComeTogetherTheLastIsKept(t *testing.T) {
	eachShop(t, func(s *shop) {
		const runs = 20
		w, r := s.idle(), request("t", "hold g")
		r.Strategy = worker.Interrupt
		inParallel(s.T, runs, func(int) error {
			_, err := w.Enqueue(s.Context(), r)
			return err
		})
		open, err := w.Runs(s.Context(), "t", worker.Page{}, worker.Pending)
		require.NoError(s, err)
		require.Len(s, open, 1)
		assert.EqualValues(s, runs, open[0].Turn)
		assert.Equal(s, worker.ForCapacity, open[0].Waits)
	})
}
