package mcp_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/mcp"
)

func serve(t *testing.T, authenticate mcp.Authenticator, tools ...chat.Tool) string {
	server, err := mcp.NewServer("test", tools...)
	require.NoError(t, err)
	return listen(t, mcp.Handler(server, authenticate))
}

func TestServedToolsBehaveAsLocalOnes(t *testing.T) {
	parts := []chat.Part{{MediaType: "image/png", Data: []byte("png")}, {MediaType: "application/pdf", Data: []byte("pdf")}}
	pay := tool("pay", func(context.Context) (string, error) { t.Error("it ran unapproved"); return "", nil })
	pay.NeedsApproval = func(jsontext.Value) bool { return true }
	tools := connect(t, mcp.Server{URL: serve(t, mcp.Anyone, add, pay,
		tool("scan", func(context.Context) (chat.Result, error) { return chat.Result{Text: "two pages", Parts: parts}, nil }),
		tool("refuse", func(context.Context) (string, error) { return "", chat.Refuse("over the limit") }),
		tool("fail", func(context.Context) (string, error) { return "", errors.New("an internal detail") }),
		tool("panic", func(context.Context) (string, error) { panic("an internal detail") }),
	)})

	assert.JSONEq(t, string(add.Schema), string(tools["add"].Schema))
	assert.Equal(t, add.Description, tools["add"].Description)
	assert.Contains(t, tools.call(t, "add", `{"a": "two"}`).Text, "invalid arguments")
	assert.Equal(t, parts, tools.call(t, "scan", `{}`).Parts)
	assert.Equal(t, chat.ToolCall{Name: "refuse"}.Fail("over the limit"), tools.call(t, "refuse", `{}`))
	assert.Contains(t, tools.call(t, "pay", `{}`).Text, "needs a person's approval")
	for _, name := range []string{"fail", "panic"} {
		_, err := tools.try(t.Context(), name, `{}`)
		require.ErrorContains(t, err, "the tool failed")
		assert.NotContains(t, err.Error(), "internal detail")
	}
	assert.Equal(t, "5", tools.call(t, "add", `{"a": 2, "b": 3}`).Text)
}

func TestToolsThatCannotBeServedAreRefused(t *testing.T) {
	_, err := mcp.NewServer("test", add, add)
	assert.ErrorContains(t, err, `two tools are named "add"`)
	_, err = mcp.NewServer("test", chat.Tool{Name: "list", Run: add.Run, Schema: jsontext.Value(`{"type": "array"}`)})
	assert.ErrorContains(t, err, `the schema of tool "list"`)
}

func TestOnlyAdmittedCallersGetIn(t *testing.T) {
	server, err := mcp.NewServer("test", add)
	require.NoError(t, err)
	status := func(authenticate mcp.Authenticator, header, value string) int {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil)
		r.Header.Set(header, value)
		mcp.Handler(server, authenticate).ServeHTTP(w, r)
		return w.Code
	}
	for _, value := range []string{"", "Bearer ", "Bearer wrong", "Basic " + token} {
		assert.Equal(t, http.StatusUnauthorized, status(mcp.BearerToken(token), "Authorization", value))
		assert.Equal(t, http.StatusUnauthorized, status(mcp.BearerToken(""), "Authorization", value))
	}
	assert.Equal(t, http.StatusForbidden, status(mcp.Anyone, "Sec-Fetch-Site", "cross-site"))
	assert.Panics(t, func() { mcp.Handler(server, nil) })
}

func TestAToolSeesWhoCalls(t *testing.T) {
	type userKey struct{}
	url := serve(t,
		func(r *http.Request) (context.Context, error) {
			return context.WithValue(r.Context(), userKey{}, r.Header.Get("User")), nil
		},
		tool("whoami", func(ctx context.Context) (any, error) { return ctx.Value(userKey{}), nil }))
	for _, user := range []string{"ada", "bob"} {
		assert.Equal(t, user, connect(t, mcp.Server{URL: url, Headers: map[string]string{"User": user}}).call(t, "whoami", `{}`).Text)
	}
}

func TestARetriedCallKeepsItsKeyAndTheThreadHoldsNoCredential(t *testing.T) {
	keys := make(chan string, 2)
	url := serve(t, mcp.BearerToken(token), tool("send", func(ctx context.Context) (string, error) {
		if keys <- mcp.IdempotencyKey(ctx); len(keys) == 1 {
			return "", errors.New("the mail server is down")
		}
		return "sent with " + token, nil
	}))
	tools := connect(t, mcp.Server{URL: url, Headers: map[string]string{"Authorization": "Bearer " + token}})

	type state struct{ chat.Conversation }
	model := chattest.Script(chattest.Call("send", `{}`), chattest.Say("Sent."))
	g, err := nodes.Agent[state]{Name: "mailer", Model: model, Tools: []chat.Tool{tools["send"]}}.Compile(
		graph.WithCheckpointer(checkpoint.NewMemory()), graph.WithNodeDefaults(graph.Retry{Attempts: 2, Delay: time.Millisecond}))
	require.NoError(t, err)
	_, err = g.Thread("t").Invoke(t.Context(), func(s *state) { s.Messages.Append(chat.User("Send it.")) })
	require.NoError(t, err)

	first, second := <-keys, <-keys
	assert.Equal(t, first, second)
	stored, err := g.Thread("t").State(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "sent with [REDACTED]", stored.State.Messages.Get()[2].Text)
}
