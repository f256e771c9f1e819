package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// Update writes to the thread as if a node had, and runs nothing. Tasks that have
// finished are committed first. With [At], it forks the thread.
//
// By default it amends the step of the node that ran last. If only that node's edges
// and routes planned the tasks, and none has finished, the routes choose again.
// Otherwise the unfinished tasks stay. With [As] or [GoingTo], what that plans
// replaces them.
//
// Either way they start afresh: open questions are withdrawn until [Thread.Continue]
// has them asked again. An amending update keeps their deadlines. If it would repeat a
// side effect or a [Sleep], the error is [ErrUnfinished], unless given [DiscardPending].
func (t *Thread[S]) Update(ctx context.Context, update func(*S), options ...RunOption) (*Snapshot[S], error) {
	return t.act(ctx, options, action{creates: true, writes: true, impersonates: true, input: inputOf(update), begin: (*frame).update})
}

func (f *frame) update(c *call) (how, error) {
	as, err := f.impersonate(c)
	if err != nil {
		return 0, err
	}
	if f.head != nil {
		f.discard, f.amending = c.discard, c.as == "" && c.goingTo == nil
	}
	if f.amending || f.head != nil && !c.discard {
		err = f.standToUpdate()
	}
	if err == nil && f.amending && !c.discard {
		err = f.checkRestart()
	}
	if err != nil {
		return 0, err
	}
	return stay, f.write(checkpoint.FromUpdate, as, c.input, c.goingTo)
}

// impersonate returns the node that an update writes as.
func (f *frame) impersonate(c *call) (schedule.Node, error) {
	switch {
	case c.as == Start || c.as == "" && (f.head == nil || c.goingTo != nil):
		return f.start, nil
	case c.as != "":
		return f.lookup(c.as)
	case f.head.By == "":
		return 0, ErrAmbiguousUpdate
	default:
		return f.storedNode(f.head.By)
	}
}

// standToUpdate restores the head's step for an update to commit, without its
// results if they conflict or are to be discarded.
func (f *frame) standToUpdate() error {
	if err := f.standAt(f.head); err != nil {
		return err
	}
	if _, err := f.view(); err != nil || f.discard {
		f.discard = true
		for i := range f.tasks {
			f.tasks[i].done = nil
		}
	}
	return nil
}

// checkRestart reports whether starting the unfinished tasks afresh would do harm.
func (f *frame) checkRestart() error {
	for i, t := range f.tasks {
		if t.done == nil && hadEffects(*f.head.TaskLog(i)) {
			return fmt.Errorf("an update would start node %q afresh, and repeat its side effects: %w", f.nodes[t.node].name, ErrUnfinished)
		}
	}
	for _, p := range f.head.Pending() {
		if p.Sleep {
			return fmt.Errorf("an update would start the sleep of node %q afresh: %w", p.Node, ErrUnfinished)
		}
	}
	return nil
}

// hadEffects reports whether a task, or a subgraph under it, has stored a [Once] or
// committed a hook.
func hadEffects(t checkpoint.TaskLog) bool {
	for _, c := range t.Calls {
		for ; c != nil; c = c.Parent {
			if slices.ContainsFunc(c.Progress, hadEffects) {
				return true
			}
		}
	}
	return len(t.Once) > 0 || t.Finished() != nil && t.Finished().Hooked
}

// keepTasks has an amending update plan the unfinished tasks again, unless its
// node's edges and routes can be relied on to do that.
func (f *frame) keepTasks(update *attempt) {
	if !f.head.Fixed && f.plansAlone(update) {
		return
	}
	x := update.more()
	x.diverted = true
	for _, t := range f.tasks {
		switch {
		case t.done != nil:
		case t.arg != nil:
			x.sends = append(x.sends, task{node: t.node, arg: t.arg})
		default:
			x.gotos = append(x.gotos, t.node)
		}
	}
}
