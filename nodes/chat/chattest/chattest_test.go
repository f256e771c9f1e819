package chattest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/chat/openai"
)

func ask(id, text string) chat.Request {
	return chat.Request{
		Messages: []chat.Message{{ID: id, Role: chat.RoleUser, Text: text}},
		Tools:    []chat.Tool{{Name: "f", Schema: jsontext.Value(`{"type": "object"}`)}},
	}
}

func TestAScriptFailsPastItsEnd(t *testing.T) {
	_, err := chattest.Script().Generate(t.Context(), ask("", "hi"))
	require.ErrorContains(t, err, "the script has 0 steps, and this request needs step 1")
}

func TestTurnsGivesEveryConversationTheSameScript(t *testing.T) {
	model := chattest.Turns(chattest.Call("f", `{}`), chattest.Say("done"))
	for range 2 {
		req := ask("", "hi")
		first, err := chat.Generate(t.Context(), model, req)
		require.NoError(t, err)
		again, err := chat.Generate(t.Context(), model, req)
		require.NoError(t, err)
		assert.Equal(t, first, again)

		req.Messages = append(req.Messages, first)
		second, err := chat.Generate(t.Context(), model, req)
		require.NoError(t, err)
		assert.Equal(t, "done", second.Text)
	}
}

func TestReplayAnswersRecordedRequestsInAnyOrder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "testdata", "chat.json")
	t.Run("record", func(t *testing.T) {
		model := chattest.Record(t, path, chattest.Script(chattest.Say("one"), chattest.Call("f", `{"x":1}`)))
		for _, text := range []string{"first", "second"} {
			_, err := model.Generate(t.Context(), ask("old id", text))
			require.NoError(t, err)
		}
	})
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(string(saved), "\n", "\r\n")), 0o600)) // as Windows saves it
	model := chattest.Replay(t, path)

	second, err := chat.Generate(t.Context(), model, ask("new id", "second"))
	require.NoError(t, err)
	assert.Equal(t, `{"x":1}`, string(second.ToolCalls[0].Args))
	first, err := model.Generate(t.Context(), ask("new id", "first"))
	require.NoError(t, err)
	assert.Equal(t, "one", first.Text)

	for _, text := range []string{"first", "changed"} {
		_, err = model.Generate(t.Context(), ask("new id", text))
		require.ErrorContains(t, err, "no reply left")
	}
}

func client(t *testing.T, model chat.Model) chat.Model {
	t.Helper()
	client, err := openai.New(openai.Config{Model: "m", BaseURL: chattest.NewServer(t, model).URL})
	require.NoError(t, err)
	return client
}

func TestTheServerIsTransparent(t *testing.T) {
	call := chat.ToolCall{ID: "a", Name: "f", Args: jsontext.Value(`{"city":"Tromsø"}`)}
	want := chat.Message{
		Role: chat.RoleAssistant, Text: "One moment.", Reasoning: "hm", ToolCalls: []chat.ToolCall{call}, Model: "m",
		Usage: chat.Usage{Input: 4, Output: 3, Cached: 2, Reasoning: 1, Cost: 0.5},
	}
	req := chat.Request{
		System: "Be brief.",
		Schema: jsontext.Value(`{"type":"object"}`),
		Tools:  []chat.Tool{{Name: "f", Description: "Does f.", Schema: jsontext.Value(`{"type":"object","properties":{"z":{},"a":{}}}`)}},
		Messages: []chat.Message{
			chat.User("Look", chat.Part{MediaType: "image/png", Data: []byte{0, 1}}), chat.Assistant("", call), call.Fail("no"),
		},
	}
	script := chattest.Script(chattest.Step{Reply: want})

	reply, err := client(t, script).Generate(t.Context(), req)

	require.NoError(t, err)
	assert.Equal(t, want, reply)
	assert.Equal(t, []chat.Request{req}, script.Requests())
}

func TestTheServerPassesOnFailures(t *testing.T) {
	limited := &chat.StatusError{Status: 429, Message: "slow down", Wait: 2 * time.Second}
	_, err := client(t, chattest.Script(chattest.Fail(limited))).Generate(t.Context(), ask("", "hi"))
	var status *chat.StatusError
	require.ErrorAs(t, err, &status)
	assert.Equal(t, limited, status)

	_, err = client(t, chattest.Script()).Generate(t.Context(), ask("", "hi"))
	require.ErrorAs(t, err, &status)
	assert.True(t, status.Permanent(), "a script that has run out is not asked again")

	for _, want := range []error{chat.ErrCutOff, chat.ErrTruncated, chat.ErrFiltered} {
		_, err := client(t, chattest.Script(chattest.Fail(want))).Generate(t.Context(), ask("", "hi"))
		require.ErrorIs(t, err, want)
	}
}

func TestTheServerRejectsAnInvalidTranscript(t *testing.T) {
	call := chat.ToolCall{ID: "a", Name: "f"}
	for want, messages := range map[string][]chat.Message{
		"not followed by their results": {chat.Assistant("", call), chat.User("hi"), call.Fail("late")},
		"awaits no result":              {call.Fail("stray")},
	} {
		_, err := client(t, chattest.Script()).Generate(t.Context(), chat.Request{Messages: messages})
		require.ErrorContains(t, err, want)
	}
}
