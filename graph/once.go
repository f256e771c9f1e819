package graph

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// Once runs a side effect and stores its result, so that when the node runs
// again, after a retry, an interrupt or a crash, it gets that result and fn does
// not run. An error is not stored. name must be unique in this run of the node.
//
// A crash between the effect and the storing does run fn again, with the same
// idempotency key: hand that to the service that you call. The key is new in a
// replay, a fork, a copy, or a thread that reuses a deleted one's id.
//
// fn must not write to the state; write what it returns. ctx must be the node's, or
// derive from it: with any other, Once just calls fn, with a random key.
func Once[T any](ctx context.Context, name string, fn func(ctx context.Context, key string) (T, error)) (T, error) {
	a := attemptOf(ctx)
	if a == nil {
		return fn(ctx, uuid.NewString())
	}
	var zero, result T
	if err := a.enter(); err != nil {
		return zero, err
	}
	full, err := a.reserve("graph.Once", name)
	if unstorable := codec.For[T]().Err; err == nil && unstorable != nil {
		err = a.refuse(wrapf(unstorable, "the result of graph.Once %q", name))
	}
	p := a.part(ctx, &attempt{draft: a.draft}, full)
	if a.leave(); err != nil {
		return zero, err
	}

	found, err := runOnce(p, full, false, func(encode bool) (jsontext.Value, error) {
		var err error
		a.shutWhile(func() { result, err = fn(p, p.idempotencyKey()) })
		if err := cmp.Or(err, a.drafter().misused()); err != nil {
			return nil, err
		}
		if err := codec.Settle(codec.For[T](), &result); err != nil || !encode {
			return nil, Permanent(wrapf(err, "the result of graph.Once %q", name))
		}
		data, err := codec.Encode(&result)
		return data, Permanent(wrapf(err, "the result of graph.Once %q", name))
	})
	if found != nil && err == nil {
		if err = codec.Unmarshal(found.Value, &result); err != nil {
			err = incompatible("the stored result of graph.Once %q no longer decodes: %w", name, err)
		}
	}
	if err := a.enter(); err != nil {
		return zero, err
	}
	defer a.leave()
	if a.adopt(p, err); err != nil {
		return zero, err
	}
	return result, nil
}

// runOnce runs effect as the whole of part p, ends p and stores what came of it. If
// that is stored already, p takes on the stored outcome instead, which is
// returned. drafted means that p has a draft of its own, whose writes count.
func runOnce(p *attempt, name string, drafted bool, effect func(encode bool) (jsontext.Value, error)) (found *checkpoint.Once, err error) {
	if err := p.enter(); err != nil {
		return nil, p.end(err)
	}
	at, recorded := p.memory()
	if recorded {
		at.view(func(t *checkpoint.TaskLog) { found = t.Once[name] })
	}
	if found != nil {
		p.markPersonal() // it may rest on an answer
	}
	p.leave()
	if found != nil {
		return found, p.end(p.replay(&found.Outcome))
	}
	if probe := p.frame.run.probe; probe != nil && probe.Once != nil {
		if found, err = probe.Once(p.site(), name); err != nil {
			return nil, p.end(err)
		}
	}

	record := &checkpoint.Once{Name: name}
	if found != nil {
		record.Value, err = found.Value, p.replay(&found.Outcome)
	} else {
		// The key derives from the checkpoint, so that must outlast a crash.
		if recorded {
			err = at.session.Secure()
		}
		if err == nil {
			record.Value, err = effect(recorded)
		}
	}
	if err = p.end(err); err != nil || !recorded {
		return found, err
	}
	if drafted {
		record.Outcome, err = p.outcome()
	} else {
		record.Outcome, err = p.jumps()
	}
	if err != nil {
		return nil, err
	}
	return found, storeOnce(p, at, record)
}

// storeOnce commits the result of an ended part, with its hooks, unless the whole
// execution has ended too.
func storeOnce(p *attempt, at memory, once *checkpoint.Once) error {
	r := &checkpoint.Record{At: at.checkpoint.ID, Task: at.task, Once: once}
	whole := p.whole()
	if err := whole.enter(); err != nil {
		return err
	}
	var err error
	if p.extras != nil && len(p.hooks) > 0 {
		err, p.hooks = at.session.CommitWith(r, p.hooks), nil
	} else {
		err = at.session.Add(r)
	}
	if whole.leave(); err != nil {
		return err
	}
	return at.session.Flush()
}

// A memory is where a task's progress is recorded.
type memory struct {
	session    *checkpoint.Session
	checkpoint *checkpoint.Checkpoint
	task       int
}

func (m memory) view(fn func(*checkpoint.TaskLog)) {
	m.session.View(func() { fn(m.checkpoint.TaskLog(m.task)) })
}

// memory returns where a locked attempt's progress is recorded. Without a
// checkpointer, that is only worth doing if the task may be retried.
func (a *attempt) memory() (memory, bool) {
	f := a.frame
	if f.journal != nil {
		return memory{f.session, f.head, int(a.index)}, true
	}
	if f.nodes[a.node].retry.Attempts < 2 {
		return memory{}, false
	}
	x := f.tasks[a.index].more()
	if x.scratch == nil {
		x.scratch = checkpoint.Scratch()
	}
	return memory{session: x.scratch, checkpoint: x.scratch.Log().Head}, true
}
