package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// nodeCall is the name under which a node that is a subgraph calls it.
const nodeCall = "graph"

// AddSubgraph adds a node that runs child on the same state. The child starts from
// the committed state, and what it writes becomes the node's writes.
func (b *Builder[S]) AddSubgraph(name string, child *Graph[S], options ...NodeOption) {
	b.AddNode(name, func(ctx context.Context, _ *S) error {
		end, err := child.call(ctx, nodeCall, true, noInput)
		return unlessDropping(ctx, end, err)
	}, append([]NodeOption{Calls(child), subgraphNode(true)}, options...)...)
}

// AddNested adds a node that runs child on a state of its own. in writes the
// child's input, and out takes from its final state.
func AddNested[S, C any](b *Builder[S], name string, child *Graph[C], in func(parent *S, child *C), out func(child *C, parent *S), options ...NodeOption) {
	var node Node[S]
	if in != nil && out != nil {
		node = func(ctx context.Context, s *S) error {
			end, err := child.call(ctx, nodeCall, false, inputOf(func(c *C) { in(s, c) }))
			if err = unlessDropping(ctx, end, err); err == nil && end.machine.Command == nil {
				out(state.As[C](child.layout.Clone(end.state.State)), s)
			}
			return err
		}
	}
	b.AddNode(name, node, append([]NodeOption{Calls(child), subgraphNode(false)}, options...)...)
}

func subgraphNode(sharesState bool) NodeOption {
	return nodeOption(func(p *policy, _ *state.Layout) error {
		if n := len(p.calls); n > 0 {
			p.isSubgraph, p.sharesState, p.calls[0], p.calls[n-1] = true, sharesState, p.calls[n-1], p.calls[0]
		}
		return nil
	})
}

// unlessDropping lets a node that is being dropped hand back what its subgraph got done.
func unlessDropping(ctx context.Context, end *position, err error) error {
	if end != nil && exec.ScopeOf(ctx).Attempt.Dropping {
		return nil
	}
	return err
}

// Call runs the graph, from inside a node, as a subgraph on a state of its own,
// and returns its final state. name must be unique in this run of the node.
//
// The subgraph's steps are stored in the caller's thread and count as one task
// there. If it pauses, Call returns [ErrInterrupted] and the caller pauses too.
// When the node runs again the subgraph goes on from where it stopped, or just
// returns its result; input is used only the first time.
//
// If the subgraph ends with a command to its [Parent], that has been applied to
// the calling task when Call returns. Outside any node, Call runs the graph
// without storing it.
func (g *Graph[S]) Call(ctx context.Context, name string, input func(*S)) (*S, error) {
	if s := exec.ScopeOf(ctx); s == nil || s.Env.Driver == nil {
		result, err := g.invoke(ctx, input, nil)
		if err != nil {
			return nil, err
		} else if result.Status != Done {
			return nil, &Error{Graph: g.name, Err: errors.New("it was drained before it finished")}
		}
		return result.State, nil
	}
	end, err := g.call(ctx, name, false, inputOf(input))
	if end == nil {
		return nil, err
	}
	// The node may go on for long before its own result is stored.
	if err := driverOf(exec.ScopeOf(ctx)).save(false); err != nil {
		return nil, err
	}
	return state.As[S](g.layout.Clone(end.state.State)), err
}

// call runs the program as a subgraph of the task that ctx belongs to. It returns its
// position once it has ended, with [ErrDropped] if that was by being dropped.
func (p *program) call(ctx context.Context, name string, shared bool, write exec.Func) (*position, error) {
	name, err := exec.ScopeOf(ctx).Reserve("Call", name)
	if err != nil {
		return nil, err
	}
	return p.callAs(ctx, name, shared, write)
}

// callAs is call under a name within the task.
func (p *program) callAs(ctx context.Context, name string, shared bool, write exec.Func) (*position, error) {
	s := exec.ScopeOf(ctx)
	up, d := driverOf(s), new(driver)
	var mistake error
	if len(up.env.Path) >= MaxDepth {
		mistake = fmt.Errorf("subgraphs nest %w of %d deep", checkpoint.ErrTooLarge, MaxDepth)
	} else if p.compensates && up.run.writer != nil && up.program.nodes[s.Node].declared(p.name) < 0 {
		mistake = fmt.Errorf("a cancellation could not reach the graph.OnCancel node of %q; give this node the option graph.Calls", p.name)
	}
	if mistake != nil {
		s.Fail(mistake)
		return nil, Permanent(mistake)
	}
	d.init(ctx, p, up.run, up.settings.inherit(&p.settings))
	d.env.Nesting = &exec.Nesting{Path: append(slices.Clip(up.env.Path), up.program.nodes[s.Node].name), Private: up.env.Private || !shared}
	err := s.Call(name, &d.env, func() (machine.State, error) {
		key := childKey{s.Index, name}
		if d.env.CallerState, d.dropping = up.pos.state.State, up.dropping; s.Attempt.Dropping {
			d.dropping = max(d.dropping, dropAll)
		}
		if err := d.enter(up.pos, key, shared, write); err != nil {
			return machine.Failed, d.wrap(err)
		}
		status, err := d.drive()
		if s.Attempt.Results != nil {
			up.pos.swapChild(key, d.pos)
		}
		return machine.StateOf(status), err
	})
	if err == nil && shared {
		err = d.pos.draft.MergeInto(s.Draft.State)
	}
	if err == nil && d.pos.machine.Command != nil {
		err = s.Replay(d.pos.machine.Command)
	}
	if err != nil {
		return nil, err
	} else if end := d.pos.at; end != nil && (end.Discard || end.Cancelled != nil) {
		return d.pos, ErrDropped
	}
	return d.pos, nil
}

// enter gives a subgraph's driver its position: where it last stopped, or else after its input.
func (d *driver) enter(up *position, key childKey, shared bool, write exec.Func) (err error) {
	caller, p := d.env.Caller, d.program
	var head *checkpoint.Checkpoint
	if d.run.writer != nil {
		caller.Attempt.Memory.View(func(t *checkpoint.TaskLog) {
			failed, _ := t.Failed()
			head, d.keepsFailures = t.Calls[key.name], failed != nil && driverOf(caller).keepsFailures
		})
	}
	if d.pos = up.swapChild(key, nil); d.pos == nil || d.pos.program != p || (d.pos.draft != nil) != shared || !d.pos.catchUp(head) {
		var from state.Ref
		if shared {
			from = caller.Draft.State
		}
		switch d.pos = p.newPosition(from); {
		case head == nil && caller.Attempt.Dropping:
			return ErrDropped
		case head == nil:
			in := p.input()
			if up.at != nil {
				call := &checkpoint.Call{Name: key.name, Graph: p.name, Shared: shared}
				in.origin = &checkpoint.Record{At: up.at.ID, Task: int(key.task), Plan: &checkpoint.Plan{Call: call}}
			}
			return d.commitInput(in, caller.Guard(write))
		case head.Start().Call.Graph != p.name:
			return fault.Incompatible("the task is part of the way through subgraph %q", head.Start().Call.Graph)
		}
		if err := d.pos.decode(head); err != nil {
			return err
		}
		// A subgraph that is declared was checked when the thread was taken.
		if !shared && !slices.Contains(driverOf(caller).program.nodes[caller.Node].calls, p) {
			if err := p.checkChannels(head, nil); err != nil {
				return err
			}
		}
	}
	if d.env.Resumed = true; head != nil {
		d.limit(int32(head.Step))
	} else {
		d.limit(d.pos.machine.Steps)
	}
	return d.restore()
}
