package checkpoint

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/internal/jsonedit"
)

// Writes lists what was written in the step that made c, in the order that it
// applies: the results in task order, then the input. A task that sets a
// channel beats its siblings' other writes to it.
func (c *Checkpoint) Writes() []Op {
	var results [][]Op
	for i := range c.Ran {
		if c.Kept(i) {
			results = append(results, c.Ran[i].Finished().Writes)
		}
	}
	if len(results) == 0 {
		return c.Input
	}
	if len(results) == 1 && len(c.Input) == 0 {
		return results[0]
	}
	setter := map[string]int{}
	for i, ops := range results {
		for _, op := range ops {
			if op.Kind == OpSet || op.Kind == OpEdit {
				setter[op.Channel] = i
			}
		}
	}
	var writes []Op
	for i, ops := range results {
		for _, op := range ops {
			if by, set := setter[op.Channel]; !set || by == i {
				writes = append(writes, op)
			}
		}
	}
	return append(writes, c.Input...)
}

// Patch lists the operations that turn the parent's state into c's. Unlike
// Writes, it holds no [OpReduce].
func (c *Checkpoint) Patch() []Op {
	writes := c.Writes()
	if len(c.Set) == 0 {
		return writes
	}
	writes = slices.DeleteFunc(slices.Clone(writes), func(w Op) bool {
		return slices.ContainsFunc(c.Set, func(set Op) bool { return set.Channel == w.Channel })
	})
	return append(writes, c.Set...)
}

// Ops returns, for each channel, the operations that build its value at c from
// nothing. Those that a later one makes needless by setting it are left out.
func (c *Checkpoint) Ops() (map[string][]Op, error) {
	found := map[string][]*Op{} // newest first
	collect := func(ops []Op) {
		for i := range slices.Backward(ops) {
			op := &ops[i]
			if have := found[op.Channel]; len(have) == 0 || have[len(have)-1].Kind != OpSet {
				found[op.Channel] = append(have, op)
			}
		}
	}
	for at := c; at != nil; {
		if at.snapshot != nil {
			collect(at.snapshot)
			break
		}
		if at.Parent == nil && at.ParentID != 0 {
			return nil, fmt.Errorf("checkpoint %d descends from %d, which is missing", at.ID, at.ParentID)
		}
		collect(at.Patch())
		if at.Call != nil && at.Call.Shared {
			at = at.origin
		} else {
			at = at.Parent
		}
	}
	channels := make(map[string][]Op, len(found))
	for name, newestFirst := range found {
		ops := make([]Op, len(newestFirst))
		for i, op := range newestFirst {
			ops[len(ops)-1-i] = *op
		}
		channels[name] = ops
	}
	return channels, nil
}

// Values returns the JSON value of each channel that has been written at or
// before c.
func (c *Checkpoint) Values() (map[string]jsontext.Value, error) {
	channels, err := c.Ops()
	if err != nil {
		return nil, err
	}
	values := make(map[string]jsontext.Value, len(channels))
	for name, ops := range channels {
		if values[name], err = Value(ops); err != nil {
			return nil, fmt.Errorf("channel %q: %w", name, err)
		}
	}
	return values, nil
}

// Whole returns the writes of one of c's tasks, with each [OpEdit] replaced by an
// [OpSet] of the value that it leads to.
//
// A small change to a large value is stored as an OpEdit. Its Value lists changes
// such as {"op":"set","path":"/items/17/done","value":true}, to the value at c. Each is
// a "set", "delete", "insert" or "append" at a JSON pointer.
func (c *Checkpoint) Whole(writes []Op) ([]Op, error) {
	if !slices.ContainsFunc(writes, func(op Op) bool { return op.Kind == OpEdit }) {
		return writes, nil
	}
	channels, err := c.Ops()
	writes = slices.Clone(writes)
	for i := 0; i < len(writes) && err == nil; i++ {
		if op := &writes[i]; op.Kind == OpEdit {
			op.Value, err = Value(append(channels[op.Channel], *op))
			op.Kind = OpSet
		}
	}
	return writes, err
}

// Value folds one channel's operations into its JSON value.
func Value(ops []Op) (jsontext.Value, error) {
	var f folder
	if err := f.apply(ops); err != nil {
		return nil, err
	}
	return f.value()
}

// A folder holds one channel's JSON value, whole or taken apart.
type folder struct {
	shape OpKind // OpSet, OpAppend, OpPut or OpUpsert
	whole jsontext.Value
	edits []jsonedit.Edit // to whole; they are made all at once, to parse it only once
	items []Op            // a removed one has no Value
	index map[string]int  // of keyed items
}

func (f *folder) apply(ops []Op) error {
	for _, op := range ops {
		var err error
		switch op.Kind {
		case OpSet:
			*f = folder{shape: OpSet, whole: op.Value}
		case OpEdit:
			err = f.edit(op.Value)
		case OpAppend:
			if err = f.reshape(OpAppend); err == nil {
				err = f.extend(op.Value)
			}
		case OpPut, OpDelete:
			if err = f.reshape(OpPut); err == nil {
				f.place(op)
			}
		case OpUpsert, OpRemove:
			if err = f.reshape(OpUpsert); err == nil {
				f.place(op)
			}
		default:
			err = fmt.Errorf("a %q operation has no value without its reducer", op.Kind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) edit(encoded jsontext.Value) error {
	if f.shape != OpSet {
		whole, err := f.value()
		if err != nil {
			return err
		}
		*f = folder{shape: OpSet, whole: whole}
	}
	var edits []jsonedit.Edit
	err := json.Unmarshal(encoded, &edits, recordOptions)
	f.edits = append(f.edits, edits...)
	return err
}

// reshape takes the value apart for operations of the given kind.
func (f *folder) reshape(shape OpKind) error {
	if f.shape == shape {
		return nil
	}
	whole, err := f.value()
	if err != nil {
		return err
	}
	*f = folder{shape: shape, index: map[string]int{}}
	if shape != OpPut {
		return f.extend(whole)
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(whole, &members); err != nil {
		return err
	}
	for key, value := range members {
		f.place(Op{Kind: OpPut, Key: key, Value: value})
	}
	return nil
}

func (f *folder) extend(array jsontext.Value) error {
	var elements []jsontext.Value
	err := json.Unmarshal(array, &elements, recordOptions)
	for _, e := range elements {
		f.items = append(f.items, Op{Kind: OpAppend, Value: e})
	}
	return err
}

func (f *folder) place(op Op) {
	i, found := f.index[op.Key]
	switch removal := op.Kind == OpDelete || op.Kind == OpRemove; {
	case found && removal:
		f.items[i].Value = nil
		delete(f.index, op.Key)
	case found:
		f.items[i] = op
	case !removal:
		f.index[op.Key] = len(f.items)
		f.items = append(f.items, op)
	}
}

func (f *folder) live() []Op {
	return slices.DeleteFunc(slices.Clone(f.items), func(op Op) bool { return op.Value == nil })
}

func (f *folder) value() (jsontext.Value, error) {
	switch f.shape {
	case "":
		return jsontext.Value("null"), nil
	case OpSet:
		if len(f.edits) > 0 {
			return jsonedit.Apply(f.whole, f.edits)
		}
		return f.whole, nil
	case OpPut:
		members := make(map[string]jsontext.Value, len(f.index))
		for _, op := range f.live() {
			members[op.Key] = op.Value
		}
		return json.Marshal(members, json.Deterministic(true), recordOptions)
	default:
		elements := make([]jsontext.Value, 0, len(f.items))
		for _, op := range f.live() {
			elements = append(elements, op.Value)
		}
		return json.Marshal(elements, recordOptions)
	}
}

// compact returns the fewest operations that build the same value and keep the
// keys that later upserts will look for.
func compact(ops []Op) ([]Op, error) {
	if last := ops[len(ops)-1]; last.Kind == OpSet {
		return []Op{{Channel: last.Channel, Kind: OpSet, Key: last.Key, Value: last.Value}}, nil
	}
	var f folder
	if err := f.apply(ops); err != nil {
		return nil, err
	}
	set := Op{Channel: ops[0].Channel, Kind: OpSet, Value: jsontext.Value("[]")}
	if f.shape != OpUpsert {
		var err error
		set.Value, err = f.value()
		return []Op{set}, err
	}
	out := []Op{set}
	for _, op := range f.live() {
		if op.Kind == OpAppend {
			op.Channel, op.Value = set.Channel, slices.Concat([]byte("["), op.Value, []byte("]"))
		}
		out = append(out, op)
	}
	return out, nil
}
