package inspector

import (
	"context"
	"errors"
	"iter"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/checkpoint"
)

// lineage yields a top-level checkpoint and its ancestors, each with the step
// that made it, back to the first or to where the thread was pruned.
func (in *inspector) lineage(ctx context.Context, thread string, c *checkpoint.Checkpoint) iter.Seq2[*checkpoint.Checkpoint, error] {
	return func(yield func(*checkpoint.Checkpoint, error) bool) {
		for c := c; c != nil; c = c.Parent {
			if c.Parent == nil && c.ParentID != 0 {
				l, err := checkpoint.LoadAt(ctx, in.store, thread, c.ID)
				if err == nil {
					c.Parent, c.Ran = l.Head.Parent, l.Head.Ran
				} else if !errors.Is(err, checkpoint.ErrNotFound) {
					yield(nil, err)
					return
				}
			}
			if !yield(c, nil) {
				return
			}
		}
	}
}

// lineageNear is lineage without most of what lies between tip and a far step.
func (in *inspector) lineageNear(ctx context.Context, thread string, tip *checkpoint.Checkpoint, step int) iter.Seq2[*checkpoint.Checkpoint, error] {
	return func(yield func(*checkpoint.Checkpoint, error) bool) {
		from, err := tip, error(nil)
		if step != latest && step < tip.Step-2*reach {
			from, err = in.leap(ctx, thread, tip, step+reach)
		}
		if err != nil {
			yield(nil, err)
		} else if from == tip || yield(tip, nil) {
			in.lineage(ctx, thread, from)(yield)
		}
	}
}

// leap returns c or an ancestor, the oldest at or after a step that snapshots lead
// to. Each one's record names the one before, so the steps between are not read.
func (in *inspector) leap(ctx context.Context, thread string, c *checkpoint.Checkpoint, step int) (*checkpoint.Checkpoint, error) {
	to := c.ID
	for id := c.ID; ; {
		_, entries, err := in.store.Read(ctx, checkpoint.Span{Thread: thread, From: id, To: id})
		if err != nil {
			return nil, err
		}
		// The oldest record is its own base. After a prune it may be another branch's.
		var r checkpoint.Record
		if len(entries) == 0 || json.Unmarshal(entries[0].Body, &r) != nil || r.Plan == nil || r.Plan.Step < step || r.Base < 1 || r.Base >= id {
			break
		}
		to, id = id, r.Base
	}
	if to == c.ID {
		return c, nil
	}
	l, err := checkpoint.LoadAt(ctx, in.store, thread, to)
	if err != nil {
		return nil, err
	}
	return l.Head, nil
}

// ancestry is the lineage of a subgraph's checkpoint, which is read whole.
func ancestry(c *checkpoint.Checkpoint) iter.Seq2[*checkpoint.Checkpoint, error] {
	return func(yield func(*checkpoint.Checkpoint, error) bool) {
		for at := c; at != nil && yield(at, nil); {
			at = at.Parent
		}
	}
}
