package openai_test

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/chat/openai"
)

// These tests of chattest's server are here so that its users need not download the SDK.

func client(t *testing.T, model chat.Model) chat.Model {
	t.Helper()
	client, err := openai.New(openai.Config{Model: "m", BaseURL: chattest.NewServer(t, model).URL})
	require.NoError(t, err)
	return client
}

func TestTheTestServerIsTransparent(t *testing.T) {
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

func TestTheTestServerPassesOnFailures(t *testing.T) {
	limited := &chat.StatusError{Status: 429, Message: "slow down", Wait: 2 * time.Second}
	_, err := client(t, chattest.Script(chattest.Fail(limited))).Generate(t.Context(), hello)
	var status *chat.StatusError
	require.ErrorAs(t, err, &status)
	assert.Equal(t, limited, status)

	_, err = client(t, chattest.Script()).Generate(t.Context(), hello)
	require.ErrorAs(t, err, &status)
	assert.True(t, status.Permanent(), "a script that has run out is not asked again")

	for _, want := range []error{chat.ErrCutOff, chat.ErrTruncated, chat.ErrFiltered} {
		_, err := client(t, chattest.Script(chattest.Fail(want))).Generate(t.Context(), hello)
		require.ErrorIs(t, err, want)
	}
}

func TestTheTestServerRejectsAnInvalidTranscript(t *testing.T) {
	call := chat.ToolCall{ID: "a", Name: "f"}
	for want, messages := range map[string][]chat.Message{
		"not followed by their results": {chat.Assistant("", call), chat.User("hi"), call.Fail("late")},
		"awaits no result":              {call.Fail("stray")},
	} {
		_, err := client(t, chattest.Script()).Generate(t.Context(), chat.Request{Messages: messages})
		require.ErrorContains(t, err, want)
	}
}
