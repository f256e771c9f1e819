package langfuse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

const (
	inputKey  = attribute.Key("langfuse.observation.input")
	outputKey = attribute.Key("langfuse.observation.output")
)

// processor labels the spans of experiments, and counts the spans that the SDK's
// queue would drop without a word.
type processor struct {
	sdktrace.SpanProcessor
	out *exporter
}

func (p *processor) OnStart(ctx context.Context, span sdktrace.ReadWriteSpan) {
	if t, ok := ctx.Value(trialKey{}).(trial); ok && t.trace == span.SpanContext().TraceID() {
		span.SetAttributes(t.labels...)
	}
}

func (p *processor) OnEnd(span sdktrace.ReadOnlySpan) {
	const flushes = 64 // which take places in the queue too
	if p.out.queued.Add(1) > maxQueue-flushes {
		p.out.queued.Add(-1)
		p.out.losses.add(1, 0, errQueueFull)
		return
	}
	p.SpanProcessor.OnEnd(span)
}

// exporter gives spans Langfuse's attributes, off the goroutine of the run.
type exporter struct {
	sdktrace.SpanExporter
	labels []attribute.KeyValue
	losses *losses
	queued atomic.Int64
}

func (e *exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	defer e.queued.Add(-int64(len(spans)))
	var request []sdktrace.ReadOnlySpan
	size := 0
	for _, span := range spans {
		o := observation{span, append(translate(span.Attributes()), e.labels...)}
		if size += o.size(); size > maxRequest && request != nil {
			e.send(ctx, request)
			request, size = nil, o.size()
		}
		request = append(request, o)
	}
	e.send(ctx, request)
	return nil
}

func (e *exporter) send(ctx context.Context, spans []sdktrace.ReadOnlySpan) {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.losses.add(len(spans), 0, err)
	}
}

type observation struct {
	sdktrace.ReadOnlySpan
	attributes []attribute.KeyValue
}

func (o observation) Attributes() []attribute.KeyValue { return o.attributes }

// size is about how many bytes o takes in a request.
func (o observation) size() int {
	size := len(o.Status().Description)
	for _, a := range o.attributes {
		size += len(a.Key) + len(a.Value.AsString())
	}
	return size
}

var renamed = map[attribute.Key]attribute.Key{
	semconv.GenAIConversationIDKey:    "langfuse.session.id",
	semconv.UserIDKey:                 "langfuse.user.id",
	semconv.GenAIOutputMessagesKey:    outputKey,
	semconv.GenAIToolCallArgumentsKey: inputKey,
	semconv.GenAIToolCallResultKey:    outputKey,
}

var observationTypes = map[string]string{"invoke_workflow": "chain", "chat": "generation", "execute_tool": "tool"}

func translate(attributes []attribute.KeyValue) []attribute.KeyValue {
	set := attribute.NewSet(slices.Clone(attributes)...)
	get := func(key attribute.Key) attribute.Value { v, _ := set.Value(key); return v }

	var out []attribute.KeyValue
	add := func(name, value string) {
		if value != "" {
			out = append(out, attribute.String("langfuse.observation."+name, value))
		}
	}
	for _, a := range attributes {
		if name, own := strings.CutPrefix(string(a.Key), "superstep."); own {
			add("metadata."+name, a.Value.String())
		} else if a.Key != semconv.GenAIInputMessagesKey && a.Key != semconv.GenAISystemInstructionsKey {
			out = append(out, attribute.KeyValue{Key: cmp.Or(renamed[a.Key], a.Key), Value: a.Value})
		}
	}
	add("type", observationTypes[get(semconv.GenAIOperationNameKey).AsString()])
	add("model.name", cmp.Or(get(semconv.GenAIResponseModelKey).AsString(), get(semconv.GenAIRequestModelKey).AsString()))
	add("input", prompt(get(semconv.GenAISystemInstructionsKey).AsString(), get(semconv.GenAIInputMessagesKey).AsString()))
	if get("superstep.status").AsString() == "refused" {
		add("level", "WARNING")
	}
	if set.HasValue(semconv.GenAIUsageInputTokensKey) {
		// Langfuse adds up the kinds of token, so they must not overlap.
		cached, reasoning := get(semconv.GenAIUsageCacheReadInputTokensKey).AsInt64(), get(semconv.GenAIUsageReasoningOutputTokensKey).AsInt64()
		add("usage_details", fmt.Sprintf(`{"input":%d,"input_cached_tokens":%d,"output":%d,"output_reasoning_tokens":%d}`,
			get(semconv.GenAIUsageInputTokensKey).AsInt64()-cached, cached, get(semconv.GenAIUsageOutputTokensKey).AsInt64()-reasoning, reasoning))
	}
	if cost, ok := set.Value("gen_ai.usage.cost"); ok {
		add("cost_details", fmt.Sprintf(`{"total":%g}`, cost.AsFloat64()))
	}
	return out
}

// prompt puts the system instructions, a JSON array of parts, ahead of the JSON
// array of messages.
func prompt(system, messages string) string {
	var list []jsontext.Value
	if system == "" || json.Unmarshal([]byte(messages), &list) != nil {
		return messages
	}
	joined, err := json.Marshal(slices.Insert(list, 0, jsontext.Value(`{"role":"system","parts":`+system+`}`)))
	if err != nil {
		return messages
	}
	return string(joined)
}
