package untyped

import (
	"bytes"
	"context"
	"maps"
	"sync"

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

// IsChat reports whether a channel holds a list of [chat.Message].
func IsChat(c checkpoint.Channel) bool { return bytes.Equal(c.Value, chatSchema()) }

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
