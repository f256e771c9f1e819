package nodes_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

func TestExtractAsksOnceThoughItsNodeRunsTwice(t *testing.T) {
	type city struct {
		Name string `json:"name"`
	}
	type trip struct {
		To     graph.Value[string]
		Tokens graph.Value[int]
	}
	reply := chattest.Say(`{"name":"Oslo"}`)
	reply.Reply.Usage.Output = 7
	model := chattest.Script(reply)

	b := graph.New[trip]("trip")
	b.AddNode("read", func(ctx context.Context, s *trip) error {
		to, usage, err := nodes.Extract[city](ctx, "city", model, chat.Request{Messages: []chat.Message{chat.User("To Oslo.")}})
		if err != nil {
			return err
		}
		s.To.Set(to.Name)
		s.Tokens.Set(usage.Output)
		_, err = graph.Interrupt[bool](ctx, "Go?")
		return err
	})
	b.AddEdge(graph.Start, "read")
	g, err := b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
	require.NoError(t, err)

	_, err = g.Thread("1").Invoke(t.Context(), nil)
	require.NoError(t, err)
	result, err := g.Thread("1").Resume(t.Context(), true)
	require.NoError(t, err)
	assert.Equal(t, "Oslo", result.State.To.Get())
	assert.Equal(t, 7, result.State.Tokens.Get())
	assert.Len(t, model.Requests(), 1)
}
