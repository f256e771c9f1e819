package api

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// values returns what the caller may see of a state that is encoded as a JSON object.
func (a *assistant) values(state jsontext.Value) (object, error) {
	var channels map[string]jsontext.Value
	if err := json.Unmarshal(state, &channels); err != nil {
		return nil, err
	}
	return a.visible(channels), nil
}

func (a *assistant) visible(channels map[string]jsontext.Value) object {
	shown := object{}
	for name, value := range channels {
		if allows(a.Read, name) {
			shown[name] = a.value(name, value)
		}
	}
	return shown
}

func (a *assistant) valuesOf(s *untyped.Snapshot) (object, error) {
	if s == nil {
		return object{}, nil
	}
	channels, err := s.State.Channels()
	if err != nil {
		return nil, err
	}
	return a.visible(channels), nil
}

func (a *assistant) value(channel string, value jsontext.Value) any {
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
