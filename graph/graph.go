package graph

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// A Graph is a compiled graph on the state S. It is safe for concurrent use.
type Graph[S any] struct {
	*program
	blueprint blueprint
	options   []Option
}

// Name returns the name given to [New].
func (g *Graph[S]) Name() string { return g.name }

// Checkpointer returns the graph's store, or nil if it has none.
func (g *Graph[S]) Checkpointer() checkpoint.Store { return g.store }

// StepLimit returns how many steps a call may run unless it has [WithStepLimit].
func (g *Graph[S]) StepLimit() int { return g.steps() }

// Durability returns when a call's steps are stored unless it has [WithDurability].
func (g *Graph[S]) Durability() Durability { return g.durability }

// Topology describes the graph's nodes, edges and channels.
func (g *Graph[S]) Topology() *checkpoint.Topology { return g.topology() }

// With compiles the graph again with further options, such as another checkpointer.
func (g *Graph[S]) With(options ...Option) (*Graph[S], error) {
	return compile[S](g.blueprint, slices.Concat(g.options, options))
}

// Invoke runs a graph that has no checkpointer, from an empty state to its end.
// input, which may be nil, makes the first writes. A graph with a checkpointer
// runs on a [Graph.Thread].
func (g *Graph[S]) Invoke(ctx context.Context, input func(*S), options ...InputOption) (*Snapshot[S], error) {
	if g.store != nil {
		return nil, &Error{Graph: g.name, Err: errors.New("it has a checkpointer, so run it on a thread: g.Thread(id).Invoke")}
	}
	return g.invoke(ctx, input, options)
}

// positions are reused by runs that have no thread. A node's context may outlive its run,
// but it reaches the driver's position only while the node is running.
var positions = sync.Pool{New: func() any { return new(position) }}

func (g *Graph[S]) invoke(ctx context.Context, write func(*S), options []InputOption) (*Snapshot[S], error) {
	all := new(struct {
		run    run
		driver driver
	})
	out := new(struct {
		result Snapshot[S]
		state  S
	})
	d, settings, o := &all.driver, &g.settings, (*callOptions)(nil)
	if len(options) > 0 {
		o = optionsOf(g.program, options)
		if err := o.resolve(&g.exec.Wiring); err != nil {
			return nil, g.wrap("", err)
		}
		settings, all.run.stream = &o.settings, o.stream
		defer o.stream.end()
	}
	out.state = *state.As[S](g.layout.Empty)
	d.init(ctx, g.program, &all.run, settings)
	pos := positions.Get().(*position)
	d.pos = pos.init(g.program, state.Of(&out.state))
	defer func() {
		*pos = position{}
		positions.Put(pos)
	}()
	in := g.input()
	err := g.direct(in, o)
	if err == nil {
		err = d.commitInput(in, inputOf(write))
	}
	if err != nil {
		return nil, g.wrap("", err)
	}
	status, err := d.drive()
	if err != nil {
		return nil, err
	}
	if status == Paused {
		return nil, d.wrap(fmt.Errorf("it stopped at a breakpoint: %w", ErrNoCheckpointer))
	}
	r, m := &out.result, &pos.machine
	r.State, r.Status, r.Step, r.Next, r.Joins = &out.state, status, int(m.Steps), m.Next(), m.Joins()
	return r, nil
}

// input returns an input that leads along the edges from Start.
func (p *program) input() *input {
	return &input{change: machine.Change{Source: checkpoint.FromInput}, as: p.exec.Wiring.Start}
}

// direct has the input lead where the options, which may be nil, say.
func (p *program) direct(in *input, o *callOptions) (err error) {
	if o == nil || !o.directed() {
		return nil
	}
	if in.jumps, err = p.exec.Wiring.GoingTo(o.goingTo); err != nil {
		return err
	}
	for _, send := range o.sending {
		id, err := p.exec.Wiring.Lookup(send.Node)
		if err != nil {
			return err
		}
		arg, err := p.nodes[id].arg.accept(send.Arg)
		if err != nil {
			return fmt.Errorf("%w: the argument for node %q: %w", ErrInvalidInput, send.Node, err)
		}
		in.jumps.Sends = append(in.jumps.Sends, machine.Task{Node: id, Arg: arg})
	}
	return nil
}

func inputOf[S any](write func(*S)) exec.Func {
	if write == nil {
		return noInput
	}
	return func(_ context.Context, s state.Ref) error {
		write(state.As[S](s))
		return nil
	}
}

// Input turns a JSON object of channel names and values into an input or an
// update. Each value is written as a node would write it: set, added to a list
// or a map, or handed to a reducer. What does not fit the channel's schema is an
// [ErrInvalidInput]: a struct's field is required unless it is a pointer or is
// tagged omitzero or omitempty. A list with ids also takes {"remove": [ids], "add": [items]}.
func (g *Graph[S]) Input(object jsontext.Value) (func(*S), error) { return g.inputFrom(object, false) }

// StoredInput is [Graph.Input] for an object that waited in a queue after Input had accepted
// it, perhaps in an earlier version of the program. As in a stored state, a field that has
// been added since is zero.
func (g *Graph[S]) StoredInput(object jsontext.Value) (func(*S), error) {
	return g.inputFrom(object, true)
}

func (g *Graph[S]) inputFrom(object jsontext.Value, stored bool) (func(*S), error) {
	var values map[string]jsontext.Value
	var write func(state.Ref) error
	err := json.Unmarshal(object, &values)
	if err == nil {
		write, err = g.layout.Input(values, stored)
	}
	if err == nil {
		err = write(g.layout.Clone(g.layout.Empty))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidInput, err)
	}
	return jsonInput[S](g.layout, write), nil
}

// jsonInput is never inlined, so that [isJSONInput] can tell its results by their code.
//
//go:noinline
func jsonInput[S any](l *state.Layout, write func(state.Ref) error) func(*S) {
	return func(s *S) {
		if err := write(state.Of(s)); err != nil {
			owner := l.OwnerOf(state.Of(s))
			if err = fmt.Errorf("%w: %w", ErrInvalidInput, err); owner == nil {
				panic(err)
			}
			owner.Fail(err)
		}
	}
}

// isJSONInput reports whether an input comes from [Graph.Input], and so is none of the user's code.
func isJSONInput[S any](input func(*S)) bool {
	return reflect.ValueOf(input).Pointer() == reflect.ValueOf(jsonInput[S](nil, nil)).Pointer()
}
