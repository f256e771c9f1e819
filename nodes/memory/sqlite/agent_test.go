package sqlite_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tmc/langchaingo/embeddings"

	"github.com/superstep-go/superstep/checkpoint"
	threads "github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/nodes/memory/sqlite"
)

func openWithThreads(t *testing.T, options ...memory.Option) (*memory.Store, checkpoint.Store) {
	checkpoints, err := threads.Open(t.Context(), filepath.Join(t.TempDir(), "app.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, checkpoints.Close()) })
	store, err := sqlite.New(t.Context(), checkpoints.DB(), options...)
	require.NoError(t, err)
	return store, checkpoints
}

func call(t *testing.T, tool chat.Tool, args string) chat.Message {
	t.Helper()
	answer, err := tool.Call(t.Context(), chat.ToolCall{Name: tool.Name, Args: jsontext.Value(args)})
	require.NoError(t, err)
	return answer
}

func TestAnAgentRemembersAcrossThreadsForOneUserOnly(t *testing.T) {
	type state struct{ chat.Conversation }
	type userKey struct{}
	store, checkpoints := openWithThreads(t)
	tools := store.ReadWriteTools(func(ctx context.Context) (memory.Namespace, error) {
		user, _ := ctx.Value(userKey{}).(string)
		return memory.Namespace{"users", user}, nil
	}, memory.TTL(time.Hour))
	run := func(user, thread, tool, args string) (string, error) {
		model := chattest.Script(chattest.Call(tool, args), chattest.Say("Done."))
		g, err := nodes.Agent[state]{Name: "concierge", Model: model, Tools: tools}.Compile(graph.WithCheckpointer(checkpoints))
		require.NoError(t, err)
		result, err := g.Thread(thread).Invoke(context.WithValue(t.Context(), userKey{}, user),
			func(s *state) { s.Messages.Append(chat.User("Hello.")) })
		if err != nil {
			return "", err
		}
		return result.State.Messages.Get()[2].Text, nil
	}

	_, err := run("ada", "monday", "save_memory", `{"text": "Prefers an aisle seat."}`)
	require.NoError(t, err)
	found, err := run("ada", "tuesday", "search_memory", `{"query": "seats"}`)
	require.NoError(t, err)
	assert.Contains(t, found, "Prefers an aisle seat.")
	found, err = run("bob", "wednesday", "search_memory", `{"query": "seats"}`)
	require.NoError(t, err)
	assert.Equal(t, "The call succeeded and returned no result.", found)
	_, err = run("", "thursday", "search_memory", `{"query": "seats"}`)
	assert.ErrorIs(t, err, memory.ErrInvalid, "with no user the step fails")

	hits, err := store.Search(t.Context(), memory.Namespace{"users"}, memory.Query{})
	require.NoError(t, err)
	require.Len(t, hits, 1)
	assert.Equal(t, memory.Source{Graph: "concierge", Thread: "monday", Node: "tools", By: memory.ByModel}, hits[0].Source)
	assert.Equal(t, time.Hour, hits[0].Expires.Sub(hits[0].Updated))
}

func TestTools(t *testing.T) {
	store, _ := openWithThreads(t, memory.WithClock(func() time.Time { return time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC) }))
	readOnly := store.ReadTools(memory.In("ada"))
	require.Len(t, readOnly, 1)
	tools := store.ReadWriteTools(memory.In("ada"))
	search, save, forget := readOnly[0], tools[1], tools[2]

	saved := call(t, save, `{"text": "Vegan."}`)
	assert.Equal(t, saved, call(t, save, `{"text": "Vegan."}`), "a repeat has the same key")
	call(t, save, `{"text": "Window.", "key": "seat"}`)
	call(t, save, `{"text": "Aisle.", "key": "seat"}`)
	assert.JSONEq(t, `[{"key": "seat", "value": {"text": "Aisle."}, "saved": "2030-01-02", "by": "model"}]`,
		call(t, search, `{"query": "aisle or window"}`).Text)

	assert.True(t, call(t, search, `{"namespace": ["bob"]}`).Failed)
	assert.True(t, call(t, save, `{"text": " "}`).Failed)
	assert.True(t, call(t, save, `{"text": "x", "key": "a\nb"}`).Failed)
	assert.False(t, call(t, forget, `{"key": "seat"}`).Failed)
	assert.True(t, call(t, forget, `{"key": "seat"}`).Failed)
	assert.NotContains(t, call(t, search, `{}`).Text, "Aisle")
}

func TestABadEmbeddingStoresNothing(t *testing.T) {
	for cause, vectors := range map[string][][]float32{
		"unreachable": nil, "2 vectors": {{1}, {1}}, "all zeros": {{0, 0}}, "not finite": {{float32(math.NaN())}},
	} {
		embedder, err := embeddings.NewEmbedder(embeddings.EmbedderClientFunc(func(context.Context, []string) ([][]float32, error) {
			if vectors == nil {
				return nil, errors.New("unreachable")
			}
			return vectors, nil
		}))
		require.NoError(t, err)
		store, _ := openWithThreads(t, memory.WithEmbedder("langchaingo", embedder))
		assert.ErrorContains(t, store.Put(t.Context(), memory.Namespace{"ada"}, "seat", Note{"Aisle."}), cause)
		_, err = store.Get(t.Context(), memory.Namespace{"ada"}, "seat")
		assert.ErrorIs(t, err, memory.ErrNotFound)
	}
}

func TestALongItemFitsAnEmbeddersLimitAndIsFoundByAllItsWords(t *testing.T) {
	embedder, err := embeddings.NewEmbedder(embeddings.EmbedderClientFunc(func(_ context.Context, texts []string) ([][]float32, error) {
		if len(texts[0]) > 8192 || !utf8.ValidString(texts[0]) {
			return nil, errors.New("the maximum context length is 8192 tokens")
		}
		return [][]float32{{1}}, nil
	}))
	require.NoError(t, err)
	store, _ := openWithThreads(t, memory.WithEmbedder("small", embedder))
	ns := memory.Namespace{"pages"}
	require.NoError(t, store.Put(t.Context(), ns, "long", map[string]string{"text": strings.Repeat("€", 5000) + " teapot"}))
	hits, err := store.Search(t.Context(), ns, memory.Query{Text: "teapot", Match: memory.Words})
	require.NoError(t, err)
	assert.Len(t, hits, 1)
}
