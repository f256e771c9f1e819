package graph

import (
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// newAttempt returns an attempt whose draft starts from the given state.
func (l *layout) newAttempt(from state) *attempt {
	a := l.allocate(from)
	for i := range l.fields {
		h := l.fields[i].header(a.draft)
		h.self, h.task = h, a
		if h.mark != 0 {
			l.fields[i].cast(h).forget()
		}
	}
	return a
}

// bind hands s, with its record of writes, to an attempt or to none.
func (l *layout) bind(s state, a *attempt) {
	for i := range l.fields {
		h := l.fields[i].header(s)
		h.self, h.task = h, a
	}
}

// detach returns a copy of s that belongs to no task.
func (l *layout) detach(s state) state {
	s = l.clone(s)
	for i := range l.fields {
		h := l.fields[i].header(s)
		if h.self, h.task = nil, nil; h.mark != 0 {
			l.fields[i].cast(h).forget()
		}
	}
	return s
}

// intact refuses a draft in which a channel was assigned over.
func (l *layout) intact(draft state) error {
	for i := range l.fields {
		if h := l.fields[i].header(draft); h.self != h {
			return Permanent(l.fields[i].wrap(errors.New("it was assigned over, which is not a write; use its methods")))
		}
	}
	return nil
}

// merge makes in into the writes that a draft has recorded.
func (l *layout) merge(into, draft state) error {
	for i := range l.fields {
		f := &l.fields[i]
		if h := f.header(draft); h.mark != 0 {
			if err := f.in(into).merge(f.cast(h)); err != nil {
				return f.wrap(err)
			}
		}
	}
	return nil
}

// mergeAll merges the drafts of attempts that ran side by side, in order,
// skipping nil ones. One that replaced a channel beats the others' writes to it.
// If two did, nothing is merged.
func (l *layout) mergeAll(into state, n int, nth func(int) *attempt) error {
	winners := make([]*attempt, len(l.fields))
	for j := range n {
		a := nth(j)
		for i := 0; a != nil && i < len(l.fields); i++ {
			if l.fields[i].header(a.draft).mark&replaced == 0 {
				continue
			}
			if winners[i] != nil {
				return l.fields[i].conflict(winners[i], a)
			}
			winners[i] = a
		}
	}
	for j := range n {
		a := nth(j)
		for i := 0; a != nil && i < len(l.fields); i++ {
			f := &l.fields[i]
			if h := f.header(a.draft); h.mark != 0 && (winners[i] == nil || winners[i] == a) {
				if err := f.in(into).merge(f.cast(h)); err != nil {
					return f.wrap(err)
				}
			}
		}
	}
	return nil
}

func (f *field) conflict(a, b *attempt) error {
	if f.kind == checkpoint.OpSet {
		return fmt.Errorf("%w: %s and %s both set %q; use a reducer such as reducers.List", ErrConflict, a.label(), b.label(), f.name)
	}
	return fmt.Errorf("%w: %s and %s both overwrite %q", ErrConflict, a.label(), b.label(), f.name)
}

// recorded encodes a draft's writes.
func (l *layout) recorded(draft state) (ops []checkpoint.Op, err error) {
	for i := range l.fields {
		f := &l.fields[i]
		if h := f.header(draft); h.mark != 0 {
			if ops, err = f.encode(ops, f.cast(h).recorded, true); err != nil {
				return nil, err
			}
		}
	}
	return ops, nil
}

// dump encodes a whole state.
func (l *layout) dump(s state) (ops []checkpoint.Op, err error) {
	for i := 0; i < len(l.fields) && err == nil; i++ {
		ops, err = l.fields[i].encode(ops, l.fields[i].in(s).dump, false)
	}
	return ops, err
}

func (f *field) encode(ops []checkpoint.Op, add func([]checkpoint.Op) ([]checkpoint.Op, error), limited bool) ([]checkpoint.Op, error) {
	before := len(ops)
	ops, err := add(ops)
	for i := before; i < len(ops) && err == nil; i++ {
		if ops[i].Channel = f.name; limited {
			err = codec.CheckSize(ops[i].Value)
		}
	}
	if err != nil {
		return nil, Permanent(f.wrap(err))
	}
	return ops, nil
}

// expire resets the i-th channel, an ephemeral one, and reports whether it held anything.
func (l *layout) expire(s state, i int) bool {
	return l.fields[i].in(s).(interface{ expire() bool }).expire()
}
