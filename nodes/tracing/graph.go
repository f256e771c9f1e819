package tracing

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/superstep-go/superstep/graph"
)

// A position is the innermost run or node that a tracer has a span for. With it
// a tracer that is installed twice, as on a graph and its subgraph, reports once.
type position struct {
	graph, thread, scope string
	inNode               bool
}

type positionKey struct{ *Tracer }

func (t *Tracer) position(ctx context.Context) position {
	p, _ := ctx.Value(positionKey{t}).(position)
	return p
}

func (t *Tracer) run(ctx context.Context, at graph.Place, next func(context.Context) (graph.Status, error)) (graph.Status, error) {
	outer := t.position(ctx)
	here := position{graph: at.Graph, thread: cmp.Or(at.Thread, outer.thread), scope: at.Scope}
	if here == outer {
		return next(ctx)
	}
	var options []trace.SpanStartOption
	if outer.thread != "" && outer.thread != here.thread { // a trace belongs to one conversation
		options = append(options, trace.WithNewRoot(), trace.WithLinks(trace.LinkFromContext(ctx)))
	}
	op := t.start(context.WithValue(t.Observe(ctx), positionKey{t}, here), "invoke_workflow "+at.Graph,
		[]attribute.KeyValue{semconv.GenAIOperationNameInvokeWorkflow, text(semconv.GenAIWorkflowNameKey, at.Graph)}, options...)

	status, err := graph.Failed, errPanic
	defer func() { op.end(t.runTime, status, err) }()
	status, err = next(op.ctx)
	return status, err
}

func (t *Tracer) node(ctx context.Context, task graph.Task, next func(context.Context) error) error {
	here := t.position(ctx)
	if here.inNode {
		return next(ctx)
	}
	here.inNode = true
	op := t.start(context.WithValue(ctx, positionKey{t}, here), task.Node,
		[]attribute.KeyValue{text(graphKey, task.Graph), text(nodeKey, task.Node)},
		trace.WithAttributes(stepKey.Int(task.Step), attemptKey.Int(task.Attempt)))

	err := errPanic
	defer func() { op.end(t.nodeTime, graph.Done, err) }()
	err = next(op.ctx)
	return err
}
