package langfuse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"go.opentelemetry.io/otel/trace"
)

// A Target is what a score is about: a trace, by its tracing.TraceID, or else a
// whole thread. Its zero value stands for the span that the context is in.
type Target struct {
	Trace, Thread string
}

// A Score is a measure of quality.
type Score struct {
	Target
	Name string
	// Value is a number, a bool, or a string that names a category.
	Value   any
	Comment string
	// ID, if set, makes the score replace an earlier one with that id and name.
	// Langfuse may keep both if they are from different days.
	ID string
}

// Score queues a score. It fails only if the score is invalid: trouble in
// sending it is reported by [Client.Flush].
func (c *Client) Score(ctx context.Context, s Score) error {
	body := struct {
		ID          string `json:"id"`
		Trace       string `json:"traceId,omitzero"`
		Observation string `json:"observationId,omitzero"`
		Session     string `json:"sessionId,omitzero"`
		Name        string `json:"name"`
		Value       any    `json:"value"`
		Type        string `json:"dataType"`
		Comment     string `json:"comment,omitzero"`
		Environment string `json:"environment,omitzero"`
	}{ID: cmp.Or(s.ID, uuid.NewString()), Name: s.Name, Environment: c.config.Environment}

	if body.Value, body.Type = typed(s.Value); body.Type == "" || s.Name == "" {
		return fmt.Errorf("langfuse: score %q needs a name, and a value that is a number, a bool or a string", s.Name)
	}
	if !c.Enabled() {
		return nil
	}
	switch span := trace.SpanContextFromContext(ctx); {
	case s.Trace != "":
		body.Trace = s.Trace
	case s.Thread != "":
		body.Session = s.Thread
	case span.IsValid():
		body.Trace, body.Observation = span.TraceID().String(), span.SpanID().String()
	default:
		return fmt.Errorf("langfuse: score %q names no trace or thread, and its context is in no span", s.Name)
	}
	if !c.config.OmitContent {
		body.Comment = c.clean.Text(s.Comment)
	}
	event, err := json.Marshal(map[string]any{
		"id": uuid.NewString(), "type": "score-create", "timestamp": time.Now().UTC(), "body": body,
	})
	if err != nil {
		return fmt.Errorf("langfuse: score %q: %w", s.Name, err)
	}
	c.scores.post(body.ID, event)
	return nil
}

// sendScores uses the endpoint for batches. The one for single scores takes only
// 30 requests a minute on Langfuse's free plan.
func (c *Client) sendScores(ctx context.Context, events map[string]jsontext.Value) {
	var answer struct {
		Errors []jsontext.Value `json:"errors"`
	}
	body, err := json.Marshal(map[string]any{"batch": slices.Collect(maps.Values(events))})
	if err == nil {
		err = c.request(ctx, http.MethodPost, "/ingestion", body, &answer)
	}
	if err != nil {
		c.losses.add(0, len(events), err)
	} else if len(answer.Errors) > 0 { // the status is 207 even if every one is refused
		c.losses.add(0, len(answer.Errors), fmt.Errorf("it refused a score: %s", answer.Errors[0]))
	}
}

// typed returns a value as Langfuse takes it, and its data type or "".
func typed(value any) (any, string) {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return v.String(), "CATEGORICAL"
	case v.Kind() == reflect.Bool && v.Bool():
		return 1, "BOOLEAN"
	case v.Kind() == reflect.Bool:
		return 0, "BOOLEAN"
	case v.CanInt(), v.CanUint(), v.CanFloat():
		return v.Convert(reflect.TypeFor[float64]()).Float(), "NUMERIC"
	}
	return nil, ""
}

// Feedback queues a user's thumbs up or down, as the score "user-feedback". A
// later one for the same target replaces it, as a [Score] with an ID does.
func (c *Client) Feedback(ctx context.Context, about Target, up bool, comment string) error {
	if about == (Target{}) && c.Enabled() {
		return errors.New("langfuse: feedback must name a trace or a thread")
	}
	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte("user-feedback:"+cmp.Or(about.Trace, "thread:"+about.Thread)))
	return c.Score(ctx, Score{Target: about, Name: "user-feedback", Value: up, Comment: comment, ID: id.String()})
}
