package inspector

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
)

// A rerun is what running again from the chosen step would repeat, and the form
// that edits its state first.
type rerun struct {
	// Effects are the stored side effects since that step, oldest first.
	Effects capped[effect]
	// Nodes are all that have run since. What they did outside any Once is not stored.
	Nodes []string
	Edits []edit
	// Writers are the nodes that an edit may be written as.
	Writers []string
}

type effect struct {
	Step       int
	Node, Name string
	Value      jsontext.Value
}

func (in *inspector) rerunOf(ctx context.Context, v *visit, state map[string]jsontext.Value) (*rerun, error) {
	ran := map[string]bool{}
	steps := [][]effect{effectsOf(tasksAfter(v.top.tip, false), v.top.tip.Step+1, "", ran)}
	for c, err := range in.lineage(ctx, v.Thread, v.top.tip) {
		if err != nil {
			return nil, err
		}
		if c.ID == v.top.at.ID {
			break
		}
		steps = append(steps, effectsOf(tasksBefore(c), c.Step, "", ran))
	}
	slices.Reverse(steps)
	r := &rerun{Effects: first(100, slices.Concat(steps...)), Nodes: slices.Sorted(maps.Keys(ran))}

	topology := in.graphs[v.log.Thread.Graph].Topology()
	r.Writers = []string{checkpoint.Start}
	for _, node := range topology.Nodes {
		r.Writers = append(r.Writers, node.Name)
	}
	for _, channel := range topology.Channels {
		r.Edits = append(r.Edits, editOf(channel, state[channel.Name]))
	}
	return r, nil
}

// effectsOf lists the side effects of tasks and of their subgraphs, and notes the nodes that ran.
func effectsOf(tasks []task, step int, within string, ran map[string]bool) (effects []effect) {
	for _, t := range tasks {
		node := within + t.Node
		if len(t.Runs) > 0 {
			ran[node] = true
		}
		for _, once := range t.Effects() {
			e := effect{step, node, once.Name, once.Value}
			// A tool's call is stored under an id. Its result names the tool.
			for _, op := range once.Outcome.Writes {
				if m, ok := messageOf(op.Value); ok && m.CallID != "" {
					e.Name, e.Value = m.Name, op.Value
				}
			}
			effects = append(effects, e)
		}
		for _, sub := range t.subgraphs() {
			effects = append(effects, effectsOf(sub.tasks(), step, node+" / ", ran)...)
		}
	}
	return effects
}

// An edit writes to the channel Key, as a node would. Value is the JSON to start from.
type edit struct{ Key, Help, Value string }

func editOf(channel checkpoint.Channel, value jsontext.Value) edit {
	const longest = 64 << 10
	f := edit{Key: channel.Name}
	f.Help = map[checkpoint.OpKind]string{
		checkpoint.OpSet:    "Replaces the value.",
		checkpoint.OpAppend: "An array of items to add.",
		checkpoint.OpPut:    "The entries to add or replace.",
		checkpoint.OpUpsert: "An array of items to add. One with a known id replaces that item.",
		checkpoint.OpReduce: "A value for the channel's reducer.",
	}[channel.Kind]
	if channel.Kind == checkpoint.OpSet && len(value) <= longest {
		value = value.Clone()
		_ = value.Indent(jsontext.WithIndent("  ")) // a channel that was never written stays blank
		f.Value = string(value)
	}
	return f
}
