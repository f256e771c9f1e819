package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// refused is the status of a tool call that told the model no.
const refused graph.Status = "refused"

type observer struct{ *Tracer }

func (o observer) StartModel(ctx context.Context, model string, req chat.Request) (context.Context, func(chat.Message, error)) {
	op := o.start(ctx, "chat "+model,
		[]attribute.KeyValue{semconv.GenAIOperationNameChat, text(semconv.GenAIRequestModelKey, model)},
		trace.WithSpanKind(trace.SpanKindClient))
	o.record(op, semconv.GenAIInputMessagesKey, func() any { return transcript(req.Messages) })
	if req.System != "" {
		o.record(op, semconv.GenAISystemInstructionsKey, func() any { return []part{{Type: "text", Content: req.System}} })
	}
	return op.ctx, func(reply chat.Message, err error) {
		err = outcome(reply, err)
		if reply.Model != "" {
			op.SetAttributes(text(semconv.GenAIResponseModelKey, reply.Model))
		}
		output := messageOf(reply)
		output.Role, output.FinishReason = chat.RoleAssistant, finishReason(reply, err)
		op.SetAttributes(semconv.GenAIResponseFinishReasons(output.FinishReason))
		o.record(op, semconv.GenAIOutputMessagesKey, func() any { return []message{output} })
		o.count(op, reply.Usage)
		op.end(o.modelTime, graph.Done, err)
	}
}

func (o observer) count(op *operation, usage chat.Usage) {
	if usage == (chat.Usage{}) {
		return
	}
	op.SetAttributes(
		semconv.GenAIUsageInputTokens(usage.Input), semconv.GenAIUsageCacheReadInputTokens(usage.Cached),
		semconv.GenAIUsageOutputTokens(usage.Output), semconv.GenAIUsageReasoningOutputTokens(usage.Reasoning))
	labels := metric.WithAttributes(op.labels...)
	o.tokens.Record(op.ctx, int64(usage.Input), labels, metric.WithAttributes(semconv.GenAITokenTypeInput))
	o.tokens.Record(op.ctx, int64(usage.Output), labels, metric.WithAttributes(semconv.GenAITokenTypeOutput))
	if usage.Cost > 0 {
		op.SetAttributes(costKey.Float64(usage.Cost))
		o.cost.Add(op.ctx, usage.Cost, labels)
	}
}

func (o observer) StartTool(ctx context.Context, call chat.ToolCall) (context.Context, func(chat.Message, error)) {
	op := o.start(ctx, "execute_tool "+call.Name,
		[]attribute.KeyValue{semconv.GenAIOperationNameExecuteTool, text(semconv.GenAIToolNameKey, call.Name)},
		trace.WithAttributes(text(semconv.GenAIToolCallIDKey, call.ID)))
	o.record(op, semconv.GenAIToolCallArgumentsKey, func() any { return call.Args })
	return op.ctx, func(answer chat.Message, err error) {
		if err = outcome(answer, err); err == nil {
			o.record(op, semconv.GenAIToolCallResultKey, func() any { return answer.Text })
		}
		status := graph.Done
		if answer.Failed {
			status = refused
		}
		op.end(o.toolTime, status, err)
	}
}

// outcome recognises a call that panicked, which ends with no message and no error.
func outcome(m chat.Message, err error) error {
	if err == nil && m.Role == "" {
		return errPanic
	}
	return err
}

// record builds content only if it will be kept.
func (o observer) record(op *operation, key attribute.Key, value func() any) {
	if o.content && op.IsRecording() {
		op.SetAttributes(key.String(o.clean.Value(value())))
	}
}
