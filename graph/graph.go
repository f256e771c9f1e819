package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
)

// A Graph is a compiled graph on the state S. It is safe for concurrent use.
type Graph[S any] struct {
	*program
	blueprint blueprint
	options   []Option

	// version is that of the topology, once the store has it.
	version atomic.Pointer[string]
	heads   headCache
}

// Name returns the name given to [New].
func (g *Graph[S]) Name() string { return g.name }

// Checkpointer returns the graph's store, or nil if it has none.
func (g *Graph[S]) Checkpointer() checkpoint.Store { return g.store }

// Topology describes the graph's nodes, edges and channels.
func (g *Graph[S]) Topology() *checkpoint.Topology { return g.topology() }

// With compiles the graph again with further options, such as another checkpointer.
func (g *Graph[S]) With(options ...Option) (*Graph[S], error) {
	return compile[S](g.blueprint, slices.Concat(g.options, options))
}

// Invoke runs a graph that has no checkpointer, from an empty state to its end.
// input, which may be nil, makes the first writes. A graph with a checkpointer
// runs on a [Graph.Thread].
func (g *Graph[S]) Invoke(ctx context.Context, input func(*S), options ...RunOption) (*Snapshot[S], error) {
	if g.store != nil {
		return nil, &Error{Graph: g.name, Err: errors.New("it has a checkpointer, so run it on a thread: g.Thread(id).Invoke")}
	}
	return g.invoke(ctx, input, options)
}

func (g *Graph[S]) invoke(ctx context.Context, input func(*S), options []RunOption) (*Snapshot[S], error) {
	all := new(struct {
		run
		frame
		result Snapshot[S]
		state  S
	})
	f, settings, goingTo := &all.frame, &g.settings, []string(nil)
	if len(options) > 0 {
		c, err := g.newCall(options)
		if err == nil && (c.request != "" || c.metadata != nil || c.at != 0 || c.as != "" || c.discard) {
			err = fmt.Errorf("an option for threads was given: %w", ErrNoCheckpointer)
		}
		if err != nil {
			return nil, &Error{Graph: g.name, Err: err}
		}
		settings, goingTo, all.stream = &c.settings, c.goingTo, c.stream
	}
	all.state = *typed[S](g.layout.empty)
	f.init(ctx, g.program, &all.run, settings, stateOf(&all.state))
	if err := f.write(checkpoint.FromInput, f.start, inputOf(input), goingTo); err != nil {
		return nil, &Error{Graph: g.name, Err: err}
	}
	status, err := f.drive(false)
	if err != nil {
		return nil, err
	}
	if status == Paused {
		return nil, f.wrap(fmt.Errorf("it stopped at a breakpoint: %w", ErrNoCheckpointer))
	}
	all.result.State, all.result.Status, all.result.Step, all.result.Next = &all.state, status, int(f.step), f.next()
	return &all.result, nil
}

// Input turns a JSON object of channel names and values into an input or an
// update. Each value is written as a node would write it: set, added to a list
// or a map, or handed to a reducer. What does not fit the channel's schema is an
// [ErrInvalidInput]: a struct's field is required unless it is a pointer or is
// tagged omitzero or omitempty.
func (g *Graph[S]) Input(object jsontext.Value) (func(*S), error) {
	var values map[string]jsontext.Value
	if err := json.Unmarshal(object, &values); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidInput, err)
	}
	names := slices.Sorted(maps.Keys(values))
	for _, name := range names {
		i, ok := g.layout.byName[name]
		if !ok {
			return nil, fmt.Errorf("%w: there is no channel %q, only %q", ErrInvalidInput, name, slices.Sorted(maps.Keys(g.layout.byName)))
		}
		if err := g.layout.fields[i].validate(values[name]); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalidInput, g.layout.fields[i].wrap(err))
		}
	}
	write := func(s state) (err error) {
		defer catch(&err)
		for _, name := range names {
			f := &g.layout.fields[g.layout.byName[name]]
			if err := f.in(s).accept(values[name]); err != nil {
				return fmt.Errorf("%w: %w", ErrInvalidInput, f.wrap(err))
			}
		}
		return nil
	}
	if err := standIn(context.Background(), g.layout, g.layout.clone(g.layout.empty), func(_ context.Context, s state) error { return write(s) }); err != nil {
		if !errors.Is(err, ErrInvalidInput) {
			err = fmt.Errorf("%w: %w", ErrInvalidInput, err)
		}
		return nil, err
	}
	return func(s *S) {
		if err := write(stateOf(s)); err != nil {
			panic(err)
		}
	}, nil
}

// register stores the topology, the first time, and returns its version.
func (g *Graph[S]) register(ctx context.Context) (string, error) {
	if version := g.version.Load(); version != nil {
		return *version, nil
	}
	version, err := checkpoint.SaveTopology(ctx, g.store, g.topology())
	if err == nil {
		g.version.Store(&version)
	}
	return version, err
}
