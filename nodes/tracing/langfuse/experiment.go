package langfuse

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// An Experiment is one run of a program over a dataset. It is safe for concurrent use.
type Experiment struct {
	client  *Client
	dataset Dataset
	labels  []attribute.KeyValue
}

// Experiment begins an experiment. metadata says what sets it apart from others,
// such as the model.
func (c *Client) Experiment(name string, dataset Dataset, metadata map[string]string) *Experiment {
	e := &Experiment{client: c, dataset: dataset, labels: []attribute.KeyValue{
		label("id", uuid.NewString()), label("name", name), label("dataset.id", cmp.Or(dataset.id, dataset.Name)),
	}}
	for key, value := range metadata {
		e.labels = append(e.labels, label("metadata."+key, value))
	}
	return e
}

func label(key, value string) attribute.KeyValue {
	return attribute.String(strings.ToValidUTF8("langfuse.experiment."+key, "?"), strings.ToValidUTF8(value, "?"))
}

// A trial is one item's trace, with the attributes that all its spans carry.
type trial struct {
	trace  trace.TraceID
	labels []attribute.KeyValue
}

type trialKey struct{}

// Run calls task in a trace of its own for one item, records its output, and
// returns its error. A [Client.Score] with task's context scores the item.
func (e *Experiment) Run(ctx context.Context, item Item, task func(context.Context) (output any, err error)) error {
	c := e.client
	ctx, span := c.spans.Start(c.Observe(ctx), "experiment-item-run", trace.WithNewRoot())
	defer span.End()
	labels := append([]attribute.KeyValue{
		label("item.id", e.dataset.itemID(item.ID)), label("item.root_observation_id", span.SpanContext().SpanID().String()),
	}, e.labels...)
	span.SetAttributes(labels...)
	record := func(key attribute.Key, value any) {
		if value != nil && span.IsRecording() && !c.config.OmitContent {
			span.SetAttributes(key.String(c.clean.Value(value)))
		}
	}
	record(inputKey, item.Input)
	record("langfuse.experiment.item.expected_output", item.Expected)

	output, err := task(context.WithValue(ctx, trialKey{}, trial{span.SpanContext().TraceID(), labels}))
	record(outputKey, output)
	if err != nil {
		span.SetStatus(codes.Error, c.clean.Text(err.Error()))
	}
	return err
}
