package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/fault"
)

// A Draft is a private copy of a state that records the writes made to it.
type Draft struct {
	State Ref
	// Owner is nil if only the engine writes to the draft.
	Owner Owner
	// ReadOnly refuses writes, as a route must not make any.
	ReadOnly bool

	// guard has the bit closed, plus the number of functions that block writes.
	guard  atomic.Int32
	layout *Layout
}

const closed = 1 << 30

// An Owner runs the user's code that has a [Draft].
type Owner interface {
	// Fail is told of a bad write.
	Fail(error)
	// NewID names an item that was written without a name.
	NewID() string
}

// NewDraft returns a draft that starts from a state.
func (l *Layout) NewDraft(from Ref, owner Owner) *Draft {
	d := &Draft{State: l.Clone(from), Owner: owner}
	l.Bind(d)
	return d
}

// Bind has the channels of d.State, a fresh copy, record their writes in d.
func (l *Layout) Bind(d *Draft) {
	d.layout = l
	l.bind(d.State, d)
}

// Detach returns a copy of s that belongs to no draft.
func (l *Layout) Detach(s Ref) Ref {
	s = l.Clone(s)
	l.bind(s, nil)
	return s
}

func (l *Layout) bind(s Ref, d *Draft) {
	for i := range l.fields {
		h := l.fields[i].header(s)
		if h.mark != 0 {
			l.fields[i].cast(h).forget()
		}
		h.draft, h.offset = d, l.fields[i].offset
	}
}

// OwnerOf returns the owner of the draft that s is, or nil.
func (l *Layout) OwnerOf(s Ref) Owner {
	if len(l.fields) == 0 || l.fields[0].header(s).draft == nil {
		return nil
	}
	return l.fields[0].header(s).draft.Owner
}

// Close has the draft ignore all further writes.
func (d *Draft) Close() { d.guard.Or(closed) }

// Closed reports whether the draft has been closed.
func (d *Draft) Closed() bool { return d.guard.Load() >= closed }

// Block refuses writes while fn runs, because a rerun of the node would skip fn.
func (d *Draft) Block(fn func()) {
	d.guard.Add(1)
	defer d.guard.Add(-1)
	fn()
}

// Intact refuses a draft in which a channel was assigned over.
func (d *Draft) Intact() error {
	for i := range d.layout.fields {
		f := &d.layout.fields[i]
		if h := f.header(d.State); h.draft != d || h.offset != f.offset {
			return fault.Permanent(f.wrap(errors.New("it was assigned over, which is not a write; use its methods")))
		}
	}
	return nil
}

// Observe reports each copy that a reader of the draft gets. It returns a function
// that tells whether a channel has been written.
func (d *Draft) Observe(report func(channel string, original, copied any)) (written func(channel string) bool) {
	l := d.layout
	for _, f := range l.fields {
		f.header(d.State).plan = f.plan.Observed(func(original, copied any) { report(f.name, original, copied) })
	}
	return func(channel string) bool { return l.fields[l.byName[channel]].header(d.State).mark != 0 }
}

// MergeInto makes the draft's writes to s.
func (d *Draft) MergeInto(s Ref) error { return d.merge(s, false) }

// MergeBack is MergeInto for the unchanged state that the draft started from. Reducers
// need not run again.
func (d *Draft) MergeBack(s Ref) error { return d.merge(s, true) }

func (d *Draft) merge(s Ref, fromHere bool) error {
	for i := range d.layout.fields {
		if err := d.layout.fields[i].merge(s, d, fromHere); err != nil {
			return err
		}
	}
	return nil
}

func (f *field) merge(into Ref, d *Draft, fromHere bool) error {
	if h := f.header(d.State); h.mark != 0 {
		if err := f.in(into).merge(f.cast(h), fromHere); err != nil {
			return f.wrap(err)
		}
	}
	return nil
}

// MergeAll merges n drafts that were written side by side, in order, and skips nil
// ones. One that replaced a channel beats the others' writes to it. If two did,
// nothing is merged, and label names their writers.
func (l *Layout) MergeAll(into Ref, n int, nth func(int) *Draft, label func(int) string) error {
	winners := make([]int, len(l.fields)) // each counts from 1
	for j := range n {
		for i, d := 0, nth(j); d != nil && i < len(l.fields); i++ {
			if l.fields[i].header(d.State).mark&replaced == 0 {
				continue
			}
			if winners[i] != 0 {
				return l.fields[i].conflict(label(winners[i]-1), label(j))
			}
			winners[i] = j + 1
		}
	}
	for i, winner := range winners {
		var err error
		if f := &l.fields[i]; winner != 0 {
			err = f.merge(into, nth(winner-1), false)
		} else {
			err = f.mergeAdded(into, n, nth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A batcher is a channel that merges the writes of several others faster together than in turn.
type batcher interface {
	mergeTogether(others []channel) error
}

// mergeAdded merges drafts of which none has replaced the channel.
func (f *field) mergeAdded(into Ref, n int, nth func(int) *Draft) (err error) {
	var others []channel
	for j := range n {
		if d := nth(j); d != nil && f.header(d.State).mark != 0 {
			others = append(slices.Grow(others, n-j), f.in(d.State))
		}
	}
	c := f.in(into)
	if b, ok := c.(batcher); ok && len(others) > 1 {
		err = b.mergeTogether(others)
	} else {
		for j := 0; j < len(others) && err == nil; j++ {
			err = c.merge(others[j], false)
		}
	}
	if err != nil {
		return f.wrap(err)
	}
	return nil
}

func (f *field) conflict(a, b string) error {
	if f.kind == checkpoint.OpSet {
		return fmt.Errorf("%w: %s and %s both set %q; use a reducer such as reducers.List", fault.ErrConflict, a, b, f.name)
	}
	return fmt.Errorf("%w: %s and %s both overwrite %q", fault.ErrConflict, a, b, f.name)
}

// Expire resets the ephemeral channels of s, and returns those that held anything.
func (l *Layout) Expire(s Ref) (changed []int) {
	for _, i := range l.ephemeral {
		if l.fields[i].in(s).(interface{ expire() bool }).expire() {
			changed = append(changed, i)
		}
	}
	return changed
}

// Reduced adds to channels those whose reducers the draft's writes go through. The
// log cannot tell their values from the writes.
func (d *Draft) Reduced(channels []int) []int {
	for i := range d.layout.fields {
		if f := &d.layout.fields[i]; f.kind == checkpoint.OpReduce && f.header(d.State).mark != 0 && !slices.Contains(channels, i) {
			channels = append(channels, i)
		}
	}
	return channels
}

// Writes encodes the draft's writes.
func (d *Draft) Writes() ([]checkpoint.Op, error) { return d.WritesOver(Ref{}) }

// WritesOver is Writes for a log that has base, the state that the draft started from.
// A small change to a large [Value] becomes a [checkpoint.OpEdit]. base may be zero.
func (d *Draft) WritesOver(base Ref) (ops []checkpoint.Op, err error) {
	for i := 0; i < len(d.layout.fields) && err == nil; i++ {
		f := &d.layout.fields[i]
		if f.header(d.State).mark == 0 {
			continue
		}
		c := f.in(d.State)
		add := c.recorded
		if base != (Ref{}) && d.layout.takesEdits(i) {
			add = func(ops []checkpoint.Op) ([]checkpoint.Op, error) { return c.(editor).edited(ops, f.in(base)) }
		}
		ops, err = f.encode(ops, add, codec.CheckSize)
	}
	return ops, err
}

// An editor is a channel that can store how it differs from base, a channel of its type.
type editor interface {
	edited(ops []checkpoint.Op, base channel) ([]checkpoint.Op, error)
}

// takesEdits is false of an ephemeral channel, which is reset before a step's writes apply.
func (l *Layout) takesEdits(i int) bool {
	return l.fields[i].kind == checkpoint.OpSet && !slices.Contains(l.ephemeral, i)
}

// Values encodes some channels of s, as writes.
func (l *Layout) Values(s Ref, channels []int) (ops []checkpoint.Op, err error) {
	for i := 0; i < len(channels) && err == nil; i++ {
		f := &l.fields[channels[i]]
		ops, err = f.encode(ops, f.in(s).dump, codec.CheckSize)
	}
	return ops, err
}

// Dump encodes a whole state, of any size.
func (l *Layout) Dump(s Ref) (ops []checkpoint.Op, err error) {
	for i := 0; i < len(l.fields) && err == nil; i++ {
		ops, err = l.fields[i].encode(ops, l.fields[i].in(s).dump, func(jsontext.Value) error { return nil })
	}
	return ops, err
}

// opSize is about what an operation's JSON takes besides its key and its value.
const opSize = 48

// DumpSize estimates the bytes that [Layout.Dump] would give, in far less time and memory.
func (l *Layout) DumpSize(s Ref) (size int) {
	for i := range l.fields {
		size += opSize + l.fields[i].in(s).dumpSize()
	}
	return size
}

func (f *field) encode(ops []checkpoint.Op, add func([]checkpoint.Op) ([]checkpoint.Op, error), check func(jsontext.Value) error) ([]checkpoint.Op, error) {
	before := len(ops)
	ops, err := add(ops)
	for i := before; i < len(ops) && err == nil; i++ {
		ops[i].Channel, err = f.name, check(ops[i].Value)
	}
	if err != nil {
		return nil, fault.Permanent(f.wrap(err))
	}
	return ops, nil
}

// Input checks JSON values against their channels' schemas, and returns a function
// that writes them. Values that were stored may lack fields.
func (l *Layout) Input(values map[string]jsontext.Value, stored bool) (func(Ref) error, error) {
	names := slices.Sorted(maps.Keys(values))
	for _, name := range names {
		i, ok := l.byName[name]
		if !ok {
			return nil, fmt.Errorf("there is no channel %q, only %q", name, slices.Sorted(maps.Keys(l.byName)))
		}
		_, added, err := splitInput(l.fields[i].kind, values[name])
		if err == nil && stored {
			err = l.fields[i].validateStored(added)
		} else if err == nil {
			err = l.fields[i].validate(added)
		}
		if err != nil {
			return nil, l.fields[i].wrap(err)
		}
	}
	return func(s Ref) (err error) {
		defer fault.Catch(&err)
		for _, name := range names {
			f := &l.fields[l.byName[name]]
			if err := f.in(s).accept(values[name]); err != nil {
				return f.wrap(err)
			}
		}
		return nil
	}, nil
}
