package api

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// Access says what callers may do with a graph, on their own threads. With the zero
// value they can chat and answer its questions, and cannot get round any node.
type Access struct {
	// Read and Write name the channels that callers see and give input to, or hold
	// [AllChannels]. Nil means the channel "messages", if there is one. Read also
	// applies, by name, to the channels of subgraphs.
	Read, Write []string
	// Update allows writing to those channels in the middle of a thread's work.
	Update bool
	// Goto allows choosing the next node: by a goto command, or by an update as_node.
	Goto bool
	// Fork allows running from an earlier checkpoint and copying a thread, as chat
	// interfaces do to edit or regenerate a message. Either runs steps again, even
	// one that comes after an approval.
	Fork bool
	// NoResume keeps callers from answering interrupts and passing breakpoints, for
	// graphs whose questions are meant for someone else.
	NoResume bool
}

// AllChannels stands for every channel in [Access.Read] or [Access.Write].
const AllChannels = "*"

func allows(channels []string, name string) bool {
	if channels == nil {
		return name == "messages"
	}
	return slices.Contains(channels, name) || slices.Contains(channels, AllChannels)
}

func (a Access) check(t *checkpoint.Topology) error {
	for _, name := range slices.Concat(a.Read, a.Write) {
		if name != AllChannels && !hasChannel(t, name) {
			return fmt.Errorf("it has no channel %q", name)
		}
	}
	return nil
}

func hasChannel(t *checkpoint.Topology, name string) bool {
	return slices.ContainsFunc(t.Channels, func(c checkpoint.Channel) bool { return c.Name == name }) ||
		slices.ContainsFunc(t.Nodes, func(n checkpoint.Node) bool {
			return slices.ContainsFunc(n.Subgraphs, func(sub *checkpoint.Topology) bool { return hasChannel(sub, name) })
		})
}

// writes turns the values in the named field of a request into the graph's input.
// It gives nil if there are none.
func (a *assistant) writes(field string, values jsontext.Value) (jsontext.Value, error) {
	if !given(values) {
		return nil, nil
	}
	var channels map[string]jsontext.Value
	if err := json.Unmarshal(values, &channels); err != nil {
		return nil, misfit(field, err)
	}
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		i := slices.IndexFunc(a.topology.Channels, func(c checkpoint.Channel) bool { return c.Name == name })
		if i < 0 || !allows(a.Write, name) {
			return nil, invalid("%s.%s: callers may write only the channels %q", field, name, a.writable())
		}
		if untyped.IsChat(a.topology.Channels[i]) {
			var err error
			if channels[name], err = parseMessages(field+"."+name, channels[name]); err != nil {
				return nil, err
			}
		}
	}
	return marshal(channels)
}

func (a *assistant) writable() (names []string) {
	for _, c := range a.topology.Channels {
		if allows(a.Write, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// values returns what callers may see of a state that is encoded as a JSON object.
func (a *assistant) values(state jsontext.Value) (object, error) {
	var channels map[string]jsontext.Value
	if err := json.Unmarshal(state, &channels); err != nil {
		return nil, err
	}
	shown := object{}
	for name, value := range channels {
		if allows(a.Read, name) {
			shown[name] = a.value(name, value)
		}
	}
	return shown, nil
}

func (a *assistant) valuesOf(s *untyped.Snapshot) (object, error) {
	if s == nil {
		return object{}, nil
	}
	state, err := json.Marshal(s.State)
	if err != nil {
		return nil, err
	}
	return a.values(state)
}

func (a *assistant) value(channel string, value jsontext.Value) any {
	if a.chat[channel] {
		if messages, ok := showMessages(value); ok {
			return messages
		}
	}
	return value
}

// update returns what callers may see of a task's writes.
func (a *assistant) update(writes []checkpoint.Op) (object, error) {
	shown, edits, removed := object{}, map[string][]checkpoint.Op{}, map[string][]message{}
	for _, op := range writes {
		switch {
		case !allows(a.Read, op.Channel), op.Kind == checkpoint.OpDelete:
		case op.Kind == checkpoint.OpReduce:
			shown[op.Channel] = op.Value
		case op.Kind != checkpoint.OpRemove:
			edits[op.Channel] = append(edits[op.Channel], op)
		case a.chat[op.Channel]:
			removed[op.Channel] = append(removed[op.Channel], removal(op.Key))
		}
	}
	for channel, ops := range edits {
		value, err := checkpoint.Value(ops)
		if err != nil {
			return nil, err
		}
		shown[channel] = a.value(channel, value)
	}
	for channel, removals := range removed {
		added, _ := shown[channel].([]message)
		shown[channel] = append(removals, added...)
	}
	return shown, nil
}
