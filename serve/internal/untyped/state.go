package untyped

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A State encodes as a JSON object with a member for each channel.
type State struct{ value any }

// StateOf takes a pointer to a graph's state, or its JSON as a [jsontext.Value].
func StateOf(value any) *State { return &State{value} }

// MarshalJSONTo implements [json.MarshalerTo].
func (s State) MarshalJSONTo(enc *jsontext.Encoder) error { return json.MarshalEncode(enc, s.value) }

// A Channel is a pointer to a field of a graph's state, or its JSON as a [jsontext.Value].
type Channel = json.Marshaler

// Channels returns the members of the state's JSON object, by name. It leaves the fields of
// a graph's state unencoded, so a channel that the caller does not use costs nothing.
func (s State) Channels() (map[string]Channel, error) {
	fields := map[string]Channel{}
	encoded, err := s.withoutFields(fields)
	var members map[string]jsontext.Value
	if err == nil {
		err = json.Unmarshal(encoded, &members)
	}
	if err != nil {
		return nil, err
	}
	channels := make(map[string]Channel, len(members))
	for name, value := range members {
		channels[name] = value
	}
	for name, field := range fields {
		if members[name] != nil || !isEmpty(field) { // omitempty removes the null that stood for a field
			channels[name] = field
		}
	}
	return channels, nil
}

// withoutFields encodes the state with null for each channel, and adds the channels to fields.
func (s State) withoutFields(fields map[string]Channel) ([]byte, error) {
	if encoded, ok := s.value.(jsontext.Value); ok {
		return encoded, nil
	}
	return json.Marshal(s.value, json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, field Channel) error {
		if enc.StackDepth() != 1 {
			return errors.ErrUnsupported // encodes it as usual
		}
		fields[enc.StackPointer().LastToken()] = field
		return enc.WriteToken(jsontext.Null)
	})))
}

// isEmpty reports whether the tag omitempty leaves a channel out.
func isEmpty(c Channel) bool {
	encoded, err := c.MarshalJSON()
	return err == nil && slices.Contains([]string{`null`, `""`, `[]`, `{}`}, string(encoded))
}
