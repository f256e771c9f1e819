package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// An Effect is a side effect that happened, or may have.
type Effect struct {
	// Path names the nodes that lead down to the subgraph that had it, and Node the one that did.
	Path []string `json:"path,omitempty"`
	Node string   `json:"node"`
	// Name is its [Once.Name]. It is empty for the hooks that were committed with a task's result.
	Name  string         `json:"name,omitzero"`
	Value jsontext.Value `json:"value,omitzero"`
	// Unsure means that it was cut short, as a [Begun] says. Key is then its idempotency key.
	Unsure bool   `json:"unsure,omitzero"`
	Key    string `json:"key,omitzero"`

	seq int64 // of its record
}

// HasEffect reports whether the record tells of a side effect that happened, or may have.
func (r *Record) HasEffect() bool {
	return r.Once != nil && !r.Once.Recorded || r.Result != nil && r.Result.Hooked ||
		slices.ContainsFunc(r.Begun, func(b Begun) bool { return !b.Failed })
}

// ActedAfter reports whether the task had a side effect, or may have, after x had its answer.
// It is for the runtime.
func (t *TaskLog) ActedAfter(x *Exchange) bool { return t.acted > x.seq && t.HadEffects() }

func (t *TaskLog) applyEffects(r *Record) {
	for up := t; up != nil && r.HasEffect(); up = up.caller {
		up.acted = r.Seq
	}
	for _, b := range r.Begun {
		if t.Once[b.Name] == nil {
			// An attempt that fails does not undo one that was cut short.
			if was, begun := t.Begun[b.Name]; !begun || was.Failed || was.Running {
				put(&t.Begun, b.Name, b)
			}
		}
	}
	if once := r.Once; once != nil {
		if r.Format == 1 && recordedInFormat1(once) {
			once = &Once{Name: once.Name, Value: once.Value, Outcome: once.Outcome, Recorded: true}
		}
		put(&t.Once, once.Name, once)
		if delete(t.Begun, once.Name); !once.Recorded {
			t.effects = append(t.effects, Effect{Name: once.Name, Value: once.Value, seq: r.Seq})
		}
	}
	if r.Result != nil && !r.Result.Dropped && (r.Result.Status == Done || r.Result.Status == Interrupted) {
		delete(t.Begun, "")
	}
	if r.Result != nil && r.Result.Hooked {
		t.effects = append(t.effects, Effect{seq: r.Seq})
	}
}

// recordedInFormat1 recognises what package nodes stored as a side effect, before the
// log could tell a recorded result from one.
func recordedInFormat1(once *Once) bool {
	switch path.Base(once.Name) {
	case "model", "summary":
		return bytes.Contains(once.Value, []byte(`"role":"assistant"`))
	case "screen":
		return once.Value.Kind() == '{'
	}
	return false
}

// HadEffects reports whether the task, or a subgraph under it, had a side effect or may have.
func (t *TaskLog) HadEffects() bool {
	for _, b := range t.Begun {
		if !b.Failed {
			return true
		}
	}
	for _, head := range t.Calls {
		if head.AfterEffect || head.HadEffects() {
			return true
		}
	}
	return len(t.effects) > 0
}

// HadEffects reports whether any task of the checkpoint's step had a side effect, or may have.
func (c *Checkpoint) HadEffects() bool {
	for i := range c.Progress {
		if c.Progress[i].HadEffects() {
			return true
		}
	}
	return false
}

// Effects lists the side effects since the last input in the order that they were stored,
// as far back as the checkpoint's ancestors were read. Those that are unsure come last.
func (c *Checkpoint) Effects() []Effect {
	effects := c.stepEffects(c.Progress, nil, c.earlierEffects(nil))
	slices.SortStableFunc(effects, byOrder)
	return effects
}

func byOrder(a, b Effect) int {
	if a.Unsure != b.Unsure {
		return cmp.Compare(b.seq, a.seq) // an unsure one has no record
	}
	return cmp.Compare(a.seq, b.seq)
}

// earlierEffects lists the effects of the steps that led from the last input to c.
func (c *Checkpoint) earlierEffects(path []string) (effects []Effect) {
	for ; c.AfterEffect; c = c.Parent {
		if effects = append(effects, c.Pruned...); c.Parent == nil {
			break
		}
		effects = c.Parent.stepEffects(c.Ran, path, effects)
	}
	slices.SortStableFunc(effects, byOrder)
	return effects
}

func (c *Checkpoint) stepEffects(progress []TaskLog, path []string, effects []Effect) []Effect {
	for i := range progress {
		t, node := &progress[i], c.Tasks[i].Node
		for _, e := range t.effects {
			e.Path, e.Node = path, node
			effects = append(effects, e)
		}
		for _, name := range slices.Sorted(maps.Keys(t.Begun)) {
			if b := t.Begun[name]; !b.Failed {
				effects = append(effects, Effect{Path: path, Node: node, Name: name, Unsure: true, Key: b.Key})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(t.Calls)) {
			head, inside := t.Calls[name], append(slices.Clip(path), node)
			effects = head.stepEffects(head.Progress, inside, append(effects, head.earlierEffects(inside)...))
		}
	}
	return effects
}

// Effects lists a thread's side effects since its last input, as [Checkpoint.Effects] does.
func Effects(ctx context.Context, store Store, thread string) (effects []Effect, _ error) {
	l, err := Load(ctx, store, thread)
	for err == nil && l.Head != nil {
		effects = append(l.Head.Effects(), effects...)
		oldest := l.Head
		for oldest.AfterEffect && oldest.Parent != nil {
			oldest = oldest.Parent
		}
		if !oldest.AfterEffect || oldest.prior >= l.first {
			break
		}
		l, err = LoadAt(ctx, store, thread, oldest.ID)
	}
	return effects, err
}
