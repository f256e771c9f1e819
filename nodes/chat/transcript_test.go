package chat_test

import (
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

func TestMendPairsEveryCallWithOneResult(t *testing.T) {
	mended := chat.Mend([]chat.Message{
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
	kept, dropped := chat.Trim(messages, chat.EstimateTokens(messages...)-1)
	assert.Equal(t, []string{"sys", "q2", "a2", "q3"}, texts(kept))
	assert.Equal(t, []string{"q1", "a1"}, texts(dropped), "an answer goes with its question")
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

		kept, dropped := chat.Trim(messages, limit)

		essential, _ := chat.Trim(messages, 0)
		assert.LessOrEqual(t, chat.EstimateTokens(kept...), max(limit, chat.EstimateTokens(essential...)))
		assert.ElementsMatch(t, messages, slices.Concat(kept, dropped))
		assert.Equal(t, kept, chat.Mend(kept))
		assert.False(t, slices.ContainsFunc(dropped, func(m chat.Message) bool { return m.Pinned }))
	})
}

func TestAnEmptySummaryIsAnError(t *testing.T) {
	_, err := chat.Summarize(t.Context(), chattest.Script(chattest.Say(" ")), hello.Messages)
	require.ErrorContains(t, err, "wrote nothing")
}
