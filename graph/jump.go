package graph

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// Goto runs nodes in the next step, beside whatever the task's edges lead to.
// A mistake fails the task even if the error is dropped.
func Goto(ctx context.Context, nodes ...string) error {
	a := attemptOf(ctx)
	if err := a.enter(); err != nil {
		return err
	}
	defer a.leave()
	return a.goTo(nodes)
}

func (a *attempt) goTo(nodes []string) error {
	x := a.more()
	for _, name := range nodes {
		if x.jumped = x.jumped || !a.routing; name == End {
			continue
		}
		id, err := a.destination(name)
		if err != nil {
			return a.refuse(err)
		}
		x.gotos = append(x.gotos, id)
	}
	return nil
}

// destination finds a node to jump to. A route must have declared it.
func (a *attempt) destination(name string) (schedule.Node, error) {
	id, err := a.frame.lookup(name)
	if err == nil && a.routing && !a.frame.nodes[a.node].routesTo(id) {
		err = fmt.Errorf("its route leads to node %q, which is not among the targets given to AddConditionalEdges", name)
	}
	return id, err
}

// A Target names a node that takes an argument of type A. Declare it as a
// constant, so that the compiler checks each Send. A node that was added with
// no argument is a Target[struct{}].
type Target[A any] string

// AddWorker adds a node that takes an argument. It sees the committed state, like
// any node. When an edge triggers it instead of a Send, it gets the zero argument.
func AddWorker[S, A any](b *Builder[S], target Target[A], worker func(ctx context.Context, s *S, arg A) error, options ...NodeOption) {
	spec := nodeSpec{name: string(target), arg: argumentOf[A](), options: options}
	if plan := spec.arg.plan; worker != nil {
		spec.run = func(ctx context.Context, s state) error {
			var arg A
			if sent, ok := attemptOf(ctx).arg.(*A); ok {
				arg = codec.Clone(plan, *sent)
			}
			return worker(ctx, typed[S](s), arg)
		}
	}
	b.nodes = append(b.nodes, spec)
}

// Send plans one task of the target for each argument, in the next step. They
// run in parallel, and their writes apply in the order of sending. A mistake
// fails the task even if the error is dropped.
func (t Target[A]) Send(ctx context.Context, args ...A) error {
	a := attemptOf(ctx)
	if err := a.enter(); err != nil {
		return err
	}
	defer a.leave()
	id, err := a.destination(string(t))
	if err != nil {
		return a.refuse(err)
	}
	takes, x := a.frame.nodes[id].arg, a.more()
	if sent := reflect.TypeFor[A](); takes.typ != sent {
		return a.refuse(fmt.Errorf("node %q takes a %v, not a %v", t, takes.typ, sent))
	}
	if err := checkTasks(len(x.sends) + len(args)); err != nil {
		return a.refuse(err)
	}
	copies := slices.Clone(args)
	x.jumped = x.jumped || len(args) > 0 && !a.routing
	x.sends = slices.Grow(x.sends, len(args))
	for i := range copies {
		if err := codec.Settle(takes.plan, &copies[i]); err != nil {
			return a.refuse(fmt.Errorf("the argument for node %q: %w", t, err))
		}
		x.sends = append(x.sends, task{node: id, arg: &copies[i]})
	}
	return nil
}

func checkTasks(n int) error {
	if n > MaxTasksPerStep {
		return fmt.Errorf("%d tasks at once are %w of %d", n, checkpoint.ErrTooLarge, MaxTasksPerStep)
	}
	return nil
}

// An argument is the type that a node is sent. Tasks hold a pointer to one.
type argument struct {
	typ  reflect.Type
	plan *codec.Plan
}

func argumentOf[A any]() *argument { return &argument{reflect.TypeFor[A](), codec.For[A]()} }

func (t *argument) decode(data jsontext.Value) (any, error) {
	arg := reflect.New(t.typ).Interface()
	return arg, codec.Unmarshal(data, arg)
}

// Parent ends the subgraph that the task belongs to, after the present step, and
// runs command as part of the task that called it: on a draft of the parent's
// state P, and with a context in which [Goto] and Send name the parent's nodes.
//
// A subgraph added by [AddNested] hands back nothing else. One that shares its
// parent's state also hands back what it has written.
func Parent[P any](ctx context.Context, command Node[P]) error {
	a := attemptOf(ctx)
	if err := a.enter(); err != nil {
		return err
	}
	p, err := a.forParent(ctx, layoutOf[P]())
	if a.leave(); err != nil {
		return err
	}
	var outcome checkpoint.Outcome
	if err = p.end(p.call(func(ctx context.Context, s state) error { return command(ctx, typed[P](s)) })); err == nil {
		outcome, err = p.outcome()
	}
	if err := a.enter(); err != nil {
		return err
	}
	defer a.leave()
	if err != nil {
		return a.refuse(err)
	}
	return a.setCommand(&outcome)
}

// forParent makes, for a locked attempt, the attempt that its command runs in.
func (a *attempt) forParent(ctx context.Context, l *layout) (*attempt, error) {
	caller := a.frame.caller
	if err := a.proceed("graph.Parent"); err != nil {
		return nil, err
	} else if caller == nil {
		return nil, a.refuse(errors.New("graph.Parent was called outside any subgraph"))
	} else if has := caller.frame.layout; has != l {
		return nil, a.refuse(fmt.Errorf("graph.Parent was given a command for the state %v, and the parent has %v", l.typ, has.typ))
	}
	p := l.newAttempt(a.frame.callerState)
	p.Context, p.frame, p.node, p.index, p.step = ctx, caller.frame, caller.node, noTask, caller.step
	p.scope = &scope{path: a.site().Within(a.path())}
	return p, nil
}

func (a *attempt) setCommand(command *checkpoint.Outcome) error {
	if a.more().command != nil {
		return a.refuse(errors.New("one task gave two commands to its parent"))
	}
	a.command = command
	return nil
}
