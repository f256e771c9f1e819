package worker_test

import (
	"context"
	"log/slog"
	"strconv"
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

func TestARunWhoseJobADeadWorkerHadFetchedIsCarriedOut(t *testing.T) {
	eachShop(t, func(s *shop) {
		run := s.enqueue(s.idle(), request("t", "x"))
		s.fetch("dead")
		s.ends(worker.Succeeded, s.started(), run)
	})
}

func TestSurplusJobsAreRemoved(t *testing.T) {
	eachShop(t, func(s *shop) {
		front := s.idle()
		for i := range 30 {
			s.enqueue(front, request(strconv.Itoa(i), "x"))
		}
		table := "superstep.river_job"
		if _, ok := s.store.(*sqlite.Store); ok {
			table = "river_job"
		}
		jobs := `SELECT count(*) FROM ` + table + ` WHERE queue = 'superstep'`
		require.Equal(s, 30, s.number(jobs))
		s.exec(`UPDATE ` + table + ` SET created_at = '2000-01-01 00:00:00'`) // only a job that has waited shows a surplus
		s.started()
		require.Eventually(s, func() bool { return s.number(jobs) < 30 }, time.Minute, 5*time.Millisecond)
	})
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
		if records.Add(1); r.Message == "worker: looking for abandoned runs" {
			s.gates.Open("swept")
		}
	}})
	servetest.Started(t, s.store, config)
	began := time.Now()
	_, err := s.store.(*sqlite.Store).DB().Exec(`ALTER TABLE river_job RENAME TO away; ALTER TABLE superstep_runs RENAME TO gone`)
	require.NoError(t, err)
	require.NoError(t, s.gates.Pass(t.Context(), "swept"))
	assert.Less(t, float64(records.Load()), 10+15*time.Since(began).Seconds())
}
