package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/tracing"
)

type recorder struct {
	*tracing.Tracer
	spans   *tracetest.SpanRecorder
	metrics *sdkmetric.ManualReader
}

func record(config tracing.Config) recorder {
	r := recorder{spans: tracetest.NewSpanRecorder(), metrics: sdkmetric.NewManualReader()}
	config.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r.spans))
	config.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.metrics))
	r.Tracer = tracing.New(config)
	return r
}

func attr(span sdktrace.ReadOnlySpan, key attribute.Key) string {
	set := attribute.NewSet(span.Attributes()...)
	value, _ := set.Value(key)
	return value.String()
}

// tree lists the spans under parent, with their statuses.
func (r recorder) tree(parent trace.SpanID) (lines []string) {
	for _, span := range r.spans.Started() {
		if span.Parent().SpanID() == parent {
			lines = append(lines, strings.TrimSpace(span.Name()+": "+attr(span, "superstep.status")+" "+attr(span, "error.type")))
			for _, line := range r.tree(span.SpanContext().SpanID()) {
				lines = append(lines, "  "+line)
			}
		}
	}
	return lines
}

func (r recorder) all() []string { return r.tree(trace.SpanID{}) }

func (r recorder) first(name string) sdktrace.ReadOnlySpan {
	spans := r.spans.Ended()
	return spans[slices.IndexFunc(spans, func(s sdktrace.ReadOnlySpan) bool { return strings.HasPrefix(s.Name(), name) })]
}

func script(steps ...chattest.Step) chat.Model {
	return chat.NewModel("m", chattest.Script(steps...).Generate)
}

func act(fn func(context.Context) (string, error)) chat.Tool {
	return chat.NewTool("act", "", func(ctx context.Context, _ struct{}) (string, error) { return fn(ctx) })
}

func agent(t *testing.T, model chat.Model, tool chat.Tool, options ...graph.Option) *graph.Graph[State] {
	g, err := nodes.Agent[State]{
		Name: "agent", System: "Be brief.", Model: model, Tools: []chat.Tool{tool},
		ModelOptions: []graph.NodeOption{graph.Retry{Attempts: 2, Delay: time.Microsecond}},
	}.Compile(options...)
	require.NoError(t, err)
	return g
}

func ask(s *State) { s.Messages.Append(chat.User("Is it sunny in Rome?")) }

func stored() graph.Option { return graph.WithCheckpointer(checkpoint.NewMemory()) }

func TestARunIsATreeOfSpansWithMetrics(t *testing.T) {
	r := record(tracing.Config{})
	answer := chattest.Say("Yes.")
	answer.Reply.Model, answer.Reply.Usage = "m-2030", chat.Usage{Input: 100, Cached: 60, Output: 7, Cost: 0.25}
	model := script(chattest.Fail(&chat.StatusError{Status: 429}), chattest.Call("weather", `{"city": "Rome"}`), answer)
	_, err := agent(t, model, weather, stored(), r.Trace()).Thread("t1").Invoke(tracing.WithUser(t.Context(), "ada"), ask)
	require.NoError(t, err)

	assert.Equal(t, []string{
		"invoke_workflow agent: done",
		"  model: failed 429",
		"    chat m: failed 429",
		"  model: done",
		"    chat m: done",
		"  tools: done",
		"    execute_tool weather: done",
		"  model: done",
		"    chat m: done",
	}, r.all())
	spans := r.spans.Started()
	for _, span := range spans {
		assert.Equal(t, "t1", attr(span, "gen_ai.conversation.id"))
		assert.Equal(t, "ada", attr(span, "user.id"))
		assert.NotContains(t, fmt.Sprint(span.Attributes()), "Rome", "content is off by default")
	}
	assert.Equal(t, codes.Error, spans[1].Status().Code)
	assert.Equal(t, "2", attr(spans[3], "superstep.attempt"))
	for key, want := range map[attribute.Key]string{
		"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "gen_ai.response.model": "m-2030", "gen_ai.usage.cost": "0.25",
		"gen_ai.usage.input_tokens": "100", "gen_ai.usage.output_tokens": "7", "gen_ai.usage.cache_read.input_tokens": "60",
	} {
		assert.Equal(t, want, attr(spans[8], key), key)
	}

	var data metricdata.ResourceMetrics
	require.NoError(t, r.metrics.Collect(t.Context(), &data))
	totals := map[string]float64{}
	for _, m := range data.ScopeMetrics[0].Metrics {
		switch points := m.Data.(type) {
		case metricdata.Histogram[float64]:
			for _, p := range points.DataPoints {
				totals[m.Name] += float64(p.Count)
				assert.False(t, p.Attributes.HasValue("gen_ai.conversation.id") || p.Attributes.HasValue("user.id"))
			}
		case metricdata.Histogram[int64]:
			for _, p := range points.DataPoints {
				kind, _ := p.Attributes.Value("gen_ai.token.type")
				totals[m.Name+" "+kind.AsString()] += float64(p.Sum)
			}
		case metricdata.Sum[float64]:
			totals[m.Name] = points.DataPoints[0].Value
		}
	}
	assert.Equal(t, map[string]float64{
		"superstep.run.duration": 1, "superstep.node.duration": 4, "superstep.tool.duration": 1, "gen_ai.client.operation.duration": 3,
		"gen_ai.client.token.usage input": 100, "gen_ai.client.token.usage output": 7, "superstep.model.cost": 0.25,
	}, totals)
}

func TestHowAToolCallEnds(t *testing.T) {
	for name, c := range map[string]struct {
		tool           func(context.Context) (string, error)
		run, node, own string
	}{
		"a pause":   {func(ctx context.Context) (string, error) { return graph.Interrupt[string](ctx, "sure?") }, "interrupted", "interrupted", "interrupted"},
		"a refusal": {func(context.Context) (string, error) { return "", chat.Refuse("no") }, "done", "done", "refused"},
		"a timeout": {func(context.Context) (string, error) { return "", context.DeadlineExceeded }, "failed timeout", "failed timeout", "failed timeout"},
		"a panic":   {func(context.Context) (string, error) { panic("oops") }, "failed panic", "failed panic", "failed panic"},
	} {
		r := record(tracing.Config{})
		_, err := agent(t, script(chattest.Call("act", `{}`), chattest.Say("OK.")), act(c.tool), stored()).Thread("t").Invoke(t.Context(), ask, r.Trace())
		assert.Subset(t, r.all(), []string{"invoke_workflow agent: " + c.run, "  tools: " + c.node, "    execute_tool act: " + c.own}, name)
		assert.Equal(t, err != nil, r.first("execute_tool").Status().Code == codes.Error, name)
		assert.Len(t, r.spans.Ended(), len(r.spans.Started()), name)
	}
}

func outer(t *testing.T, r recorder, node graph.Node[State]) *graph.Thread[State] {
	b := graph.New[State]("outer")
	b.AddNode("work", node)
	b.AddEdge(graph.Start, "work")
	b.AddEdge("work", graph.End)
	g, err := b.Compile(stored(), r.Trace())
	require.NoError(t, err)
	return g.Thread("outer")
}

func TestANodeThatPanicsEndsItsSpan(t *testing.T) {
	r := record(tracing.Config{})
	_, err := outer(t, r, func(context.Context, *State) error { panic("oops") }).Invoke(t.Context(), nil)
	assert.ErrorContains(t, err, "oops")
	assert.Equal(t, []string{"invoke_workflow outer: failed panic", "  work: failed panic"}, r.all())
}

func TestASubgraphNestsOnceHoweverOftenTheTracerIsInstalled(t *testing.T) {
	r := record(tracing.Config{})
	child := agent(t, script(chattest.Say("Yes.")), weather, r.Trace())
	_, err := outer(t, r, func(ctx context.Context, _ *State) error {
		_, err := child.Call(ctx, "child", ask)
		return err
	}).Invoke(r.Observe(t.Context()), nil, r.Trace())
	require.NoError(t, err)
	assert.Equal(t, []string{
		"invoke_workflow outer: done",
		"  work: done",
		"    invoke_workflow agent: done",
		"      model: done",
		"        chat m: done",
	}, r.all())
}

func TestAnotherThreadGetsALinkedTraceOfItsOwn(t *testing.T) {
	r := record(tracing.Config{})
	inner := agent(t, script(chattest.Say("Yes.")), weather, stored(), r.Trace()).Thread("inner")
	var id string
	_, err := outer(t, r, func(ctx context.Context, _ *State) error {
		id = tracing.TraceID(ctx)
		_, err := inner.Invoke(ctx, ask)
		return err
	}).Invoke(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"invoke_workflow outer: done", "  work: done", "invoke_workflow agent: done", "  model: done", "    chat m: done"}, r.all())
	assert.Equal(t, "inner", attr(r.first("chat"), "gen_ai.conversation.id"))
	assert.Equal(t, id, r.first("invoke_workflow agent").Links()[0].SpanContext.TraceID().String())
	assert.Empty(t, tracing.TraceID(t.Context()))
}

func TestContentIsRedactedAndStaysJSON(t *testing.T) {
	r := record(tracing.Config{Content: true, Redact: nodes.Redact})
	call := chattest.Call("act", `{"password": "correct horse", "card": 4111111111111111, "share": 0.4111111111111111}`)
	call.Reply.ToolCalls[0].ID = "c1"
	tool := chat.Tool{Name: "act", Run: func(context.Context, jsontext.Value) (chat.Result, error) {
		return chat.Result{}, errors.New("no mailbox ada@example.com \xff")
	}}
	_, err := agent(t, script(call), tool, r.Trace()).Invoke(t.Context(), func(s *State) {
		s.Messages.Append(chat.User("I am ada@example.com", chat.Part{MediaType: "image/png", Data: []byte("passport")}))
	})
	require.Error(t, err)

	const args = `{"password": "[KEY]", "card": "[CARD]", "share": 0.4111111111111111}`
	model := r.first("chat")
	assert.JSONEq(t, `[{"type": "text", "content": "Be brief."}]`, attr(model, "gen_ai.system_instructions"))
	assert.JSONEq(t, `[{"role": "user", "parts": [{"type": "text", "content": "I am [EMAIL]"}, {"type": "attachment", "mime_type": "image/png"}]}]`,
		attr(model, "gen_ai.input.messages"))
	assert.JSONEq(t, `[{"role": "assistant", "finish_reason": "tool_call", "parts": [{"type": "tool_call", "id": "c1", "name": "act", "arguments": `+args+`}]}]`,
		attr(model, "gen_ai.output.messages"))
	assert.JSONEq(t, args, attr(r.first("execute_tool"), "gen_ai.tool.call.arguments"))
	assert.Contains(t, r.first("invoke_workflow").Status().Description, "no mailbox [EMAIL] \uFFFD")
}

func TestContentIsBounded(t *testing.T) {
	r := record(tracing.Config{Content: true, Redact: nodes.Redact})
	messages := slices.Repeat([]chat.Message{chat.User(strings.Repeat("old ", 250))}, 1000)
	messages = append(messages, chat.User("newest "+strings.Repeat("a.long.name@example.com ", 10_000)))
	_, err := chat.Generate(r.Observe(t.Context()), script(chattest.Say("OK.")), chat.Request{Messages: messages})
	require.NoError(t, err)

	input := attr(r.first("chat"), "gen_ai.input.messages")
	assert.Less(t, len(input), 100<<10)
	for _, want := range []string{"earlier messages are not in this trace", "newest [EMAIL]", "[clipped]"} {
		assert.Contains(t, input, want)
	}
	assert.NotContains(t, input, "long", "no address is cut so that it escapes redaction")
}

func BenchmarkModelCall(b *testing.B) {
	model := chat.NewModel("m", func(context.Context, chat.Request) (chat.Message, error) { return chat.Assistant("Yes."), nil })
	req := chat.Request{Messages: slices.Repeat([]chat.Message{chat.User(strings.Repeat("Is it sunny in Rome? ", 48))}, 10)}
	for name, config := range map[string]tracing.Config{"spans": {}, "content": {Content: true}, "redacted": {Content: true, Redact: nodes.Redact}} {
		b.Run(name, func(b *testing.B) {
			config.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSyncer(tracetest.NewNoopExporter()))
			ctx := tracing.New(config).Observe(b.Context())
			for b.Loop() {
				_, err := chat.Generate(ctx, model, req)
				require.NoError(b, err)
			}
		})
	}
}
