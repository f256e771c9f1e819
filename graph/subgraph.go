package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
)

// nodeCall is the name under which a node that is a subgraph calls it.
const nodeCall = "graph"

// AddSubgraph adds a node that runs child on the same state. The child starts from
// the committed state, and what it writes becomes the node's writes.
func (b *Builder[S]) AddSubgraph(name string, child *Graph[S], options ...NodeOption) {
	b.AddNode(name, func(ctx context.Context, _ *S) error {
		_, err := child.call(ctx, nodeCall, true, noInput)
		return err
	}, append([]NodeOption{Calls(child)}, options...)...)
}

// AddNested adds a node that runs child on a state of its own. in writes the
// child's input, and out takes from its final state.
func AddNested[S, C any](b *Builder[S], name string, child *Graph[C], in func(parent *S, child *C), out func(child *C, parent *S), options ...NodeOption) {
	var node Node[S]
	if in != nil && out != nil {
		node = func(ctx context.Context, s *S) error {
			f, err := child.call(ctx, nodeCall, false, inputOf(func(c *C) { in(s, c) }))
			if err == nil && f.command == nil {
				out(typed[C](f.state), s)
			}
			return err
		}
	}
	b.AddNode(name, node, append([]NodeOption{Calls(child)}, options...)...)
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
	if attemptOf(ctx) == nil {
		result, err := g.invoke(ctx, input, nil)
		if err != nil {
			return nil, err
		} else if result.Status != Done {
			return nil, &Error{Graph: g.name, Err: errors.New("it was drained before it finished")}
		}
		return result.State, nil
	}
	f, err := g.call(ctx, name, false, inputOf(input))
	if err != nil {
		return nil, err
	}
	// The node may go on for long before its own result is stored.
	if err := f.save(false); err != nil {
		return nil, err
	}
	return typed[S](f.state), nil
}

func inputOf[S any](input func(*S)) nodeFunc {
	if input == nil {
		return noInput
	}
	return func(_ context.Context, s state) error {
		input(typed[S](s))
		return nil
	}
}

// call runs the program as a subgraph of the task that ctx belongs to, and
// returns its frame once it is done.
func (p *program) call(ctx context.Context, name string, shared bool, input nodeFunc) (*frame, error) {
	a := attemptOf(ctx)
	f, head, err := p.nest(ctx, a, name, shared)
	if err != nil {
		return nil, err
	}
	status, err := func() (Status, error) {
		defer a.whole().calls.Done()
		defer a.whole().lendSlots()()
		if err := f.enterAt(head, input); err != nil {
			return Failed, f.wrap(err)
		}
		status, err := f.drive(head != nil)
		if status != Done && f.journal != nil && !f.spoiled {
			f.suspend()
		}
		return status, err
	}()

	if err := a.enter(); err != nil {
		return nil, err
	}
	if head != nil || f.personal.Load() {
		a.markPersonal()
	}
	switch {
	case err != nil:
		a.failed = true
	case status != Done:
		err = a.pause(status)
	}
	if a.leave(); err != nil {
		return nil, err
	}
	if shared {
		if err := p.layout.merge(a.draft, f.state); err != nil {
			return nil, err
		}
	}
	if f.command != nil {
		err = a.obey(f.command)
	}
	return f, err
}

// obey makes a subgraph's command part of the attempt that called it.
func (a *attempt) obey(command *checkpoint.Outcome) error {
	p := a.frame.layout.newAttempt(a.draft)
	p.frame, p.node = a.frame, a.node
	if err := p.replay(command); err != nil {
		return err
	}
	if err := a.enter(); err != nil {
		return err
	}
	a.adopt(p, nil)
	a.leave()
	return a.frame.layout.merge(a.draft, p.draft)
}

// nest makes the frame of a subgraph under a, and finds where it last stopped.
func (p *program) nest(ctx context.Context, a *attempt, name string, shared bool) (f *frame, head *checkpoint.Checkpoint, err error) {
	if err := a.enter(); err != nil {
		return nil, nil, err
	}
	defer a.leave()
	if name, err = a.reserve("Call", name); err != nil {
		return nil, nil, err
	}
	up := a.frame
	if len(up.path) >= MaxDepth {
		return nil, nil, a.refuse(fmt.Errorf("subgraphs nest %w of %d deep", checkpoint.ErrTooLarge, MaxDepth))
	}
	node := &up.nodes[a.node]
	f = new(frame)
	f.init(ctx, p, up.run, up.settings.inherit(&p.settings), state{})
	f.nesting = &nesting{
		caller: a, callerState: up.state, path: append(slices.Clip(up.path), node.name), scope: a.site().Within(name),
		shared: shared, hasty: up.hasty || node.timeout > 0,
	}
	if f.slots == nil {
		f.slots = up.slots
	} else {
		f.slots.outer = up.slots
	}
	if at, ok := a.memory(); ok {
		f.journal = &journal{session: at.session, callAt: at.checkpoint.ID, callTask: at.task, callName: name}
		at.view(func(t *checkpoint.TaskLog) { head = t.Calls[name] })
	}
	a.whole().more().calls.Add(1)
	return f, head, nil
}

// enterAt readies a subgraph's frame: from its head, or else from its input.
func (f *frame) enterAt(head *checkpoint.Checkpoint, input nodeFunc) error {
	var shared *attempt // records the writes that go back to the caller
	if f.shared {
		shared = f.layout.newAttempt(f.caller.draft)
		shared.frame, f.state = f, shared.draft
	} else {
		f.state = f.layout.clone(f.layout.empty)
	}
	if head == nil {
		return f.write(checkpoint.FromInput, f.start, func(ctx context.Context, s state) (err error) {
			f.caller.shutWhile(func() { err = input(ctx, s) })
			return cmp.Or(err, f.caller.drafter().misused())
		}, nil)
	}
	if was := head.Start().Call.Graph; was != f.name {
		return incompatible("the task is part of the way through subgraph %q", was)
	}
	if err := f.restore(head, shared); err != nil {
		return err
	}
	for i := range head.Ran {
		if result := head.Ran[i].Finished(); result != nil && result.Parent != nil {
			f.command = result.Parent
		}
	}
	return f.standAt(head)
}
