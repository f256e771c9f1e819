package graphtest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/graph"
)

// An Option changes how a recording is replayed.
type Option func(*options)

type options struct{ pinned, live []string }

// Pin has nodes write and route as they did in the recording, without running.
// It suits one that reads the clock, or calls a service outside [graph.Once].
func Pin(nodes ...string) Option {
	return func(o *options) { o.pinned = append(o.pinned, nodes...) }
}

// Live has the side effects of nodes, and of subgraphs under them, really
// happen, model calls included. What the nodes write is compared as usual.
func Live(nodes ...string) Option {
	return func(o *options) { o.live = append(o.live, nodes...) }
}

// Verify replays a recorded thread against g, on a store of its own, and returns
// the first [*Divergence] as its error.
//
// The replay is fed the recording's inputs, updates, forks, answers, signals,
// cancellations and expired deadlines, and the results of [graph.Once] and
// [graph.Record], which include those of models and of tools that are not
// pure. None of those happens again, no sleep is waited for, and no
// OnCommit function runs. All other code runs for real. A pruned or redacted
// recording is refused.
func Verify[S any](ctx context.Context, g *graph.Graph[S], recording *checkpoint.Dump, opts ...Option) (*Trace, error) {
	f, err := newFeed(g.Topology(), recording, opts)
	if err != nil {
		return nil, err
	}
	d, err := play(ctx, g, f, f.recorded.turns[0].start.Plan.Seed)
	if err != nil {
		return nil, err
	}
	now := transcribe(d.Records)
	if divergence := compare(f, now); divergence != nil {
		return nil, divergence
	}
	return f.trace(d, now), nil
}

// rerecord is like Verify, but follows today's code wherever the recording can
// feed it. It returns the new recording, or nil if the old one still holds.
func rerecord[S any](ctx context.Context, g *graph.Graph[S], recording *checkpoint.Dump, opts []Option) (*checkpoint.Dump, *Trace, error) {
	f, err := newFeed(g.Topology(), recording, opts)
	if err != nil {
		return nil, nil, err
	}
	f.exploring = true
	d, err := play(ctx, g, f, f.recorded.turns[0].start.Plan.Seed)
	if err == nil && f.shifted() {
		// Ids derive from the step, so one made now could be that of something fed.
		d, err = play(ctx, g, f, "")
	}
	if err != nil {
		return nil, nil, err
	}
	now := transcribe(d.Records)
	if compare(f, now) == nil {
		return nil, f.trace(d, now), nil
	}
	if err := f.starved(); err != nil {
		return nil, nil, fmt.Errorf("the recording cannot be updated, so record the thread again: %w", err)
	}
	d.Thread.Metadata = recording.Thread.Metadata
	return d, f.trace(d, now), nil
}

func newFeed(topology *checkpoint.Topology, d *checkpoint.Dump, opts []Option) (*feed, error) {
	if _, err := d.Log(); err != nil {
		return nil, err
	}
	switch {
	case (&dumpfile.File{Dump: *d}).IsRedacted():
		return nil, errors.New("the recording is redacted, so it lacks what a replay is fed; export the thread in full")
	case d.Thread.Graph != topology.Name:
		return nil, fmt.Errorf("the recording is of graph %q, not %q", d.Thread.Graph, topology.Name)
	case len(d.Records) == 0:
		return nil, errors.New("the recording is of an empty thread")
	case d.Records[0].Seq != 1 || d.Records[0].Plan == nil:
		return nil, errors.New("the thread was pruned, so its first steps cannot be replayed")
	}
	f := &feed{row: d.Thread, recorded: transcribe(d.Records)}
	for _, opt := range opts {
		opt(&f.options)
	}
	known := map[string]bool{}
	for t := range graphsIn(topology) {
		for _, n := range t.Nodes {
			known[n.Name] = true
		}
	}
	for _, turn := range f.recorded.turns {
		for t := range turn.tasks() {
			known[t.Node] = true
		}
	}
	for _, node := range slices.Concat(f.pinned, f.live) {
		if !known[node] {
			return nil, fmt.Errorf("%w %q is to be pinned or live", graph.ErrUnknownNode, node)
		}
		if slices.Contains(f.pinned, node) && slices.Contains(f.live, node) {
			return nil, fmt.Errorf("node %q cannot be both pinned and live", node)
		}
	}
	return f, nil
}
