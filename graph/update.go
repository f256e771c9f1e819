package graph

import (
	"context"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/machine"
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
func (t *Thread[S]) Update(ctx context.Context, update func(*S), options ...UpdateOption) (*Snapshot[S], error) {
	return t.act(ctx, optionsOf(t.graph.program, options), action{writes: true, updates: true, begin: func(c *threadCall) (sequel, error) {
		return runNothing, c.update(inputOf(update))
	}})
}

func (c *threadCall) update(write exec.Func) error {
	d, o := &c.driver, c.options
	m, head := &d.pos.machine, d.pos.at
	in := d.program.input()
	err := d.program.direct(in, o)
	if err == nil {
		in.as, err = c.updater()
	}
	if err != nil {
		return err
	}
	in.change = machine.Change{Source: checkpoint.FromUpdate, Discards: head != nil && o.discard, Amends: head != nil && o.as == "" && !o.directed()}
	switch {
	case head == nil:
	case o.discard && !in.change.Amends:
		m.Clear(head)
	default:
		if err := d.pos.restore(); err != nil {
			return err
		}
		if _, conflict := d.pos.view(); conflict != nil || o.discard {
			in.change.Discards = true
			m.ForgetOutcomes()
		}
	}
	if in.change.Amends {
		if err := m.CheckRestart(head); err != nil && !o.discard {
			return err
		}
		in.jumps = m.KeepTasks(head, o.keepTasks)
	}
	return d.commitInput(in, write)
}

// updater returns the node that an update writes as.
func (c *threadCall) updater() (machine.Node, error) {
	switch o, g, head := c.options, &c.driver.program.exec.Wiring, c.driver.pos.at; {
	case o.as == Start || o.as == "" && (head == nil || o.directed() || o.keepTasks && head.By == ""):
		return g.Start, nil
	case o.as != "":
		return g.Lookup(o.as)
	case head.By == "":
		return 0, ErrAmbiguousUpdate
	default:
		return g.Stored(head.By)
	}
}
