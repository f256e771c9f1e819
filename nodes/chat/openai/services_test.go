package openai_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/openai"
)

// These tests hold the ways in which the services that speak the protocol differ.

func TestEachServiceIsAskedForTheTokenLimitThatItObeys(t *testing.T) {
	for base, want := range map[string]string{
		openai.OpenAI: `"max_completion_tokens":9`,
		"https://shop.openai.azure.com/openai/v1": `"max_completion_tokens":9`,
		"http://ollama.test/v1":                   `"max_tokens":9`,
	} {
		var body []byte
		intercept := option.WithMiddleware(func(r *http.Request, _ option.MiddlewareNext) (*http.Response, error) {
			body, _ = io.ReadAll(r.Body) // and it goes no further
			w := httptest.NewRecorder()
			events(finish("stop"))(w, r)
			return w.Result(), nil
		})
		model, err := openai.New(openai.Config{BaseURL: base, Model: "m", MaxTokens: 9, Options: []option.RequestOption{intercept}})
		require.NoError(t, err)
		_, err = model.Generate(t.Context(), hello)
		require.NoError(t, err)
		assert.Contains(t, string(body), want)
	}
}

func TestCallsWithNeitherIndexNorIDStayApartAndKeepTheirSignature(t *testing.T) {
	call := func(fields string) string { return delta(`{"tool_calls":[{"id":"",` + fields + `}]}`) }
	model, bodies := serve(t, openai.Config{}, events(
		call(`"function":{"name":"f","arguments":"{\"x\":1}"},"extra_content":{"signature":"s"}`),
		call(`"function":{"name":"f","arguments":"{\"x\":"}`), call(`"function":{"name":"f","arguments":"{}}"}`),
		call(`"function":{"name":"g","arguments":""}`), finish("stop")))

	reply, err := chat.Generate(t.Context(), model, hello)

	require.NoError(t, err)
	assert.Equal(t, []chat.ToolCall{
		{ID: "call_1_0", Name: "f", Args: jsontext.Value(`{"x":1}`)},
		{ID: "call_1_1", Name: "f", Args: jsontext.Value(`{"x":{}}`)},
		{ID: "call_1_2", Name: "g", Args: jsontext.Value(`{}`)},
	}, reply.ToolCalls)
	_, err = chat.Generate(t.Context(), model, chat.Request{Messages: []chat.Message{reply}})
	require.NoError(t, err)
	<-bodies
	assert.Contains(t, <-bodies, `"extra_content":{"signature":"s"}`)
}

func TestAReasonWithACauseIsNoAnswer(t *testing.T) {
	for reason, want := range map[string]error{
		"content_filter: RECITATION":                    chat.ErrFiltered,
		"function_call_filter: MALFORMED_FUNCTION_CALL": chat.ErrCutOff,
	} {
		model, _ := serve(t, openai.Config{}, events(finish(reason), "[DONE]"))
		_, err := model.Generate(t.Context(), hello)
		require.ErrorIs(t, err, want)
		assert.ErrorContains(t, err, reason)
	}
}

func TestUsageHoldsAllThatIsCharged(t *testing.T) {
	const tokens = `"prompt_tokens":10,"completion_tokens":5,`
	for usage, want := range map[string]chat.Usage{
		`"total_tokens":15`: {Input: 10, Output: 5},
		`"total_tokens":45`: {Input: 10, Output: 35, Reasoning: 30},
		`"cost":1,"is_byok":true,"cost_details":{"upstream_inference_cost":20}`:   {Input: 10, Output: 5, Cost: 21},
		`"cost":20,"is_byok":false,"cost_details":{"upstream_inference_cost":20}`: {Input: 10, Output: 5, Cost: 20},
	} {
		model, _ := serve(t, openai.Config{}, events(finish("stop"), `{"choices":[],"usage":{`+tokens+usage+`}}`))
		reply, err := model.Generate(t.Context(), hello)
		require.NoError(t, err)
		assert.Equal(t, want, reply.Usage, usage)
	}
}

func TestEachServiceSaysWhetherAndWhenToTryAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		status       int
		header, body string
		want         chat.StatusError
		permanent    bool
	}{
		"OpenAI, out of credit": {429, "", `{"error":{"message":"pay","type":"insufficient_quota","code":"credit_balance_exhausted"}}`,
			chat.StatusError{Status: 402, Message: "pay"}, true},
		"Azure, in milliseconds": {429, "Retry-After-Ms", `{"error":{"message":"slow","code":"429"}}`,
			chat.StatusError{Status: 429, Message: "slow", Wait: 3 * time.Millisecond}, false},
		"Gemini, in the body": {429, "", `[{"error":{"code":429,"message":"slow","details":[{"links":[]},{"retryDelay":"26s"}]}}` + "\n]\n",
			chat.StatusError{Status: 429, Message: "slow", Wait: 26 * time.Second}, false},
		"OpenRouter, with credit tied up": {402, "Retry-After", `{"error":{"code":402,"message":"in flight"}}`,
			chat.StatusError{Status: 402, Message: "in flight", Wait: 3 * time.Second}, false},
		"OpenRouter, for a provider": {400, "", `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"too long"}}}`,
			chat.StatusError{Status: 400, Message: "Provider returned error: too long"}, true},
	} {
		model, _ := serve(t, openai.Config{}, func(w http.ResponseWriter, _ *http.Request) {
			if tc.header != "" {
				w.Header().Set(tc.header, "3")
			}
			w.WriteHeader(tc.status)
			fmt.Fprint(w, tc.body)
		})
		_, err := model.Generate(t.Context(), hello)
		var got *chat.StatusError
		require.ErrorAs(t, err, &got, name)
		assert.Equal(t, tc.want, *got, name)
		assert.Equal(t, tc.permanent, permanent(err), name)
	}
}

func TestWhatOpenAIWouldRejectIsMadeFit(t *testing.T) {
	model, bodies := serve(t, openai.Config{}, events(finish("stop")))
	_, err := chat.Generate(t.Context(), model, chat.Request{
		Tools:    []chat.Tool{{Name: "now", Schema: jsontext.Value(`{"type":"object","additionalProperties":false}`)}},
		Messages: []chat.Message{chat.Assistant("", chat.ToolCall{ID: "a", Name: "tools.now"}, chat.ToolCall{ID: "b"})},
	})
	require.NoError(t, err)
	body := <-bodies
	for _, want := range []string{`{"additionalProperties":false,"properties":{},"type":"object"}`, `"name":"tools_now"`, `"name":"_"`} {
		assert.Contains(t, body, want)
	}
}
