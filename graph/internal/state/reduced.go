package state

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// A Reducer is a graph.Reducer.
type Reducer[V, W any] interface {
	Reduce(value V, write W) (V, error)
}

// Reduced implements graph.Reduced.
type Reduced[V, W any, R Reducer[V, W]] struct {
	header
	value V
	// The recorded writes are first, if the mark says so, and then any others. One write thus allocates nothing.
	first  W
	others *[]W
}

// record notes a write, and returns where it is kept.
func (c *Reduced[V, W, R]) record(w W) *W {
	if c.mark&hasFirst == 0 {
		c.first, c.mark = w, c.mark|hasFirst
		return &c.first
	}
	if c.others == nil {
		c.others = new([]W)
	}
	*c.others = append(*c.others, w)
	return &(*c.others)[len(*c.others)-1]
}

// eachWrite calls fn for the recorded writes, in order, until it fails.
func (c *Reduced[V, W, R]) eachWrite(fn func(*W) error) (err error) {
	if c.mark&hasFirst != 0 {
		err = fn(&c.first)
	}
	for i := 0; err == nil && c.others != nil && i < len(*c.others); i++ {
		err = fn(&(*c.others)[i])
	}
	return err
}

// Get returns a copy of the value.
func (c *Reduced[V, W, R]) Get() V { return codec.Clone(planOf[V](&c.header), c.value) }

// Write hands a copy of w to the reducer.
func (c *Reduced[V, W, R]) Write(w W) {
	if err := c.add(w); err != nil {
		c.fail(err)
	}
}

func (c *Reduced[V, W, R]) add(w W) error {
	if !c.write(added) {
		return nil
	}
	last, plan := c.record(w), c.writePlan()
	err := codec.Normalize(plan, last)
	if err == nil {
		err = c.reduce(plan, *last)
	}
	if c.draft == nil {
		c.forget()
	}
	return err
}

// Overwrite replaces the value.
func (c *Reduced[V, W, R]) Overwrite(v V) {
	if c.write(replaced) {
		c.fail(c.set(v))
	}
}

// MarshalJSON encodes the value.
func (c *Reduced[V, W, R]) MarshalJSON() ([]byte, error) { return codec.Marshal(&c.value) }

func (c *Reduced[V, W, R]) writePlan() *codec.Plan {
	if _, same := any((*W)(nil)).(*V); same {
		return planOf[V](&c.header)
	}
	return codec.For[W]()
}

func (c *Reduced[V, W, R]) reduce(writePlan *codec.Plan, w W) error {
	var r R
	v, plan := c.value, planOf[V](&c.header)
	if !plan.Flat() {
		v = c.Get()
	}
	if !writePlan.Flat() {
		w = codec.Clone(writePlan, w)
	}
	v, err := r.Reduce(v, w)
	switch {
	case err != nil:
	case plan.Plain():
		c.value = v
	default:
		err = c.set(v)
	}
	return err
}

func (c *Reduced[V, W, R]) set(v V) error { return store(planOf[V](&c.header), &c.value, v) }

func (*Reduced[V, W, R]) describe() description {
	return description{checkpoint.OpReduce, codec.For[V](), codec.For[W](), casterOf[Reduced[V, W, R]]()}
}

func (c *Reduced[V, W, R]) merge(other channel, fromHere bool) error {
	from := other.(*Reduced[V, W, R])
	if from.mark&replaced != 0 || fromHere && c.draft == nil {
		if !c.write(replaced) {
			return nil
		}
		c.value = from.value
		return nil
	}
	return from.eachWrite(c.addChecked)
}

// addChecked is add for a write that is already checked and shared.
func (c *Reduced[V, W, R]) addChecked(w *W) error {
	if !c.write(added) {
		return nil
	}
	if c.draft != nil {
		c.record(*w)
	}
	if err := c.reduce(c.writePlan(), *w); err != nil {
		return fmt.Errorf("its reducer: %w", err)
	}
	return nil
}

func (c *Reduced[V, W, R]) forget() { c.mark, c.first, c.others = 0, *new(W), nil }

func (c *Reduced[V, W, R]) recorded(ops []checkpoint.Op) (_ []checkpoint.Op, err error) {
	if c.mark&replaced != 0 {
		return c.dump(ops)
	}
	err = c.eachWrite(func(w *W) (err error) {
		ops, err = appendOp(ops, checkpoint.OpReduce, "", w)
		return err
	})
	return ops, err
}

func (c *Reduced[V, W, R]) dump(ops []checkpoint.Op) ([]checkpoint.Op, error) {
	return appendSet(ops, planOf[V](&c.header), &c.value)
}

func (c *Reduced[V, W, R]) dumpSize() int { return codec.TextSize(planOf[V](&c.header), &c.value) }

func (c *Reduced[V, W, R]) replay(ops ...checkpoint.Op) (err error) {
	for i := 0; i < len(ops) && err == nil; i++ {
		err = c.replayOne(ops[i])
	}
	return err
}

func (c *Reduced[V, W, R]) replayOne(op checkpoint.Op) error {
	switch op.Kind {
	case checkpoint.OpSet:
		if !c.write(replaced) {
			return nil
		}
		return load(&c.value, op)
	case checkpoint.OpReduce:
		var w W
		if err := codec.Load(op.Value, &w); err != nil {
			return err
		}
		return c.addChecked(&w)
	default:
		return errOpKind(op)
	}
}

func (c *Reduced[V, W, R]) accept(input jsontext.Value) error {
	var w W
	if err := codec.Unmarshal(input, &w); err != nil {
		return err
	}
	return c.add(w)
}
