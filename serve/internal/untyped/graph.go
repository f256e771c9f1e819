// Package untyped hides a graph's state type behind JSON, so that one server can
// hold graphs of many types.
package untyped

import (
	"context"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

// A Graph is a [graph.Graph] whose input and state are JSON objects.
type Graph interface {
	Name() string
	Topology() *checkpoint.Topology
	Checkpointer() checkpoint.Store
	StepLimit() int
	Durability() graph.Durability
	// CheckInput reports why input does not fit the state, if it does not.
	// CheckStoredInput does so for input that CheckInput has accepted, in any version of the
	// program. Invoke and Update take such input.
	CheckInput(input jsontext.Value) error
	CheckStoredInput(input jsontext.Value) error

	// State returns the thread at a checkpoint, or as it stands if that is 0.
	State(ctx context.Context, thread string, at int64) (*Snapshot, error)
	// History yields its checkpoints, newest first: from that one on, or all if it is 0.
	History(ctx context.Context, thread string, from int64) iter.Seq2[*Snapshot, error]

	Invoke(ctx context.Context, call Call, input jsontext.Value, options ...graph.InvokeOption) (*Snapshot, error)
	Update(ctx context.Context, call Call, input jsontext.Value, options ...graph.UpdateOption) (*Snapshot, error)
	Resume(ctx context.Context, call Call, answer any) (*Snapshot, error)
	Continue(ctx context.Context, call Call) (*Snapshot, error)
	Recover(ctx context.Context, call Call) (*Snapshot, error)
	Cancel(ctx context.Context, call Call, reason string) (*Snapshot, error)
	Stop(ctx context.Context, call Call) error
	Rollback(ctx context.Context, call Call, requestIDs []string) error
}

// A Call says which thread to run, and how.
type Call struct {
	Thread  string
	Options graph.RunOptions
}

// With returns the call with further options.
func (c Call) With(options ...graph.RunOption) Call {
	c.Options = append(options, c.Options...)
	return c
}

// At returns the call as one that starts from a checkpoint, unless that is 0.
func (c Call) At(checkpointID int64) Call {
	if checkpointID == 0 {
		return c
	}
	return c.With(graph.At(checkpointID))
}

// A Snapshot is a thread of any graph.
type Snapshot = graph.Snapshot[State]

// Of returns g without its state type.
func Of[S any](g *graph.Graph[S]) Graph { return typed[S]{g} }

type typed[S any] struct{ *graph.Graph[S] }

func (g typed[S]) CheckInput(input jsontext.Value) error {
	_, err := g.Input(input)
	return err
}

func (g typed[S]) CheckStoredInput(input jsontext.Value) error {
	_, err := g.StoredInput(input)
	return err
}

func (g typed[S]) State(ctx context.Context, thread string, at int64) (*Snapshot, error) {
	if at == 0 {
		return erase(g.Thread(thread).State(ctx))
	}
	return erase(g.Thread(thread).StateAt(ctx, at))
}

func (g typed[S]) History(ctx context.Context, thread string, from int64) iter.Seq2[*Snapshot, error] {
	history := g.Thread(thread).History(ctx)
	if from != 0 {
		history = g.Thread(thread).HistoryFrom(ctx, from)
	}
	return func(yield func(*Snapshot, error) bool) {
		for s, err := range history {
			if !yield(erase(s, err)) {
				return
			}
		}
	}
}

func (g typed[S]) Invoke(ctx context.Context, c Call, input jsontext.Value, options ...graph.InvokeOption) (*Snapshot, error) {
	write, err := g.StoredInput(input)
	if err != nil {
		return nil, err
	}
	return erase(g.Thread(c.Thread).Invoke(ctx, write, append(slices.Clip(options), c.Options)...))
}

func (g typed[S]) Update(ctx context.Context, c Call, input jsontext.Value, options ...graph.UpdateOption) (*Snapshot, error) {
	write, err := g.StoredInput(input)
	if err != nil {
		return nil, err
	}
	return erase(g.Thread(c.Thread).Update(ctx, write, append(slices.Clip(options), c.Options)...))
}

func (g typed[S]) Resume(ctx context.Context, c Call, answer any) (*Snapshot, error) {
	return erase(g.Thread(c.Thread).Resume(ctx, answer, c.Options...))
}

func (g typed[S]) Continue(ctx context.Context, c Call) (*Snapshot, error) {
	return erase(g.Thread(c.Thread).Continue(ctx, c.Options...))
}

func (g typed[S]) Recover(ctx context.Context, c Call) (*Snapshot, error) {
	return erase(g.Thread(c.Thread).Recover(ctx, c.Options...))
}

func (g typed[S]) Cancel(ctx context.Context, c Call, reason string) (*Snapshot, error) {
	return erase(g.Thread(c.Thread).Cancel(ctx, reason, c.Options...))
}

func (g typed[S]) Stop(ctx context.Context, c Call) error {
	return g.Thread(c.Thread).Stop(ctx, c.Options...)
}

func (g typed[S]) Rollback(ctx context.Context, c Call, requestIDs []string) error {
	_, err := g.Thread(c.Thread).Rollback(ctx, requestIDs, c.Options...)
	return err
}

func erase[S any](s *graph.Snapshot[S], err error) (*Snapshot, error) {
	if err != nil {
		return nil, err
	}
	return withState(s, &State{s.State}), nil
}

// Encode returns s with its state as JSON.
func Encode(s *Snapshot) (*graph.Snapshot[jsontext.Value], error) {
	state, err := json.Marshal(s.State)
	if err != nil {
		return nil, err
	}
	return withState(s, new(jsontext.Value(state))), nil
}

func withState[S, T any](s *graph.Snapshot[S], state *T) *graph.Snapshot[T] {
	return &graph.Snapshot[T]{
		State: state, Next: s.Next, Status: s.Status, Interrupts: s.Interrupts, WakeAt: s.WakeAt,
		Signals: s.Signals, Failure: s.Failure, Joins: s.Joins,
		ID: s.ID, Parent: s.Parent, Step: s.Step, Source: s.Source, Time: s.Time, Subgraphs: s.Subgraphs,
	}
}
