package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/bench/trial"
)

const (
	// A shape runs once to warm up and then up to shapeRuns times, until it has
	// taken shapeBudget. If the first run alone takes that long, it counts.
	shapeRuns   = 5
	shapeBudget = 8 * time.Second
	// shapeTimeout ends a shape that hangs or crawls, so that the others still run.
	shapeTimeout = 5 * time.Minute
)

// A reading is what a shape cost at one size.
type reading struct {
	Size       int     `json:"size"`
	Micros     float64 `json:"micros,omitzero"`
	PeakBytes  uint64  `json:"peakBytes,omitzero"`
	RoundTrips float64 `json:"roundTrips,omitzero"`
	Error      string  `json:"error,omitzero"`
}

// readings holds those of each shape that ran, at one and at ten times its size.
type readings map[string][]reading

// read measures the shape in this process, which should have done nothing else.
func (s shape) read(ctx context.Context, lab *trial.Lab, size int) (r reading, err error) {
	lab.Distance = s.distance
	defer func() { err = errors.Join(err, lab.Close()) }()
	run, err := s.setup(size)(ctx, lab)
	if err != nil {
		return r, err
	}
	var samples []trial.Sample
	for start := time.Now(); len(samples) <= shapeRuns && time.Since(start) < shapeBudget; {
		sample, err := run(ctx)
		if err != nil {
			return r, err
		}
		if samples = append(samples, sample); len(samples) == 1 {
			r.PeakBytes = peakMemory()
		}
	}
	if len(samples) > 1 {
		samples = samples[1:]
	}
	r.Micros = metric(func(s trial.Sample) float64 { return s.Micros * float64(s.Ops) }).median(samples)
	r.RoundTrips = metric(func(s trial.Sample) float64 { return float64(s.RoundTrips) }).median(samples)
	return r, nil
}

// peakMemory is all that the Go runtime has taken from the system, a figure that never falls.
func peakMemory() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Sys
}

// serveChild is the whole of a child process: it prints one reading. A failure is part of that.
func (s shape) serveChild(ctx context.Context, server string, size int, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, shapeTimeout)
	defer cancel()
	r, err := s.read(ctx, &trial.Lab{Server: func() (string, error) { return server, nil }}, size)
	if err != nil {
		r = reading{Error: err.Error()}
	}
	r.Size = size
	return json.MarshalWrite(out, r)
}

// measure reads the shape at both sizes, each in a child process so that its
// peak memory is its own. With a profile, each child writes one of its own.
func (s shape) measure(ctx context.Context, server, profile string, progress io.Writer) ([]reading, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	fmt.Fprintf(progress, "%-12s ", s.name)
	defer func() { fmt.Fprintf(progress, " %.0f s\n", time.Since(start).Seconds()) }()

	var both []reading
	for _, size := range []int{s.size, 10 * s.size} {
		child := exec.CommandContext(ctx, program, "--only", s.name, "--child-size", strconv.Itoa(size), "--child-server", server)
		if profile != "" {
			child.Args = append(child.Args, "--cpuprofile", fmt.Sprintf("%s.%s-%d", profile, s.name, size))
		}
		child.Stderr = progress
		out, err := child.Output()
		var r reading
		if err == nil {
			err = json.Unmarshal(out, &r)
		}
		if err != nil {
			return nil, fmt.Errorf("%s at size %d: %w", s.name, size, err)
		}
		both = append(both, r)
		fmt.Fprint(progress, ".")
	}
	return both, nil
}

// failures joins the errors of the shapes that failed.
func (r readings) failures() error {
	var errs []error
	for _, s := range shapes {
		for _, at := range r[s.name] {
			if at.Error != "" {
				errs = append(errs, fmt.Errorf("%s at size %d: %s", s.name, at.Size, at.Error))
			}
		}
	}
	return errors.Join(errs...)
}
