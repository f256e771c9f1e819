package firm

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/graph"
)

// prefix begins the names of the firm's graphs.
const prefix = "undercover-"

// The names of the graphs whose threads are numbered.
const (
	Dispatches  = prefix + "dispatch"
	Evaluations = prefix + "evaluation"
	Rounds      = prefix + "round"
)

// A Status says where a dispatch or an evaluation stands.
type Status string

// The statuses.
const (
	Running  Status = "running"
	Finished Status = "finished"
	// Stopped means that it was cut short, or that its process died and its lease has ended.
	Stopped Status = "stopped"
)

// StatusOf reads a status from a thread's row.
func StatusOf(row checkpoint.Thread) Status {
	switch {
	case row.Status == graph.Done:
		return Finished
	case row.Leased, row.Status == graph.Paused && time.Since(row.Updated) < checkpoint.DefaultLeaseTTL: // stored, and about to run
		return Running
	}
	return Stopped
}

// A Series is a graph whose threads are numbered from 1. A thread is the whole
// record of its dispatch, evaluation or round, so any process can follow it live.
type Series[S, R any] struct {
	*graph.Graph[S]
	view View[S, R]
}

// A View makes a record of a thread.
type View[S, R any] func(number int, row checkpoint.Thread, at *graph.Snapshot[S]) R

// NewSeries compiles a graph on the firm's store. Like regexp.MustCompile it
// panics on a mistake, which no input can cause.
func NewSeries[S, R any](f *Firm, b *graph.Builder[S], view View[S, R]) Series[S, R] {
	g, err := b.Compile(graph.WithCheckpointer(f.Store))
	if err != nil {
		panic(err)
	}
	return Series[S, R]{g, view}
}

// Numbered returns a thread. The colon keeps its id apart from any claim's.
func (s Series[S, R]) Numbered(n int) *graph.Thread[S] {
	return s.Thread(fmt.Sprint(s.Name(), ":", n))
}

// Last returns the highest number, or 0 if there is no thread yet.
func (s Series[S, R]) Last(ctx context.Context) (int, error) {
	begun := []graph.Status{graph.Running, graph.Paused, graph.Interrupted, graph.Failed, graph.Done}
	for row, err := range s.Threads(ctx, checkpoint.Filter{Status: begun, Limit: 1}) {
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(strings.TrimPrefix(row.ID, s.Name()+":"))
	}
	return 0, nil
}

// Get returns one record.
func (s Series[S, R]) Get(ctx context.Context, n int) (none R, _ error) {
	if last, err := s.Last(ctx); err != nil {
		return none, err
	} else if n < 1 || n > last {
		return none, backend.RefusalError(fmt.Sprintf("there is no %s %d; there have been %d", strings.TrimPrefix(s.Name(), prefix), n, last))
	}
	return s.read(ctx, n)
}

// Latest returns the newest record, or the zero one if there is none.
func (s Series[S, R]) Latest(ctx context.Context) (none R, _ error) {
	n, err := s.Last(ctx)
	if n == 0 {
		return none, err
	}
	return s.read(ctx, n)
}

// List returns every record, oldest first.
func (s Series[S, R]) List(ctx context.Context) ([]R, error) {
	last, err := s.Last(ctx)
	records := make([]R, last)
	for i := 0; i < last && err == nil; i++ {
		records[i], err = s.read(ctx, i+1)
	}
	return records, err
}

// read takes the row first, so that a record that is finished is also whole.
func (s Series[S, R]) read(ctx context.Context, n int) (none R, _ error) {
	thread := s.Numbered(n)
	row, err := checkpoint.Stat(ctx, s.Checkpointer(), thread.ID())
	if err != nil {
		return none, err
	}
	at, err := thread.State(ctx)
	if err != nil {
		return none, err
	}
	return s.view(n, row, at), nil
}

// DeleteThreads removes every dispatch, evaluation and round, and counts them.
// It goes newest first, so that one cut short leaves no gap in the numbers.
func (f *Firm) DeleteThreads(ctx context.Context) (deleted int, err error) {
	for _, name := range []string{Rounds, Evaluations, Dispatches} {
		rows, err := f.Store.List(ctx, checkpoint.Filter{Graph: name})
		if err != nil {
			return deleted, err
		}
		for _, row := range rows {
			if err := checkpoint.Delete(ctx, f.Store, row.ID); err != nil {
				return deleted, err
			}
			deleted++
		}
	}
	return deleted, nil
}
