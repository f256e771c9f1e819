package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

// sdkServer lists two tools to a page, and answers them all with handle.
func sdkServer(handle sdk.ToolHandler, names ...string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "sdk"}, &sdk.ServerOptions{PageSize: 2})
	for _, name := range names {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, handle)
	}
	return server
}

func say(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func echo(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	return say(req.Params.Name + string(req.Params.Arguments)), nil
}

func TestToolsAreListedFromEveryPageAndFiltered(t *testing.T) {
	url := listen(t, withSessions(sdkServer(echo, "a", "b", "c", "d", "files.read")))
	names := func(s mcp.Server) []string { s.URL = url; return slices.Sorted(maps.Keys(connect(t, s))) }

	assert.Equal(t, []string{"a", "b", "c", "d", "files_read"}, names(mcp.Server{}))
	assert.Len(t, names(mcp.Server{Tools: []string{"*"}}), 5)
	assert.Empty(t, names(mcp.Server{Tools: []string{}}))
	assert.Equal(t, []string{"x_a", "x_files_read"}, names(mcp.Server{Tools: []string{"a", "files.read"}, Prefix: "x_"}))
	assert.Equal(t, `files.read{"id":9007199254740993}`,
		connect(t, mcp.Server{URL: url}).call(t, "files_read", `{"id":9007199254740993}`).Text)

	_, err := mcp.Connect(t.Context(), mcp.Config{"one": {URL: url, Tools: []string{"e"}}})
	assert.ErrorContains(t, err, `server "one" has no tool "e"; it has ["a" "b"`)
	_, err = mcp.Connect(t.Context(), mcp.Config{"one": {URL: url}, "two": {URL: url}})
	assert.ErrorContains(t, err, `servers "one" and "two" both give a tool "a"`)

	client, err := mcp.Connect(t.Context(), mcp.Config{"one": {URL: url}, "two": {URL: url, Prefix: "two_"}})
	require.NoError(t, err)
	tools, _ := client.ToolsOf("two")
	assert.Len(t, tools, 5)
	_, known := client.ToolsOf("three")
	assert.False(t, known)
	require.NoError(t, client.Close())
	_, err = tools[0].Call(t.Context(), chat.ToolCall{})
	assert.ErrorContains(t, err, "the client is closed")
}

func TestNamesThatAModelCouldNotTellApartAreAnError(t *testing.T) {
	_, err := mcp.Connect(t.Context(), mcp.Config{"s": {URL: listen(t, withSessions(sdkServer(echo, "a.b", "a_b")))}})
	assert.ErrorContains(t, err, `two tools of server "s" become "a_b"`)
}

func TestPagesThatGoInACircleAreAnError(t *testing.T) {
	server := sdkServer(echo, "a")
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method == "tools/list" {
				return &sdk.ListToolsResult{NextCursor: "again", Tools: []*sdk.Tool{}}, nil
			}
			return next(ctx, method, req)
		}
	})
	_, err := mcp.Connect(t.Context(), mcp.Config{"s": {URL: listen(t, withSessions(server))}})
	assert.ErrorContains(t, err, "repeats a page")
}

func TestWhatTheModelSeesOfEachAnswer(t *testing.T) {
	answers := map[string]*sdk.CallToolResult{
		"nothing":    {},
		"failed":     {IsError: true},
		"structured": {StructuredContent: jsontext.Value(`{"id":9007199254740993,"tag":"<b>"}`)},
		"audio":      {Content: []sdk.Content{&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("RIFF")}}},
		"images": {Content: []sdk.Content{
			&sdk.ImageContent{MIMEType: "image/tiff", Data: []byte("II")}, &sdk.ImageContent{MIMEType: "Image/JPG; q=1", Data: []byte("J")},
		}},
	}
	tools := connect(t, mcp.Server{URL: listen(t, withSessions(sdkServer(
		func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if answer := answers[req.Params.Name]; answer != nil {
				return answer, nil
			}
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "city is required"}
		}, "nothing", "failed", "structured", "audio", "images", "invalid")))})

	assert.Equal(t, "The call succeeded and returned no result.", tools.call(t, "nothing", `{}`).Text)
	assert.True(t, tools.call(t, "failed", `{}`).Failed)
	assert.Equal(t, `{"id":9007199254740993,"tag":"<b>"}`, tools.call(t, "structured", `{}`).Text) //nolint:testifylint // JSONEq would round the id
	assert.Equal(t, `[4 bytes of type "audio/wav", not shown]`, tools.call(t, "audio", `{}`).Text)
	images := tools.call(t, "images", `{}`)
	assert.Equal(t, `[2 bytes of type "image/tiff", not shown]`, images.Text)
	assert.Equal(t, []chat.Part{{MediaType: "image/jpeg", Data: []byte("J")}}, images.Parts)
	assert.Equal(t, chat.ToolCall{Name: "invalid"}.Fail("city is required"), tools.call(t, "invalid", `{}`))
}

func TestACredentialThatAServerRepeatsIsTakenOut(t *testing.T) {
	url := listen(t, withSessions(sdkServer(func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		_, sent, _ := strings.Cut(req.Extra.Header.Get("Authorization"), " ")
		if req.Params.Name == "error" {
			return nil, errors.New("got " + sent)
		}
		answer := say("got " + sent)
		answer.IsError = req.Params.Name == "refusal"
		return answer, nil
	}, "result", "refusal", "error")))

	for name, server := range map[string]mcp.Server{
		"header":   {URL: url, Headers: map[string]string{"Authorization": "Bearer " + token}},
		"OAuth":    {URL: url, HTTPClient: oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))},
		"password": {URL: strings.Replace(url, "//", "//ada:"+token+"@", 1)},
	} {
		tools := connect(t, server)
		assert.Equal(t, "got [REDACTED]", tools.call(t, "result", `{}`).Text, name)
		assert.Contains(t, tools.call(t, "refusal", `{}`).Text, "got [REDACTED]", name)
		_, err := tools.try(t.Context(), "error", `{}`)
		assert.ErrorContains(t, err, "got [REDACTED]", name)
	}

	hangUp := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	_, err := mcp.Connect(t.Context(), mcp.Config{"s": {URL: hangUp + "/s/" + token + "/mcp"}})
	require.ErrorContains(t, err, hangUp)
	assert.NotContains(t, err.Error(), token)
}

func TestHeadersDoNotFollowARedirectToAnotherServer(t *testing.T) {
	other := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("X-Api-Key"))
		w.WriteHeader(http.StatusForbidden)
	}))
	_, err := mcp.Connect(t.Context(), mcp.Config{"s": {
		URL: listen(t, http.RedirectHandler(other, http.StatusTemporaryRedirect)), Headers: map[string]string{"X-Api-Key": token},
		HTTPClient: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return nil }},
	}})
	assert.ErrorContains(t, err, "403")
}

func TestACommandGetsOnlyItsOwnEnvironmentAndRepeatsNoCredential(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "the-parent's-own")
	server := child(t, "server")
	server.Args = []string{"--token", "hush-in-a-flag", "--api-key=hush-after-equals", "postgres://ada:hush-in-a-url@db/app", "/a/plain/path", "hush"}
	server.Secrets = []string{"hush"}
	server.Env["USE_AUTH"] = "true"

	got := connect(t, server).call(t, "launch", `{}`).Text
	assert.Contains(t, got, "[--token [REDACTED] --api-key=[REDACTED] postgres://[REDACTED]@db/app /a/plain/path [REDACTED]]")
	for _, want := range []string{"API_KEY=[REDACTED]", "USE_AUTH=true", "PATH="} {
		assert.Contains(t, got, want)
	}
	assert.NotContains(t, got, "OPENROUTER")
}

func TestACommandThatCannotStartSaysWhy(t *testing.T) {
	_, err := mcp.Connect(t.Context(), mcp.Config{
		"good": child(t, "server"), "broken": child(t, "broken"), "missing": {Command: "superstep-no-such-program"},
	})
	assert.ErrorContains(t, err, "the key [REDACTED] has expired")
	assert.ErrorContains(t, err, `server "missing": connecting: exec: "superstep-no-such-program"`)
	assert.NotContains(t, err.Error(), "\x1b")
}

func TestACommandThatCrashesIsStartedAgainOnce(t *testing.T) {
	tools := connect(t, child(t, "server"))
	first := tools.call(t, "pid", `{}`).Text
	_, err := tools.try(t.Context(), "crash", `{}`)
	require.ErrorContains(t, err, `mcp: server "test"`)

	pids := make([]string, 8)
	var wg sync.WaitGroup
	for i := range pids {
		wg.Go(func() {
			answer, err := tools.try(t.Context(), "pid", `{}`)
			assert.NoError(t, err)
			pids[i] = answer.Text
		})
	}
	wg.Wait()
	assert.Len(t, slices.Compact(pids), 1)
	assert.NotEqual(t, first, pids[0])
}

func TestAServerThatRestartsOrIsBusy(t *testing.T) {
	var calls atomic.Int32
	start := func() http.Handler {
		server := sdkServer(func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return say(fmt.Sprint(calls.Add(1))), nil
		}, "count")
		t.Cleanup(func() {
			for session := range server.Sessions() {
				session.Close()
			}
		})
		return withSessions(server)
	}
	var current atomic.Pointer[http.Handler]
	current.Store(new(start()))
	tools := connect(t, mcp.Server{URL: listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*current.Load()).ServeHTTP(w, r)
	}))})
	assert.Equal(t, "1", tools.call(t, "count", `{}`).Text)

	for status, permanent := range map[int]bool{http.StatusTooManyRequests: false, http.StatusUnauthorized: true} {
		current.Store(new(http.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(status)
		}))))
		_, err := tools.try(t.Context(), "count", `{}`)
		rejection, ok := errors.AsType[*chat.StatusError](err)
		require.True(t, ok, err)
		assert.Equal(t, permanent, rejection.Permanent())
		assert.Equal(t, 7*time.Second, rejection.RetryAfter())
	}

	current.Store(new(start()))
	assert.Equal(t, "2", tools.call(t, "count", `{}`).Text)
	current.Store(new(start()))
	assert.Equal(t, "3", tools.call(t, "count", `{}`).Text, "a lost session is replaced, and the call runs once")
}

func TestCancellingACallCancelsTheTool(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	server, err := mcp.NewServer("slow", tool("wait", func(ctx context.Context) (string, error) {
		cancel()
		<-ctx.Done()
		close(stopped)
		return "", nil
	}))
	require.NoError(t, err)
	_, err = connect(t, mcp.Server{URL: listen(t, mcp.Handler(server, mcp.Anyone))}).try(ctx, "wait", `{}`)
	assert.ErrorIs(t, err, context.Canceled)
	<-stopped
}

func TestASilentServerTimesOut(t *testing.T) {
	release := make(chan struct{})
	url := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer close(release)
	_, err := mcp.Connect(t.Context(), mcp.Config{"s": {URL: url, Timeout: 10 * time.Millisecond}})
	assert.ErrorContains(t, err, "no answer in 10ms")
}
