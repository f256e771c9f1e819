package api_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/internal/scratchpg"
	"github.com/superstep-go/superstep/serve/api"
	"github.com/superstep-go/superstep/serve/internal/servetest"
	"github.com/superstep-go/superstep/serve/worker"
)

type counter struct {
	N graph.Value[int] `json:"n"`
}

// threeNodes calls began as its first node does.
func threeNodes(b *testing.B, store checkpoint.Store, began func()) *graph.Graph[counter] {
	builder := graph.New[counter]("three")
	previous := graph.Start
	for _, name := range []string{"a", "b", "c"} {
		builder.AddNode(name, func(_ context.Context, s *counter) error {
			if s.N.Set(s.N.Get() + 1); name == "a" {
				began()
			}
			return nil
		})
		builder.AddEdge(previous, name)
		previous = name
	}
	g, err := builder.Compile(graph.WithCheckpointer(store))
	require.NoError(b, err)
	return g
}

// durablePostgres is a server of the benchmark's own, which flushes each commit.
func durablePostgres(b *testing.B) string {
	return pgtest.Server(b, scratchpg.Options{Fsync: true}).URL()
}

// timeRuns has some clients share so many runs, each on a new thread.
func timeRuns(b *testing.B, clients, runs int, run func(thread string) error) time.Duration {
	var group errgroup.Group
	var taken atomic.Int64
	began := time.Now()
	for range clients {
		group.Go(func() (err error) {
			for err == nil && taken.Add(1) <= int64(runs) {
				err = run(uuid.NewString())
			}
			return err
		})
	}
	require.NoError(b, group.Wait())
	return time.Since(began)
}

// BenchmarkServed compares a three-node run over HTTP, client included, with the
// same run through the library. They take turns, so that noise falls on both.
func BenchmarkServed(b *testing.B) {
	b.Run("postgres", func(b *testing.B) { compareServed(b, servetest.Postgres(b, durablePostgres(b))) })
	b.Run("pooled", func(b *testing.B) { compareServed(b, servetest.Postgres(b, pgtest.Pooler(b, durablePostgres(b)))) })
	b.Run("sqlite", func(b *testing.B) { compareServed(b, servetest.SQLite(b)) })
}

func compareServed(b *testing.B, store checkpoint.Store) {
	g := threeNodes(b, store, func() {})
	handler, err := api.New(api.Config{
		Worker:     servetest.Started(b, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}}),
		Assistants: map[string]api.Access{"three": {Read: []string{"n"}, Write: []string{"n"}}},
		Auth:       api.Keys(map[string]string{"ada": "key"}),
	})
	require.NoError(b, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

	input := func(s *counter) { s.N.Set(1) }
	for _, endpoint := range []string{"wait", "stream"} {
		library := func(thread string) (err error) {
			if endpoint == "wait" {
				_, err = g.Thread(thread).Invoke(b.Context(), input)
				return err
			}
			for _, failure := range g.Thread(thread).Stream(graph.Values).Invoke(b.Context(), input) {
				err = failure
			}
			return err
		}
		served := func(thread string) error {
			req, _ := http.NewRequest(http.MethodPost, server.URL+"/threads/"+thread+"/runs/"+endpoint,
				strings.NewReader(`{"assistant_id":"three","input":{"n":1},"if_not_exists":"create"}`))
			req.Header.Set("X-Api-Key", "key")
			res, err := client.Do(req)
			if err != nil {
				return err
			}
			defer res.Body.Close()
			body, err := io.ReadAll(res.Body)
			if err == nil && !strings.Contains(string(body), `{"n":4}`) {
				err = fmt.Errorf("wrong reply: %s", body)
			}
			return err
		}
		for _, clients := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s/clients=%d", endpoint, clients), func(b *testing.B) {
				runs := 20 * clients
				var direct, overHTTP time.Duration
				for b.Loop() {
					direct += timeRuns(b, clients, runs, library)
					overHTTP += timeRuns(b, clients, runs, served)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(b.N*runs)/direct.Seconds(), "library-runs/s")
				b.ReportMetric(float64(b.N*runs)/overHTTP.Seconds(), "served-runs/s")
				b.ReportMetric(overHTTP.Seconds()/direct.Seconds(), "ratio")
			})
		}
	}
}

// BenchmarkIdleStart times the way from Enqueue in one worker to the first node in
// another that is idle, behind a pooler.
func BenchmarkIdleStart(b *testing.B) {
	store := servetest.Postgres(b, pgtest.Pooler(b, durablePostgres(b)))
	began := make(chan time.Time, 1)
	config := worker.Config{Graphs: []worker.Graph{worker.GraphOf(threeNodes(b, store, func() { began <- time.Now() }))}}
	front := servetest.Worker(b, store, config)
	servetest.Started(b, store, config)
	var waits []time.Duration
	for b.Loop() {
		time.Sleep(time.Duration(50+len(waits)%37) * time.Millisecond) // meet each phase of the poll
		asked := time.Now()
		_, err := front.Enqueue(b.Context(), worker.Request{Graph: "three", Input: jsontext.Value(`{}`)})
		require.NoError(b, err)
		waits = append(waits, (<-began).Sub(asked))
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	for name, quantile := range map[string]float64{"p50-ms": 0.5, "p99-ms": 0.99, "max-ms": 1} {
		b.ReportMetric(waits[int(quantile*float64(len(waits)-1))].Seconds()*1000, name)
	}
}

// BenchmarkQueued measures runs that go through River, from Enqueue to their end.
func BenchmarkQueued(b *testing.B) {
	store := servetest.Postgres(b, durablePostgres(b))
	config := worker.Config{Graphs: []worker.Graph{worker.GraphOf(threeNodes(b, store, func() {}))}}
	w := servetest.Worker(b, store, config)
	servetest.Started(b, store, config)
	const runs = 2000
	for b.Loop() {
		queued := make(chan worker.Run, runs)
		timeRuns(b, 64, runs, func(thread string) error {
			run, err := w.Enqueue(b.Context(), worker.Request{Graph: "three", Thread: thread, Input: jsontext.Value(`{}`)})
			queued <- run
			return err
		})
		timeRuns(b, 4, runs, func(string) error {
			_, err := w.Wait(b.Context(), <-queued)
			return err
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*runs)/b.Elapsed().Seconds(), "runs/s")
}
