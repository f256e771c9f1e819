package chat_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/chat"
)

type order struct {
	ID    int64  `json:"id" jsonschema:"the order's number"`
	Speed string `json:"speed,omitzero" enum:"slow, fast"`
	Lines []struct {
		Kind string `json:"kind" enum:"book"`
	} `json:"lines,omitempty"`
}

func call(t *testing.T, tool chat.Tool, args string) chat.Message {
	t.Helper()
	result, err := tool.Call(t.Context(), chat.ToolCall{ID: "c", Name: tool.Name, Args: chat.ParseArgs(args)})
	require.NoError(t, err)
	require.Equal(t, "c", result.CallID)
	return result
}

func returning[R any](result R, err error) chat.Tool {
	return chat.NewTool("t", "", func(context.Context, struct{}) (R, error) { return result, err })
}

var echo = chat.NewTool("echo", "", func(_ context.Context, o order) (order, error) { return o, nil })

func TestTheSchemaComesFromTheArgumentStruct(t *testing.T) {
	assert.JSONEq(t, `{"type":"object","required":["id"],"additionalProperties":false,"properties":{
		"id":{"type":"integer","description":"the order's number"},
		"speed":{"type":"string","enum":["slow","fast"]},
		"lines":{"type":["null","array"],"items":{"type":"object","required":["kind"],"additionalProperties":false,
			"properties":{"kind":{"type":"string","enum":["book"]}}}}}}`, string(echo.Schema))
	assert.JSONEq(t, `{"type":"object","properties":{},"additionalProperties":false}`, string(returning(0, nil).Schema))
	assert.PanicsWithValue(t, `chat: the arguments of tool "t": string is not a struct`, func() {
		chat.NewTool("t", "", func(context.Context, string) (string, error) { return "", nil })
	})
}

func TestArgumentsKeepAll64Bits(t *testing.T) {
	assert.Equal(t, `{"id":9007199254740993}`, call(t, echo, `{"id": 9007199254740993}`).Text)
}

func TestBadArgumentsGoBackToTheModel(t *testing.T) {
	for args, want := range map[string]string{
		``:                       "id",
		`{"id":"7"}`:             "integer",
		`{"id":1,"speed":"now"}`: "slow fast",
		`{"id":1,"extra":1}`:     "extra",
		`{"id":1,"id":2}`:        "one JSON object",
		`{"id":`:                 "one JSON object",
		`[1]`:                    "one JSON object",
	} {
		result := call(t, echo, args)
		assert.True(t, result.Failed, args)
		assert.Contains(t, result.Text, want, args)
	}
}

func TestNoResultAndFailureReadDifferently(t *testing.T) {
	for _, tool := range []chat.Tool{returning(" ", nil), returning([]int(nil), nil), returning((*order)(nil), nil), returning(struct{}{}, nil)} {
		result := call(t, tool, "{}")
		assert.Equal(t, "The call succeeded and returned no result.", result.Text)
		assert.False(t, result.Failed)
	}
	assert.Equal(t, "0", call(t, returning(0, nil), "{}").Text)

	refused := call(t, returning("", fmt.Errorf("internal detail: %w", chat.Refuse("over $%d", 1000))), "{}")
	assert.Equal(t, "Error: over $1000", refused.Text)
	assert.True(t, refused.Failed)
}

func TestOtherErrorsNeverReachTheModel(t *testing.T) {
	down := errors.New("postgres://user:password@db is down")
	result, err := returning("", down).Call(t.Context(), chat.ToolCall{})
	require.ErrorIs(t, err, down)
	assert.Zero(t, result)
}

func TestAResultCanAlwaysBeStored(t *testing.T) {
	assert.Equal(t, "caf\uFFFD", call(t, returning("caf\xe9", nil), "{}").Text)
}
