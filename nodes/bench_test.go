package nodes_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// BenchmarkTurn times a turn with two tool calls on a new conversation, with no store.
func BenchmarkTurn(b *testing.B) {
	type order struct {
		Number int `json:"number"`
	}
	lookUp := chat.NewTool("look_up", "Describes an order.", func(context.Context, order) (string, error) { return "On its way.", nil })
	model := chat.NewModel("instant", func(_ context.Context, req chat.Request) (chat.Message, error) {
		if len(req.Messages) > 1 {
			return chat.Assistant("Both are on their way."), nil
		}
		return chat.Assistant("",
			chat.ToolCall{ID: "a", Name: "look_up", Args: []byte(`{"number":1}`)},
			chat.ToolCall{ID: "b", Name: "look_up", Args: []byte(`{"number":2}`)}), nil
	})
	g, err := nodes.Agent[chat.Conversation]{Name: "agent", Model: model, Tools: []chat.Tool{lookUp}}.Compile()
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		result, err := g.Invoke(b.Context(), func(s *chat.Conversation) { s.Messages.Append(chat.User("Where are my orders?")) })
		if err != nil || result.State.Messages.Len() != 5 {
			b.Fatal(result, err)
		}
	}
}
