package api

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// values returns what the caller may see of a state. Each channel is read only if it is sent.
func (a *assistant) values(state *untyped.State) (object, error) {
	channels, err := state.Channels()
	return visible(a, channels), err
}

func (a *assistant) valuesOf(s *untyped.Snapshot) (object, error) {
	if s == nil {
		return object{}, nil
	}
	return a.values(s.State)
}

func visible[C untyped.Channel](a *assistant, channels map[string]C) object {
	shown := object{}
	for name, value := range channels {
		if allows(a.Read, name) {
			shown[name] = lazyValue(func() any { return a.value(name, value) })
		}
	}
	return shown
}

// A lazyValue is worked out only if it is sent.
type lazyValue func() any

func (l lazyValue) MarshalJSONTo(enc *jsontext.Encoder) error { return json.MarshalEncode(enc, l()) }

func (a *assistant) value(channel string, value untyped.Channel) any {
	if a.chat[channel] {
		if messages, ok := showMessages(value); ok {
			return messages
		}
	}
	return value
}

// update returns what the caller may see of a task's writes.
func (a *assistant) update(encoded jsontext.Value) (object, error) {
	var writes []checkpoint.Op
	if err := json.Unmarshal(encoded, &writes); err != nil {
		return nil, err
	}
	shown, edits, removed := object{}, map[string][]checkpoint.Op{}, map[string][]message{}
	for _, op := range writes {
		switch {
		case !allows(a.Read, op.Channel), op.Kind == checkpoint.OpDelete:
		case op.Kind == checkpoint.OpReduce:
			shown[op.Channel] = a.value(op.Channel, op.Value)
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
