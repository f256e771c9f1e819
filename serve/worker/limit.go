package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// A Priority orders the runs that wait for a worker. A run begins only when no run with a
// higher one can.
type Priority int

// The priorities. The zero value is PriorityNormal.
const (
	PriorityLow Priority = iota - 1
	PriorityNormal
	PriorityHigh
	PriorityUrgent
)

// A Limit caps the runs of all workers together. A run that is over it waits. Give every
// worker the same limits. The zero value limits nothing.
//
// A thread that waits for an answer, a signal or a timer has no run, so it does not count.
type Limit struct {
	// Concurrency is the most runs at once.
	Concurrency int
	// Runs is the most runs that begin within any time of length Per.
	Runs int
	Per  time.Duration
}

func (l Limit) check() error {
	switch {
	case l.Concurrency < 0 || l.Runs < 0 || l.Per < 0:
		return errors.New("a Limit cannot be negative")
	case (l.Runs == 0) != (l.Per == 0):
		return errors.New("a Limit needs both Runs and Per, or neither")
	}
	return nil
}

func (w *Worker) checkGraphLimits() error {
	for name, limit := range w.config.GraphLimits {
		if _, known := w.graphs[name]; !known {
			return fmt.Errorf("Config.GraphLimits: there is no graph %q", name)
		} else if err := limit.check(); err != nil {
			return fmt.Errorf("Config.GraphLimits[%q]: %w", name, err)
		}
	}
	return nil
}

func (w *Worker) keyLimit(key string) Limit {
	if w.config.KeyLimit == nil {
		return Limit{}
	}
	return w.config.KeyLimit(key)
}

func (w *Worker) isLimited(graph, key string) bool {
	return w.config.GraphLimits[graph] != Limit{} || w.keyLimit(key) != Limit{}
}

// A subject is the graph or the key that a limit applies to.
type subject struct {
	isGraph bool
	name    string
}

func graphSubject(name string) subject { return subject{true, name} }
func keySubject(key string) subject    { return subject{false, key} }

// String is the name of the subject's lock, and of its rows in run_starts.
func (s subject) String() string {
	if s.isGraph {
		return "graph:" + s.name
	}
	return "key:" + s.name
}

// limitsOf returns the limits that apply to the lanes.
func (w *Worker) limitsOf(lanes []lane) map[subject]Limit {
	limits := map[subject]Limit{}
	for _, l := range lanes {
		if limit := w.config.GraphLimits[l.graph]; limit != (Limit{}) {
			limits[graphSubject(l.graph)] = limit
		}
		if limit := w.keyLimit(l.key); limit != (Limit{}) {
			limits[keySubject(l.key)] = limit
		}
	}
	return limits
}

// allowances says how many more runs may begin. A subject that it lacks has no limit.
type allowances map[subject]int

func (a allowances) spent(s subject) bool {
	left, limited := a[s]
	return limited && left <= 0
}

func (a allowances) spend(l lane, runs int) {
	for _, s := range []subject{graphSubject(l.graph), keySubject(l.key)} {
		if _, limited := a[s]; limited {
			a[s] -= runs
		}
	}
}

// lockAllowances keeps other workers from beginning runs under the limits until tx ends.
// It has the dispatcher look again when a rate allows more.
func (w *Worker) lockAllowances(ctx context.Context, tx sqldb.Tx, limits map[subject]Limit) (allowances, error) {
	subjects, left := slices.Collect(maps.Keys(limits)), allowances{}
	names := make([]string, len(subjects))
	for i, s := range subjects {
		names[i] = s.String()
	}
	row := func(s subject) []any { return []any{s.String(), s.isGraph, s.name} }
	scan := func(row sqldb.Row) error {
		var s subject
		var running, begun int
		var expiresIn int64
		if err := row.Scan(&s.isGraph, &s.name, &running, &begun, &expiresIn); err != nil {
			return err
		}
		limit := limits[s]
		if err := limit.check(); err != nil {
			w.report("holding back the runs of "+s.String(), err)
			left[s] = 0
			return nil
		}
		if left[s] = math.MaxInt; limit.Concurrency > 0 {
			left[s] = limit.Concurrency - running
		}
		if limit.Runs > 0 {
			left[s] = min(left[s], limit.Runs-begun)
			w.dispatchAlarm.ringIn(min(time.Duration(expiresIn)*time.Microsecond, limit.Per) + time.Millisecond)
		}
		return nil
	}
	return left, tx.Run(ctx, lock(names...), over(subjects, row, query(scan, `
		WITH limited (subject, is_graph, value) AS ({rows})
		SELECT is_graph, value,
			CASE WHEN is_graph THEN (SELECT count(*) FROM superstep.runs WHERE `+isRunning+` AND graph = value)
				ELSE (SELECT count(*) FROM superstep.runs WHERE `+isRunning+` AND queue_key = value) END,
			(SELECT CAST(coalesce(sum(runs), 0) AS bigint) FROM superstep.run_starts WHERE name = subject AND expires > {now}),
			(SELECT coalesce(min(expires) - {now}, {now}) FROM superstep.run_starts WHERE name = subject AND expires > {now})
		FROM limited`)))
}

// rateRows is about how many rows count the runs of one subject. A run counts for
// up to one such part of [Limit.Per] too long.
const rateRows = 64

// recordStarts counts the runs that began against the limits on rates.
func recordStarts(ctx context.Context, tx sqldb.Tx, limits map[subject]Limit, claims []*claim) error {
	begun := map[subject]int64{}
	for _, c := range claims {
		for _, s := range []subject{graphSubject(c.run.Graph), keySubject(c.run.Key)} {
			if limits[s].Runs > 0 {
				begun[s]++
			}
		}
	}
	if len(begun) == 0 {
		return nil
	}
	row := func(s subject) []any {
		per := limits[s].Per.Microseconds()
		return []any{s.String(), begun[s], per, max(per/rateRows, 1)}
	}
	return tx.Run(ctx, over(slices.Collect(maps.Keys(begun)), row, statement(`
		WITH begun (subject, number, per, part) AS ({rows})
		INSERT INTO superstep.run_starts AS starts (name, runs, expires)
		SELECT subject, number, (({now} + per) / part + 1) * part FROM begun WHERE true
		ON CONFLICT (name, expires) DO UPDATE SET runs = starts.runs + excluded.runs`)))
}
