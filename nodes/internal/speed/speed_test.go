// Package speed_test times agents. It stands apart from package nodes, whose users
// would otherwise download SQLite for its sake.
package speed_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

type (
	state = chat.Conversation
	agent = nodes.Agent[state]
	word  struct {
		Word string `json:"word"`
	}
)

var shout = chat.NewTool("shout", "", func(_ context.Context, w word) (string, error) { return strings.ToUpper(w.Word), nil })

func saying(text string) func(*state) {
	return func(s *state) { s.Messages.Append(chat.User(text)) }
}

// BenchmarkTurnWith8ToolCalls measures what the library adds to one turn on a new
// thread: a reply with 8 calls, their results and a last reply. The model and the
// tools answer at once.
func BenchmarkTurnWith8ToolCalls(b *testing.B) {
	var calls chattest.Step
	for i := range 8 {
		calls = calls.Call("shout", fmt.Sprintf(`{"word":"w%d"}`, i))
	}
	model := chat.NewModel("instant", func(_ context.Context, req chat.Request) (chat.Message, error) {
		if len(req.Messages) == 1 {
			return calls.Reply, nil
		}
		return chat.Assistant(req.Messages[9].Text), nil
	})
	stores := []struct {
		name string
		open func(*testing.B) checkpoint.Store
	}{
		{"none", nil},
		{"memory", func(*testing.B) checkpoint.Store { return checkpoint.NewMemory() }},
		{"sqlite", func(b *testing.B) checkpoint.Store {
			store, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "bench.db"))
			require.NoError(b, err)
			b.Cleanup(func() { require.NoError(b, store.Close()) })
			return store
		}},
	}
	for _, store := range stores {
		for _, tool := range []chat.Tool{shout, shout.AsPure()} {
			b.Run(fmt.Sprintf("store=%s/pure=%t", store.name, tool.Pure), func(b *testing.B) {
				g, err := agent{Name: "agent", Model: model, Tools: []chat.Tool{tool}}.Compile()
				require.NoError(b, err)
				if store.open != nil {
					g, err = g.With(graph.WithCheckpointer(store.open(b)))
					require.NoError(b, err)
				}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					invoke := g.Invoke
					if store.open != nil {
						invoke = g.Thread(strconv.Itoa(i)).Invoke
					}
					result, err := invoke(b.Context(), saying("hi"))
					require.NoError(b, err)
					require.Equal(b, "W7", result.State.Messages.Last().Text)
				}
			})
		}
	}
}

// BenchmarkTurnOfALongChat measures one more turn on a thread of so many messages,
// of 300 bytes each.
func BenchmarkTurnOfALongChat(b *testing.B) {
	text := strings.Repeat("word ", 60)
	model := chat.NewModel("instant", func(context.Context, chat.Request) (chat.Message, error) { return chat.Assistant(text), nil })
	for name, hooks := range map[string][]nodes.BeforeModel[state]{
		"none": nil, "Trim": {nodes.Trim[state](8000)}, "Summarize": {nodes.Summarize[state](model, 8000)},
	} {
		for _, messages := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("hook=%s/messages=%d", name, messages), func(b *testing.B) {
				g, err := agent{Name: "agent", Model: model, BeforeModel: hooks}.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
				require.NoError(b, err)
				thread := g.Thread("t")
				_, err = thread.Invoke(b.Context(), func(s *state) {
					s.Messages.Append(slices.Repeat([]chat.Message{chat.User(text), chat.Assistant(text)}, messages/2)...)
				})
				require.NoError(b, err)
				for b.Loop() {
					_, err := thread.Invoke(b.Context(), saying(text))
					require.NoError(b, err)
				}
			})
		}
	}
}
