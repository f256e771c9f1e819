package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// An Effect is a function whose result is kept.
type Effect interface {
	Run(inner *Scope) error
	// Result checks what Run produced and returns a pointer to it, which may be nil. If kept
	// is set, the effect's caller must get a copy.
	Result(kept bool) (any, error)
	// Restore takes an earlier run's result: what Result returned, or the JSON of that.
	Restore(result any) error
}

// Once runs a side effect, unless it has a result already. If recorded is set, running
// it changes nothing in the world.
func (s *Scope) Once(ctx context.Context, name string, recorded bool, effect Effect) error {
	name, err := s.Reserve("graph.Once", name)
	if err != nil {
		return err
	}
	inner := s.inner(ctx, name)
	var o machine.Outcome
	s.Draft.Block(func() { o = inner.once(s, name, recorded, effect) })
	return s.locked(func(r *requests) error {
		r.adopt(inner.requests.Load(), o)
		return o.Err()
	})
}

// once runs effect as the whole of the scope, ends it and keeps what came of it. If that
// is known already, the scope takes it on instead.
func (s *Scope) once(outer *Scope, name string, recorded bool, effect Effect) machine.Outcome {
	a := s.Attempt
	r, err := s.claim(name, recorded, new(result))
	if err != nil {
		return s.end(err)
	}
	defer r.release()
	if stored := a.stored(name); stored != nil {
		s.markUncacheable() // it may rest on an answer
		r.once = nil
		return s.end(s.restore(&result{once: stored}, effect))
	}
	if r.once == nil {
		if r.once, err = s.prepare(outer, name, recorded); err != nil {
			return s.end(err)
		}
	}
	var o machine.Outcome
	if r.once != nil {
		o = s.end(s.restore(r, effect))
	} else {
		o = s.run(outer, r, name, recorded, effect)
	}
	if r.once == nil || a.Memory == nil {
		return o
	}
	// If only the store has failed, the result stays in memory for the next attempt.
	err = a.Memory.Store(r.once, r.hooks)
	if _, refused := errors.AsType[*checkpoint.HookError](err); err == nil || refused {
		r.once, r.hooks = nil, nil
	}
	if err != nil {
		return machine.Failure(err)
	}
	return o
}

func (a *Attempt) stored(name string) *checkpoint.Once {
	if a.Memory == nil {
		return nil
	}
	var once *checkpoint.Once
	a.Memory.View(func(t *checkpoint.TaskLog) { once = t.Once[name] })
	return once
}

// prepare says whether an effect that has no result may happen.
func (s *Scope) prepare(outer *Scope, name string, recorded bool) (*checkpoint.Once, error) {
	switch a := s.Attempt; {
	case a.Dropping:
		return nil, fault.ErrDropped
	case a.Memory == nil:
		return nil, nil
	case !recorded:
		if err := outer.checkOrder(name); err != nil {
			outer.Fail(err)
			return nil, err
		}
	}
	return s.Attempt.Memory.Prepare(name, recorded)
}

// run makes the effect happen and ends the scope. If it succeeds, r gets its result.
func (s *Scope) run(outer *Scope, r *result, name string, recorded bool, effect Effect) machine.Outcome {
	note := func(checkpoint.Begun) {}
	if memory := s.Attempt.Memory; memory != nil && !recorded {
		note = memory.Note
	}
	note(checkpoint.Begun{Name: name, Key: r.key.name, Running: true})
	failure := effect.Run(s)
	o := s.end(failure)
	if failure != nil || o.State != machine.Done && o.State != machine.Failed {
		cutShort := o.State == machine.Failed && (s.Err() != nil || errors.Is(failure, context.DeadlineExceeded))
		note(checkpoint.Begun{Name: name, Key: r.key.name, Failed: !cutShort})
		return o
	}
	err := cmp.Or(o.Err(), outer.misuse())
	if errors.Is(err, fault.ErrNoTask) {
		err = o.Err() // the node has timed out, and its next attempt needs the result
	}
	if err == nil {
		err = s.keep(r, name, recorded, o, effect)
	}
	if err == nil {
		return o
	}
	if !recorded {
		r.once = &checkpoint.Once{Name: name, Lost: fault.Text(err)}
		err = lost(name, err)
	}
	return machine.Failure(fault.Permanent(err))
}

// notStored is the once of a result that has no log to go to.
var notStored = new(checkpoint.Once)

// keep puts in r what a scope that ended with o produced.
func (s *Scope) keep(r *result, name string, recorded bool, o machine.Outcome, effect Effect) error {
	if s.Draft.Owner != state.Owner(s) {
		o.Value = nil
	}
	value, err := effect.Result(s.Attempt.Memory == nil && r.table != nil)
	if err != nil {
		return err
	} else if s.Attempt.Memory == nil {
		r.once, r.value, r.outcome = notStored, value, o
		return nil
	}
	once := &checkpoint.Once{Name: name, Recorded: recorded}
	if value != nil {
		if once.Value, err = codec.Encode(value); err != nil {
			return err
		}
	}
	if once.Outcome, err = s.Env.Graph.Encode(o); err != nil {
		return err
	}
	if r.once = once; s.requests.Load() != nil {
		r.hooks, s.requests.Load().hooks = s.requests.Load().hooks, nil
	}
	return nil
}

// restore has the scope take on an earlier result.
func (s *Scope) restore(r *result, effect Effect) error {
	switch {
	case r.once.Lost != "":
		return lost(r.once.Name, errors.New(r.once.Lost))
	case s.Attempt.Memory != nil:
		if err := effect.Restore(r.once.Value); err != nil {
			return fault.Incompatible("the stored result of graph.Once %q no longer decodes: %w", r.once.Name, err)
		}
		return s.Replay(&r.once.Outcome)
	}
	draft, _ := r.outcome.Value.(*state.Draft)
	return cmp.Or(effect.Restore(r.value), s.take(draft, r.outcome.Jumps))
}

func lost(name string, why error) error {
	return fault.Permanent(fmt.Errorf("%w: graph.Once %q: %w", fault.ErrResultLost, name, why))
}
