package inspector

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
)

// reach is how many steps a page shows on each side of the chosen one.
const reach = 30

// A stretch is the part of one branch, of a thread or of a subgraph, that lies
// around the chosen step.
type stretch struct {
	// shown is oldest first, and includes at. tip ends the branch.
	shown   []*checkpoint.Checkpoint
	at, tip *checkpoint.Checkpoint
	// live means that tip's tasks are being run now.
	live     bool
	topology *checkpoint.Topology
}

// stretchOf reads a lineage, which is newest first, only as far back as it
// must. A step that is not there stands for the nearest that is.
func stretchOf(lineage iter.Seq2[*checkpoint.Checkpoint, error], step int) (*stretch, error) {
	s := new(stretch)
	for c, err := range lineage {
		if err != nil {
			return nil, err
		}
		if s.tip == nil {
			if s.tip = c; step == latest || step > c.Step {
				step = c.Step
			}
		}
		if c.Step >= step {
			s.at, s.shown = c, s.shown[max(0, len(s.shown)-reach):]
		}
		if s.shown = append(s.shown, c); c.Step <= step-reach {
			break
		}
	}
	slices.Reverse(s.shown)
	return s, nil
}

// A visit is a place in a thread, read from the store.
type visit struct {
	place
	log *checkpoint.Log
	// top is the thread's own stretch, and stretch the one on show, which may be
	// a subgraph's. Both are nil in an empty thread.
	top, stretch *stretch
	// trail leads down to that subgraph.
	trail []subgraph
}

func (in *inspector) visit(ctx context.Context, p place) (v *visit, err error) {
	v = &visit{place: p}
	if v.log, err = checkpoint.Load(ctx, in.store, p.Thread); err != nil || v.log.Head == nil {
		return v, err
	}
	tip := v.log.Head
	if p.Branch != 0 && p.Branch != tip.ID {
		l, err := checkpoint.LoadAt(ctx, in.store, p.Thread, p.Branch)
		if err != nil {
			return nil, err
		}
		tip = l.Head
	}
	if v.top, err = stretchOf(in.lineageNear(ctx, p.Thread, tip, p.Step), p.Step); err != nil {
		return nil, err
	}
	row := v.log.Thread
	v.stretch, v.top.live = v.top, v.onHead() && row.Leased && row.Status == checkpoint.Running
	if row.Version != "" {
		if v.top.topology, err = checkpoint.LoadTopology(ctx, in.store, row.Version); err != nil {
			return nil, err
		}
	}
	if p.Sub == 0 {
		return v, nil
	}
	if v.trail = trailTo(p.Sub, v.top.tasks()); v.trail == nil {
		return nil, fmt.Errorf("subgraph %d: %w", p.Sub, checkpoint.ErrNotFound)
	}
	v.stretch, err = stretchOf(ancestry(v.trail[len(v.trail)-1].head), p.SubStep)
	v.stretch.live, v.stretch.topology = v.top.live, v.top.topology
	for _, sub := range v.trail {
		v.stretch.topology = sub.topologyIn(v.stretch.topology)
	}
	return v, err
}

// onHead reports whether the branch is the one that the thread stands on.
func (v *visit) onHead() bool { return v.top.tip.ID == v.log.Head.ID }

// ahead returns the tasks that are planned at the end of the branch, if that is shown.
func (s *stretch) ahead() []task {
	if s.shown[len(s.shown)-1] != s.tip {
		return nil
	}
	return tasksAfter(s.tip, s.live)
}

// tasks returns those of all the steps that are shown.
func (s *stretch) tasks() (tasks []task) {
	for _, c := range s.shown {
		tasks = append(tasks, tasksBefore(c)...)
	}
	return append(tasks, s.ahead()...)
}

// link leads from p to one of the stretch's steps. That to the last follows the
// thread as it grows.
func (s *stretch) link(p place, step int) place {
	if step >= s.tip.Step {
		step = latest
	}
	return p.atStep(step)
}
