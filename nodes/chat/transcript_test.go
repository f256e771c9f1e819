package chat_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

func result(id string) chat.Message { return chat.Message{Role: chat.RoleTool, CallID: id, Text: id} }

func texts(messages []chat.Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return texts
}

// sent returns messages as a model gets them.
func sent(t require.TestingT, messages []chat.Message) []chat.Message {
	model := chattest.Script(chattest.Say(""))
	_, err := chat.Generate(context.Background(), model, chat.Request{Messages: messages})
	require.NoError(t, err)
	return model.Requests()[0].Messages
}

func TestAModelSeesEveryCallWithOneResult(t *testing.T) {
	mended := sent(t, []chat.Message{
		result("stray"),
		chat.Assistant("calls", chat.ToolCall{ID: "a"}, chat.ToolCall{ID: "b"}, chat.ToolCall{ID: "c"}),
		result("c"), chat.User("hello?"), result("a"), result("a"),
	})
	assert.Equal(t, []string{
		"calls", "a", "Error: the call was cut short, and it is not known whether it took effect", "c", "hello?",
	}, texts(mended))
}

func TestTrimKeepsTheNewestTurnsThatFit(t *testing.T) {
	messages := []chat.Message{
		chat.System("sys"), chat.User("q1"), chat.Assistant("a1"), chat.User("q2"), chat.Assistant("a2"), chat.User("q3"),
	}
	kept := chat.Trim(messages, chat.EstimateTokens(messages...)-1)
	assert.Equal(t, []string{"sys", "q2", "a2", "q3"}, texts(kept), "an answer goes with its question")
}

func TestTrimNeverSplitsACallOrDropsAPin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var messages []chat.Message
		for i, calls := range rapid.SliceOf(rapid.IntRange(-1, 3)).Draw(t, "turns") {
			m := chat.Assistant(strings.Repeat("x", rapid.IntRange(0, 99).Draw(t, "size")))
			if calls < 0 {
				m.Role = chat.RoleUser
			}
			for n := range calls {
				m.ToolCalls = append(m.ToolCalls, chat.ToolCall{ID: fmt.Sprint(i, "-", n)})
			}
			messages = append(messages, m)
			for _, call := range m.ToolCalls {
				messages = append(messages, result(call.ID))
			}
		}
		for i := range messages {
			messages[i].ID, messages[i].Pinned = fmt.Sprint(i), rapid.IntRange(0, 9).Draw(t, "pin") == 9
		}
		limit := rapid.IntRange(0, 300).Draw(t, "limit")

		kept := chat.Trim(messages, limit)

		essential := chat.Trim(messages, 0)
		assert.LessOrEqual(t, chat.EstimateTokens(kept...), max(limit, chat.EstimateTokens(essential...)))
		assert.Equal(t, kept, sent(t, kept))
		assert.Subset(t, messages, kept)
		assert.Subset(t, kept, slices.DeleteFunc(slices.Clone(messages), func(m chat.Message) bool { return !m.Pinned }))
	})
}
