package inspector

import (
	"context"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

// A driver is a compiled graph, whatever its state's type. Its inputs are JSON
// objects by channel, or nil for no writes.
type driver interface {
	Topology() *checkpoint.Topology
	Checkpointer() checkpoint.Store

	checkInput(input jsontext.Value) error
	invoke(ctx context.Context, c call, input jsontext.Value) error
	// update returns the id of the checkpoint that it made.
	update(ctx context.Context, c call, input jsontext.Value, options []graph.UpdateOption) (int64, error)
	resume(ctx context.Context, c call, answers graph.Answers) error
	replay(ctx context.Context, c call, at int64) error
	// proceed is [graph.Thread.Continue].
	proceed(ctx context.Context, c call) error
	recover(ctx context.Context, c call) error
}

// A call says which thread to run, and how.
type call struct {
	thread  string
	options graph.RunOptions
	// started is called, perhaps many times, once the run can no longer be refused.
	started func()
}

func (c call) with(options ...graph.RunOption) call {
	c.options = slices.Concat(c.options, options)
	return c
}

// follow waits for a run to end.
func (c call) follow(events iter.Seq2[graph.Event, error]) error {
	for _, err := range events {
		if err != nil {
			return err
		}
		c.started()
	}
	return nil
}

type graphDriver[S any] struct{ *graph.Graph[S] }

func (d graphDriver[S]) stream(c call) graph.Stream[S] { return d.Thread(c.thread).Stream(graph.Tasks) }

func (d graphDriver[S]) writes(input jsontext.Value) (func(*S), error) {
	if input == nil {
		return func(*S) {}, nil
	}
	return d.Input(input)
}

func (d graphDriver[S]) checkInput(input jsontext.Value) error {
	_, err := d.writes(input)
	return err
}

func (d graphDriver[S]) invoke(ctx context.Context, c call, input jsontext.Value) error {
	write, err := d.writes(input)
	if err != nil {
		return err
	}
	return c.follow(d.stream(c).Invoke(ctx, write, c.options))
}

func (d graphDriver[S]) update(ctx context.Context, c call, input jsontext.Value, options []graph.UpdateOption) (int64, error) {
	write, err := d.writes(input)
	if err != nil {
		return 0, err
	}
	head, err := d.Thread(c.thread).Update(ctx, write, append(slices.Clip(options), c.options)...)
	if err != nil {
		return 0, err
	}
	return head.ID, nil
}

func (d graphDriver[S]) resume(ctx context.Context, c call, answers graph.Answers) error {
	return c.follow(d.stream(c).Resume(ctx, answers, c.options...))
}

func (d graphDriver[S]) replay(ctx context.Context, c call, at int64) error {
	return c.follow(d.stream(c).Replay(ctx, at, c.options...))
}

func (d graphDriver[S]) proceed(ctx context.Context, c call) error {
	return c.follow(d.stream(c).Continue(ctx, c.options...))
}

func (d graphDriver[S]) recover(ctx context.Context, c call) error {
	return c.follow(d.stream(c).Recover(ctx, c.options...))
}
