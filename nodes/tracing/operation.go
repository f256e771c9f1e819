package tracing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Attributes for which OpenTelemetry has no name.
const (
	graphKey   = attribute.Key("superstep.graph")
	nodeKey    = attribute.Key("superstep.node")
	stepKey    = attribute.Key("superstep.step")
	attemptKey = attribute.Key("superstep.attempt")
	statusKey  = attribute.Key("superstep.status")
	costKey    = attribute.Key("gen_ai.usage.cost")
)

// An operation is a span, and a duration to record when it ends.
type operation struct {
	trace.Span
	tracer *Tracer
	ctx    context.Context
	start  time.Time
	// labels go on both, and so must have few values.
	labels []attribute.KeyValue
}

func (t *Tracer) start(ctx context.Context, name string, labels []attribute.KeyValue, options ...trace.SpanStartOption) *operation {
	options = append(options, trace.WithAttributes(labels...))
	if thread := t.position(ctx).thread; thread != "" {
		options = append(options, trace.WithAttributes(text(semconv.GenAIConversationIDKey, thread)))
	}
	if user, _ := ctx.Value(userKey{}).(string); user != "" {
		options = append(options, trace.WithAttributes(text(semconv.UserIDKey, user)))
	}
	op := &operation{tracer: t, start: time.Now(), labels: slices.Clip(labels)}
	op.ctx, op.Span = t.tracer.Start(ctx, valid(name), options...)
	return op
}

// end takes the status that the operation has if err is nil. A pause is no failure.
func (op *operation) end(duration metric.Float64Histogram, status graph.Status, err error) {
	labels := op.labels
	switch {
	case errors.Is(err, graph.ErrInterrupted):
		status = graph.Interrupted
	case err != nil:
		status = graph.Failed
		labels = append(labels, semconv.ErrorTypeKey.String(errorType(err)))
		op.SetStatus(codes.Error, op.tracer.clean.Text(err.Error()))
	}
	labels = append(labels, statusKey.String(string(status)))
	op.SetAttributes(labels[len(op.labels):]...)
	op.End()
	duration.Record(op.ctx, time.Since(op.start).Seconds(), metric.WithAttributes(labels...))
}

// errPanic is the outcome of a function that did not return.
var errPanic = errors.New("it panicked")

func errorType(err error) string {
	if rejection, ok := errors.AsType[*chat.StatusError](err); ok {
		return strconv.Itoa(rejection.Status)
	}
	_, panicked := errors.AsType[*graph.PanicError](err)
	switch {
	case panicked, errors.Is(err, errPanic):
		return "panic"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, graph.ErrTimeout):
		return "timeout"
	case errors.Is(err, context.Canceled):
		return "canceled"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Sprintf("%T", err)
}

// valid repairs UTF-8, since one bad string makes OTLP drop a whole batch.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func text(key attribute.Key, value string) attribute.KeyValue { return key.String(valid(value)) }
