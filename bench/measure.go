package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/pprof"
	"time"

	"github.com/superstep-go/superstep/bench/trial"
)

// results holds the samples of each side that ran, by workload.
type results map[string]map[side][]trial.Sample

// measure sets up and warms up each side, and then has them take turns. The
// order is new in each round, so that no side always runs in another's wake.
func (w workload) measure(ctx context.Context, lab *trial.Lab, progress io.Writer) (samples map[side][]trial.Sample, err error) {
	start := time.Now()
	fmt.Fprintf(progress, "%-37s ", w.title)
	defer func() {
		err = errors.Join(err, lab.Close())
		fmt.Fprintf(progress, " %.0f s\n", time.Since(start).Seconds())
	}()

	runs := make([]trial.Run, len(w.entries))
	for i, e := range w.entries {
		err := w.as(ctx, e.side, func() (err error) {
			runs[i], err = e.setup(ctx, lab)
			for n := 0; n < w.warmups && err == nil; n++ {
				_, err = runs[i](ctx)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		fmt.Fprint(progress, "~")
	}

	samples = map[side][]trial.Sample{}
	for range w.rounds {
		for _, i := range rand.Perm(len(runs)) {
			side := w.entries[i].side
			err := w.as(ctx, side, func() error {
				sample, err := runs[i](ctx)
				samples[side] = append(samples[side], sample)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		fmt.Fprint(progress, ".")
	}
	return samples, nil
}

// as calls work under the names of the workload and the side, in a profile and in its error.
func (w workload) as(ctx context.Context, s side, work func() error) (err error) {
	pprof.Do(ctx, pprof.Labels("workload", w.name, "side", string(s)), func(context.Context) { err = work() })
	if err != nil {
		return fmt.Errorf("%s, %s: %w", w.name, s, err)
	}
	return nil
}
