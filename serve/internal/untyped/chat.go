package untyped

import (
	"bytes"
	"context"
	"maps"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// ChatChannels returns the names of the channels, in a graph and its subgraphs,
// that hold a list of [chat.Message].
func ChatChannels(t *checkpoint.Topology) map[string]bool {
	names := map[string]bool{}
	for _, c := range t.Channels {
		if IsChat(c) {
			names[c.Name] = true
		}
	}
	for _, node := range t.Nodes {
		for _, sub := range node.Subgraphs {
			maps.Copy(names, ChatChannels(sub))
		}
	}
	return names
}

// IsChat reports whether a channel holds a list of [chat.Message], of this version
// or of one that had fewer fields.
func IsChat(c checkpoint.Channel) bool {
	if bytes.Equal(c.Value, chatSchema()) {
		return true
	}
	if !bytes.Contains(c.Value, []byte(`"call_id"`)) {
		return false
	}
	var list struct {
		Items struct {
			Properties map[string]jsontext.Value `json:"properties"`
		} `json:"items"`
	}
	if json.Unmarshal(c.Value, &list) != nil {
		return false
	}
	for _, name := range []string{"role", "text", "parts", "pinned", "tool_calls", "opaque", "call_id"} {
		if list.Items.Properties[name] == nil {
			return false
		}
	}
	return true
}

// Messages returns the messages in a channel, and none for a nil one. It fails if the
// channel holds something else.
func Messages(c Channel) (messages []chat.Message, _ error) {
	switch c := c.(type) {
	case nil:
		return nil, nil
	case *chat.Messages:
		return c.Get(), nil
	}
	encoded, err := c.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(encoded, &messages)
	}
	return messages, err
}

var chatSchema = sync.OnceValue(func() []byte {
	b := graph.New[chat.Conversation]("chat")
	b.AddNode("node", func(context.Context, *chat.Conversation) error { return nil })
	b.AddEdge(graph.Start, "node")
	g, err := b.Compile()
	if err != nil {
		panic(err)
	}
	return g.Topology().Channels[0].Value
})
