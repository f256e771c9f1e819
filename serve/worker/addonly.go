package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// addedChannels returns the names of the channels that add messages to a list, or replace them by id.
func addedChannels(t *checkpoint.Topology) (names []string) {
	for _, c := range t.Channels {
		if c.Kind != checkpoint.OpSet && untyped.IsChat(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

// withoutKnownMessages returns input without the messages whose ids the thread has at a
// checkpoint. It reads the thread only if a message has an id.
func (g hostedGraph) withoutKnownMessages(ctx context.Context, thread string, at int64, input jsontext.Value) (jsontext.Value, error) {
	var channels map[string]jsontext.Value
	var stored map[string]untyped.Channel
	if err := json.Unmarshal(input, &channels); err != nil {
		return nil, err
	}
	for _, name := range g.added {
		messages := listOf(channels[name])
		if !slices.ContainsFunc(messages, func(m jsontext.Value) bool { return idOf(m) != "" }) {
			continue
		}
		if stored == nil {
			snapshot, err := g.State(ctx, thread, at)
			if errors.Is(err, graph.ErrEmptyThread) {
				return input, nil
			} else if err != nil {
				return nil, err
			}
			if stored, err = snapshot.State.Channels(); err != nil {
				return nil, err
			}
		}
		old, err := untyped.Messages(stored[name])
		if err != nil {
			return nil, err
		}
		known := make(map[string]bool, len(old))
		for _, m := range old {
			known[m.ID] = true
		}
		delete(known, "")
		kept, err := json.Marshal(slices.DeleteFunc(messages, func(m jsontext.Value) bool { return known[idOf(m)] }))
		if channels[name] = kept; err != nil {
			return nil, err
		}
	}
	return json.Marshal(channels, json.Deterministic(true))
}

// listOf returns the items of a JSON list, or the value alone if it is no list.
func listOf(value jsontext.Value) (items []jsontext.Value) {
	if json.Unmarshal(value, &items) != nil {
		return []jsontext.Value{value}
	}
	return items
}

// idOf returns "" for a value that is not an object with an id.
func idOf(message jsontext.Value) string {
	var m struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(message, &m)
	return m.ID
}
