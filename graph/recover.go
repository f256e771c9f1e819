package graph

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/fault"
)

// Recover continues the thread if its owner died or was drained, or if a deadline,
// the end of a sleep or a signal that it waits for has come. Otherwise it returns the thread as it stands.
// Unlike [Thread.Continue], it never passes a breakpoint, and does not run a
// thread again only because it failed.
func (t *Thread[S]) Recover(ctx context.Context, options ...RunOption) (*Snapshot[S], error) {
	result, _, err := t.recover(ctx, options)
	return result, err
}

func (t *Thread[S]) recover(ctx context.Context, options []RunOption) (result *Snapshot[S], due bool, err error) {
	result, err = t.act(ctx, optionsOf(t.graph.program, options), action{begin: func(c *threadCall) (sequel, error) {
		var err error
		w := c.run.writer
		if due = w.Found.Status == Running || !w.Found.WakeAt.IsZero() && !w.Found.WakeAt.After(c.options.now()); !due && len(w.Found.Awaits) > 0 {
			due, err = c.driver.deliver()
		}
		if due {
			c.driver.keepsFailures = w.Found.Status == Failed
			return runUntilPause, err
		}
		return leaveUnchanged, err
	}})
	return result, due, err
}

// Recover finds the graph's threads that need [Thread.Recover] and runs them, up
// to 32 at a time. It returns the ids of those that it ran, and the errors of
// those that failed. Call it at start-up and then every few seconds, from any
// number of processes: a thread that another has taken is skipped. It returns only
// when its runs have stopped, so give each call a goroutine of its own.
func (g *Graph[S]) Recover(ctx context.Context, options ...RunOption) ([]string, error) {
	var (
		running sync.WaitGroup
		slots   = make(chan struct{}, 32)
		mu      sync.Mutex
		ran     []string
		errs    []error
	)
	report := func(id string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if id != "" {
			ran = append(ran, id)
		}
		if err != nil {
			errs = append(errs, err)
		}
	}
	options = append(slices.Clip(options), Setting(func(s *settings) { s.wait = false }))
	for row, err := range g.Threads(ctx, checkpoint.Filter{Due: true}) {
		if err != nil {
			report("", err)
			break
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			if _, due, err := g.Thread(row.ID).recover(ctx, options); due {
				report(row.ID, err)
			} else if !errors.Is(err, ErrBusy) && !errors.Is(err, ErrEmptyThread) {
				report("", err)
			}
		})
	}
	running.Wait()
	slices.Sort(ran)
	return ran, fault.Join(errs)
}
