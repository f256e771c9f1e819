package langfuse_test

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	"github.com/superstep-go/superstep/nodes/tracing"
	"github.com/superstep-go/superstep/nodes/tracing/langfuse"
)

func connect(t *testing.T, url string, config langfuse.Config) *langfuse.Client {
	t.Setenv("LANGFUSE_PUBLIC_KEY", "pk")
	t.Setenv("LANGFUSE_SECRET_KEY", " sk\r")
	t.Setenv("LANGFUSE_BASE_URL", "")
	t.Setenv("LANGFUSE_HOST", url+"/")
	t.Setenv("LANGFUSE_TRACING_ENVIRONMENT", "")
	lf, err := langfuse.FromEnv(config)
	require.NoError(t, err)
	return lf
}

// converse runs an agent that calls one tool, on a thread.
func converse(ctx context.Context, t *testing.T, lf *langfuse.Client, thread string) {
	call := chattest.Call("look_up", `{"email": "ada@example.com"}`)
	call.Reply.Usage = chat.Usage{Input: 100, Cached: 60, Output: 30, Reasoning: 20, Cost: 0.00001}
	lookUp := chat.Tool{Name: "look_up", Run: func(context.Context, jsontext.Value) (chat.Result, error) {
		return chat.Result{Text: "gold member"}, nil
	}}
	g, err := nodes.Agent[State]{Name: "desk", System: "Be brief.", Model: chattest.Script(call, chattest.Say("Gold.")), Tools: []chat.Tool{lookUp}}.
		Compile(lf.Trace(), graph.WithCheckpointer(checkpoint.NewMemory()))
	require.NoError(t, err)
	_, err = g.Thread(thread).Invoke(ctx, func(s *State) { s.Messages.Append(chat.User("My tier?")) })
	require.NoError(t, err)
}

func TestAThreadIsASession(t *testing.T) {
	server := newServer(t)
	lf := connect(t, server.URL, langfuse.Config{Environment: "staging"})
	ctx, cancel := context.WithCancel(tracing.WithUser(t.Context(), "ada\xff"))
	converse(ctx, t, lf, "t1")
	cancel()
	require.NoError(t, lf.Close(ctx), "it flushes after Ctrl-C too")

	require.Len(t, server.spans, 7)
	for _, got := range server.spans {
		assert.Subset(t, got, span{
			"trace": server.spans[0]["trace"], "langfuse.session.id": "t1", "langfuse.user.id": "ada\uFFFD", "langfuse.environment": "staging",
		})
	}
	model := server.span("chat scripted")
	assert.Subset(t, model, span{"langfuse.observation.type": "generation", "langfuse.observation.model.name": "scripted"})
	assert.JSONEq(t, `{"input": 40, "input_cached_tokens": 60, "output": 10, "output_reasoning_tokens": 20}`, model["langfuse.observation.usage_details"])
	assert.JSONEq(t, `{"total": 0.00001}`, model["langfuse.observation.cost_details"])
	assert.JSONEq(t, `[{"role": "system", "parts": [{"type": "text", "content": "Be brief."}]},
		{"role": "user", "parts": [{"type": "text", "content": "My tier?"}]}]`, model["langfuse.observation.input"])
	assert.Subset(t, server.span("execute_tool look_up"), span{
		"langfuse.observation.type": "tool", "langfuse.observation.input": `{"email":"[EMAIL]"}`, "langfuse.observation.output": "gold member",
	})
	assert.Equal(t, "2", server.span("tools")["langfuse.observation.metadata.step"])
	assert.NotContains(t, fmt.Sprint(server.spans), "example.com")
}

func TestContentCanBeOmitted(t *testing.T) {
	server := newServer(t)
	lf := connect(t, server.URL, langfuse.Config{OmitContent: true})
	require.NoError(t, lf.Experiment("e", langfuse.Dataset{Name: "d"}, nil).Run(t.Context(), langfuse.Item{ID: "1", Input: "My tier?"},
		func(ctx context.Context) (any, error) {
			converse(ctx, t, lf, "t1")
			return "gold", lf.Score(ctx, langfuse.Score{Name: "right", Value: true, Comment: "gold"})
		}))
	require.NoError(t, lf.Close(t.Context()))
	assert.Len(t, server.spans, 8)
	assert.Len(t, server.scores, 1)
	assert.NotRegexp(t, `(?i)gold|tier|brief|email`, fmt.Sprint(server.spans, server.scores))
}

func TestScoresAndFeedback(t *testing.T) {
	server := newServer(t)
	server.busy = 1
	lf, ctx := connect(t, server.URL, langfuse.Config{}), t.Context()
	trace, thread := langfuse.Target{Trace: "abc"}, langfuse.Target{Thread: "t1"}
	require.NoError(t, lf.Feedback(ctx, trace, true, ""))
	require.NoError(t, lf.Feedback(ctx, trace, false, "write to ada@example.com"))
	require.NoError(t, lf.Score(ctx, langfuse.Score{Target: thread, Name: "cost", Value: 0}))
	require.NoError(t, lf.Score(ctx, langfuse.Score{Target: trace, Name: "grade", Value: "B"}))

	assert.ErrorContains(t, lf.Score(ctx, langfuse.Score{Target: trace, Name: "x"}), "a number, a bool or a string")
	assert.ErrorContains(t, lf.Score(ctx, langfuse.Score{Target: trace, Name: "x", Value: math.NaN()}), "NaN")
	assert.ErrorContains(t, lf.Score(ctx, langfuse.Score{Name: "x", Value: 1}), "names no trace or thread")
	assert.ErrorContains(t, lf.Feedback(ctx, langfuse.Target{}, true, ""), "must name a trace or a thread")
	require.NoError(t, lf.Close(ctx))

	assert.Equal(t, []object{{"name": "user-feedback", "traceId": "abc", "value": 0.0, "dataType": "BOOLEAN", "comment": "write to [EMAIL]"}},
		server.scored("user-feedback"))
	assert.Equal(t, []object{{"name": "cost", "sessionId": "t1", "value": 0.0, "dataType": "NUMERIC"}}, server.scored("cost"))
	assert.Equal(t, []object{{"name": "grade", "traceId": "abc", "value": "B", "dataType": "CATEGORICAL"}}, server.scored("grade"))
}

func TestADatasetRoundTripsAndServesAnExperiment(t *testing.T) {
	server := newServer(t)
	lf, ctx := connect(t, server.URL, langfuse.Config{}), t.Context()
	items := []langfuse.Item{{ID: "1", Input: object{"q": "tier"}, Expected: "gold"}, {ID: "2"}, {ID: "3"}}
	for _, name := range []string{"held out & more", "held out & more", "learning"} {
		_, err := lf.PutDataset(ctx, name, items)
		require.NoError(t, err)
	}
	assert.Len(t, server.items, 6)
	_, err := lf.PutDataset(ctx, "twice", append(items, items[0]))
	assert.ErrorContains(t, err, `item 4 has the id "1"`)

	server.items["learning:3"]["status"] = "ARCHIVED"
	server.items["made-in-the-ui"] = object{"id": "made-in-the-ui", "datasetName": "learning", "datasetId": "id of learning", "input": nil}
	dataset, err := lf.Dataset(ctx, "learning")
	require.NoError(t, err)
	require.Equal(t, []langfuse.Item{
		{ID: "1", Input: jsontext.Value(`{"q":"tier"}`), Expected: jsontext.Value(`"gold"`)}, {ID: "2"}, {ID: "made-in-the-ui"},
	}, dataset.Items)

	experiment := lf.Experiment("v2", dataset, map[string]string{"model": "small"})
	require.NoError(t, experiment.Run(ctx, dataset.Items[0], func(ctx context.Context) (any, error) {
		converse(ctx, t, lf, "t1")
		return "gold", lf.Score(ctx, langfuse.Score{Name: "right", Value: true})
	}))
	require.NoError(t, lf.Flush(ctx))
	root := server.span("experiment-item-run")
	assert.Subset(t, root, span{
		"langfuse.observation.input": `{"q":"tier"}`, "langfuse.observation.output": "gold", "langfuse.experiment.item.expected_output": `"gold"`,
	})
	require.NotEmpty(t, root["langfuse.experiment.id"])
	require.Len(t, server.spans, 8)
	for _, got := range server.spans {
		assert.Subset(t, got, span{
			"trace": root["trace"], "langfuse.experiment.id": root["langfuse.experiment.id"], "langfuse.experiment.name": "v2",
			"langfuse.experiment.dataset.id": "id of learning", "langfuse.experiment.metadata.model": "small",
			"langfuse.experiment.item.id": "learning:1", "langfuse.experiment.item.root_observation_id": root["id"],
		})
	}
	assert.Equal(t, []object{{"name": "right", "traceId": root["trace"], "observationId": root["id"], "value": 1.0, "dataType": "BOOLEAN"}},
		server.scored("right"))

	failure := errors.New("no answer")
	assert.Equal(t, failure, experiment.Run(ctx, dataset.Items[2], func(context.Context) (any, error) { return nil, failure }))
	require.NoError(t, lf.Close(ctx))
	assert.Equal(t, "made-in-the-ui", server.spans[8]["langfuse.experiment.item.id"])
	assert.NotEqual(t, root["trace"], server.spans[8]["trace"])
}

func TestAWrongKeyIsReportedByFlushAndNotByTheRun(t *testing.T) {
	lf := connect(t, newServer(t).URL, langfuse.Config{SecretKey: "sk-wrong"})
	converse(t.Context(), t, lf, "t1")
	require.NoError(t, lf.Feedback(t.Context(), langfuse.Target{Thread: "t1"}, true, ""))
	err := lf.Flush(t.Context())
	require.ErrorContains(t, err, "7 spans and 1 scores were not sent")
	assert.ErrorContains(t, err, "401")
	assert.NotContains(t, err.Error(), "sk-wrong")
	assert.NoError(t, lf.Close(t.Context()))
}

func TestRunsGoOnWhileLangfuseHangs(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	lf := connect(t, server.URL, langfuse.Config{OmitContent: true})

	ctx, tool := lf.Observe(t.Context()), chat.NewTool("noop", "", func(context.Context, struct{}) (string, error) { return "", nil })
	for range 17_000 { // more than the queue holds
		_, err := tool.Call(ctx, chat.ToolCall{Name: "noop"})
		require.NoError(t, err)
	}
	converse(ctx, t, lf, "t1")
	require.NoError(t, lf.Feedback(ctx, langfuse.Target{Thread: "t1"}, true, ""))

	ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	err := lf.Close(ctx)
	assert.ErrorContains(t, err, "the queue is full")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestWithoutKeysNothingIsSent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }))
	defer server.Close()
	lf, err := langfuse.New(langfuse.Config{BaseURL: server.URL})
	require.NoError(t, err)
	assert.False(t, lf.Enabled())
	dataset, err := lf.PutDataset(t.Context(), "d", []langfuse.Item{{ID: "1"}})
	require.NoError(t, err)
	require.NoError(t, lf.Experiment("e", dataset, nil).Run(t.Context(), dataset.Items[0], func(ctx context.Context) (any, error) {
		converse(ctx, t, lf, "t1")
		return nil, lf.Feedback(ctx, langfuse.Target{Trace: tracing.TraceID(ctx)}, true, "")
	}))
	assert.NoError(t, lf.Close(t.Context()))
}

func TestABadConfigIsRefused(t *testing.T) {
	_, err := langfuse.New(langfuse.Config{PublicKey: "pk"})
	assert.ErrorContains(t, err, "set both")
	_, err = langfuse.New(langfuse.Config{PublicKey: "pk", SecretKey: "sk", BaseURL: "localhost:3000"})
	assert.ErrorContains(t, err, "not of the form https://host")
}
