package worker_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/serve/internal/servetest"
	"github.com/superstep-go/superstep/serve/worker"
)

func TestStatesAreRecordedByReferenceAndReadBackTheSame(t *testing.T) {
	eachShop(t, func(s *shop) {
		w, r := s.started(), request("t", "hold g")
		r.Record = []worker.EventKind{worker.Values}
		run := s.enqueue(w, r)
		s.gates.Open("g")
		live := s.events(w, run)
		require.Len(s, live, 4)
		assert.JSONEq(s, `{"do":"hold g","log":["hold g"]}`, string(live[2].Data))
		assert.Equal(s, live, s.events(s.idle(), worker.Run{ID: run.ID}))
		assert.Less(s, s.number(`SELECT sum(length(body)) FROM superstep.run_events`), 300)
	})
}

func TestAnotherProcessGetsEventsWhileTheRunGoesOn(t *testing.T) {
	for name, open := range map[string]func(*testing.T) checkpoint.Store{
		"notified": func(t *testing.T) checkpoint.Store { return servetest.Postgres(t, pgtest.URL(t)) },
		"polling":  func(t *testing.T) checkpoint.Store { return servetest.Pooled(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, open(t))
			config := s.config()
			if name == "notified" {
				config.Poll = time.Hour
			}
			front, r := servetest.Worker(t, s.store, config), request("t", "hold g")
			r.Record = []worker.EventKind{worker.Values}
			run := s.enqueue(front, r)
			s.started()
			run, err := front.Follow(t.Context(), run, 0, func([]worker.Event) error {
				s.gates.Open("g")
				return nil
			})
			require.NoError(t, err)
			assert.Equal(t, worker.Succeeded, run.Status)
		})
	}
}

func TestOnlyWatchedThreadsAreAnnouncedAlsoByAWorkerThatStartsLater(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := newShop(t, servetest.Postgres(t, url))
	listener, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer listener.Close(t.Context())
	_, err = listener.Exec(t.Context(), "LISTEN superstep_runs")
	require.NoError(t, err)
	hearUntil := func(word string) (heard []string) {
		for !slices.Contains(heard, word) {
			n, err := listener.WaitForNotification(t.Context())
			require.NoError(t, err)
			heard = append(heard, strings.Fields(n.Payload)...)
		}
		return heard
	}

	config := s.config()
	config.Poll = time.Hour
	front, next := servetest.Worker(t, s.store, config), make(chan worker.Run)
	go func() {
		run, err := front.NextRun(t.Context(), "watched", 0)
		assert.NoError(t, err)
		next <- run
	}()
	hearUntil("j") // front is listening
	w := s.started()
	hearUntil("j")
	s.ends(worker.Succeeded, w, s.enqueue(w, request("unwatched", "nothing")))
	run := s.ends(worker.Succeeded, w, s.enqueue(w, request("watched", "nothing")))
	assert.NotContains(t, hearUntil("twatched"), "tunwatched")
	assert.Equal(t, run.ID, (<-next).ID)
}

func TestALargeStateOfASubgraphIsRecordedByReferenceToo(t *testing.T) {
	t.Parallel()
	s := newShop(t, servetest.SQLite(t))
	inner := graph.New[errand]("inner")
	inner.AddNode("work", s.work)
	inner.AddEdge(graph.Start, "work")
	sub, err := inner.Compile()
	require.NoError(t, err)
	b := graph.New[errand]("errand")
	b.AddSubgraph("inner", sub)
	b.AddEdge(graph.Start, "inner")
	s.graph, err = b.Compile(graph.WithCheckpointer(s.store))
	require.NoError(t, err)

	w := s.started()
	for range 2 {
		r := request("t", strings.Repeat("x", 5000))
		r.Record, r.Subgraphs = []worker.EventKind{worker.Values}, true
		run := s.enqueue(w, r)
		live, replayed := s.events(w, run), s.events(s.idle(), worker.Run{ID: run.ID})
		require.Len(t, replayed, 5)
		for i, e := range live {
			assert.JSONEq(t, string(e.Data), string(replayed[i].Data))
		}
	}
	assert.Less(t, s.number(`SELECT sum(length(body)) FROM superstep.run_events`), 2000)
}

func TestTheStatesOfALongRunAreReadBackInOrderAndInBoundedParts(t *testing.T) {
	type state struct {
		N    graph.Value[int]
		Text graph.Value[string]
	}
	const small, steps = 50, 62
	servetest.Each(t, func(t *testing.T, store checkpoint.Store) {
		b := graph.New[state]("count")
		b.AddNode("add", func(_ context.Context, s *state) error {
			if s.N.Set(s.N.Get() + 1); s.N.Get() == small {
				s.Text.Set(strings.Repeat("x", 1<<20))
			}
			return nil
		})
		b.AddEdge(graph.Start, "add")
		b.AddConditionalEdges("add", func(_ context.Context, s *state) (string, error) {
			if s.N.Get() < steps {
				return "add", nil
			}
			return graph.End, nil
		}, "add", graph.End)
		g, err := b.Compile(graph.WithCheckpointer(store), graph.WithStepLimit(2*steps))
		require.NoError(t, err)
		w := servetest.Started(t, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}})
		run, err := w.Enqueue(t.Context(), worker.Request{Graph: "count", Input: []byte(`{}`), Record: []worker.EventKind{worker.Values}})
		require.NoError(t, err)
		_, err = w.Wait(t.Context(), run)
		require.NoError(t, err)

		seen := 0
		_, err = w.Follow(t.Context(), worker.Run{ID: run.ID}, 0, func(events []worker.Event) error {
			size := 0
			for _, e := range events {
				if e.Kind == worker.Values {
					require.Equal(t, fmt.Sprintf(`{"N":%d`, seen), strings.Split(string(e.Data), ",")[0])
					seen, size = seen+1, size+len(e.Data)
				}
			}
			require.Less(t, size, 6<<20)
			return nil
		})
		require.NoError(t, err)
		require.Equal(t, steps+1, seen)
	})
}
