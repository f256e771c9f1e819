package worker_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/serve/internal/servetest"
	"github.com/superstep-go/superstep/serve/worker"
)

// fetch takes the one job that is available as River's client of that id would, and
// does nothing with it.
func (s *shop) fetch(client string) {
	params := riverdriver.JobGetAvailableParams{ClientID: client, Queue: "superstep", MaxToLock: 1, MaxAttemptedBy: 100}
	var river riverdriver.Executor
	switch store := s.store.(type) {
	case *postgres.Store:
		river, params.Schema = riverpgxv5.New(store.Pool()).GetExecutor(), "superstep"
	case *sqlite.Store:
		river, params.Now = riversqlite.New(store.DB()).GetExecutor(), new(time.Now().Add(time.Second))
	}
	fetched, err := river.JobGetAvailable(s.Context(), &params)
	require.NoError(s, err)
	require.Len(s, fetched.Jobs, 1)
}

func TestAJobThatADeadWorkerHadFetchedIsFreed(t *testing.T) {
	eachShop(t, func(s *shop) {
		run := s.enqueue(s.idle(), request("t", "x"))
		s.fetch("dead")
		s.ends(worker.Succeeded, s.started(), run)
	})
}

func TestAJobWhoseFetchNeverReachedALiveWorkerIsFreed(t *testing.T) {
	t.Parallel()
	s := newShop(t, servetest.Pooled(t))
	config, front := s.config(), s.idle()
	config.Concurrency, config.LeaseTTL = 1, time.Second
	s.enqueue(front, request("first", "hold g"))
	w := servetest.Started(t, s.store, config)
	<-s.gates.Reached("g") // it has no room to fetch another

	var id string
	require.NoError(t, s.store.(*postgres.Store).Pool().QueryRow(t.Context(), `SELECT id FROM superstep.workers`).Scan(&id))
	run := s.enqueue(front, request("second", "x"))
	s.fetch(id)
	s.gates.Open("g")
	s.ends(worker.Succeeded, w, run)
}

// A tally is a log that hands on each record.
type tally struct {
	slog.Handler
	seen func(slog.Record)
}

func (tally) Enabled(context.Context, slog.Level) bool { return true }

func (h tally) Handle(_ context.Context, r slog.Record) error {
	h.seen(r)
	return nil
}

func TestADatabaseThatIsAwayIsNotLoggedAtEachPoll(t *testing.T) {
	t.Parallel()
	s := newShop(t, servetest.SQLite(t))
	var records atomic.Int64
	config := s.config()
	config.Poll, config.LeaseTTL = time.Millisecond, 2*time.Second
	config.Logger = slog.New(tally{slog.DiscardHandler, func(r slog.Record) {
		if records.Add(1); r.Message == "worker: looking for abandoned jobs" {
			s.gates.Open("swept")
		}
	}})
	servetest.Started(t, s.store, config)
	began := time.Now()
	_, err := s.store.(*sqlite.Store).DB().Exec(`ALTER TABLE river_job RENAME TO away`)
	require.NoError(t, err)
	require.NoError(t, s.gates.Pass(t.Context(), "swept"))
	assert.Less(t, float64(records.Load()), 5+3*time.Since(began).Seconds())
}
