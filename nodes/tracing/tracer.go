// Package tracing reports runs, nodes, model calls and tool calls to
// OpenTelemetry, as spans and metrics that follow its GenAI conventions.
//
//	tracer := tracing.New(tracing.Config{})
//	g, err := b.Compile(tracer.Trace())
//
// It links only OpenTelemetry's API: the program chooses the SDK and exporters.
// Package langfuse sets all that up for Langfuse.
package tracing

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/tracing/internal/content"
)

// A Config says where a [Tracer] reports, and how much.
type Config struct {
	// The providers are OpenTelemetry's global ones unless set.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	// Content records prompts, replies, and tools' arguments and results.
	Content bool
	// Redact, if set, is applied to each text of that content and to errors.
	// nodes.Redact is one such function.
	Redact func(string) string
}

// A Tracer makes spans and metrics. It is safe for concurrent use.
type Tracer struct {
	tracer  trace.Tracer
	content bool
	clean   content.Cleaner

	runTime, nodeTime, modelTime, toolTime metric.Float64Histogram
	tokens                                 metric.Int64Histogram
	cost                                   metric.Float64Counter
}

const scope = "github.com/superstep-go/superstep/nodes/tracing"

// New returns a tracer. An error in making its instruments goes to [otel.Handle].
func New(config Config) *Tracer {
	t := &Tracer{
		tracer:  cmp.Or(config.TracerProvider, otel.GetTracerProvider()).Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		content: config.Content,
		clean:   config.Redact,
	}
	meter := cmp.Or(config.MeterProvider, otel.GetMeterProvider()).Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	seconds := metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92)
	var errs []error
	duration := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), seconds)
		errs = append(errs, err)
		return h
	}
	t.runTime = duration("superstep.run.duration", "Duration of a run of a graph or subgraph.")
	t.nodeTime = duration("superstep.node.duration", "Duration of an attempt at a node.")
	t.toolTime = duration("superstep.tool.duration", "Duration of a tool call.")
	t.modelTime = duration(genaiconv.ClientOperationDuration{}.Name(), genaiconv.ClientOperationDuration{}.Description())
	tokens, tokensErr := genaiconv.NewClientTokenUsage(meter,
		metric.WithExplicitBucketBoundaries(1, 4, 16, 64, 256, 1<<10, 1<<12, 1<<14, 1<<16, 1<<18, 1<<20, 1<<22, 1<<24, 1<<26))
	cost, costErr := meter.Float64Counter("superstep.model.cost", metric.WithUnit("{USD}"), metric.WithDescription("Cost of model calls."))
	t.tokens, t.cost = tokens.Inst(), cost
	if err := errors.Join(append(errs, tokensErr, costErr)...); err != nil {
		otel.Handle(err)
	}
	return t
}

// Trace traces a graph, its subgraphs, and the models and tools that their nodes
// call. Give it to Compile, or to one call.
func (t *Tracer) Trace() graph.Setting {
	return both(graph.WithRunMiddleware(t.run), graph.WithMiddleware(t.node))
}

func both[F ~func(T), T any](first, second F) F {
	return func(v T) { first(v); second(v) }
}

type observedKey struct{ *Tracer }

// Observe returns a context whose model and tool calls are traced. It is for
// calls outside a graph; [Tracer.Trace] covers those inside one.
func (t *Tracer) Observe(ctx context.Context) context.Context {
	if ctx.Value(observedKey{t}) != nil {
		return ctx
	}
	return chat.WithObserver(context.WithValue(ctx, observedKey{t}, true), observer{t})
}

type userKey struct{}

// WithUser returns a context whose spans carry id as user.id.
func WithUser(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, userKey{}, id)
}

// TraceID returns the id of the trace that ctx is in, or "". A node can keep it
// in the state, so that feedback can name the trace later.
func TraceID(ctx context.Context) string {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		return span.TraceID().String()
	}
	return ""
}
