package nodes

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/schema"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Extract asks model for a value of the struct type T, whose tags are those of [chat.NewTool].
// The value must follow T's schema and pass every check. If it does not, the model is shown
// its mistake and tries once more; a second mistake is [chat.ErrInvalidOutput]. The usage
// covers every attempt, and is also returned with an error.
//
// In a node the value is stored under name, as by [Reply]. Extract also works outside a graph.
func Extract[T any](ctx context.Context, name string, model chat.Model, req chat.Request, checks ...func(T) error) (T, chat.Usage, error) {
	stored, err := record(ctx, name, func(ctx context.Context) (storedValue[T], error) {
		value, usage, err := extract(ctx, model, req, checks...)
		return storedValue[T]{Value: value, Usage: usage}, err
	})
	return stored.Value, stored.Usage, err
}

// extract is [Extract] without storing.
func extract[T any](ctx context.Context, model chat.Model, req chat.Request, checks ...func(T) error) (zero T, usage chat.Usage, _ error) {
	const attempts = 2
	t := reflect.TypeFor[T]()
	if t.Kind() != reflect.Struct {
		return zero, usage, graph.Permanent(fmt.Errorf("nodes.Extract: %v is not a struct", t))
	}
	rules, err := schema.ForFields(t)
	if err != nil {
		return zero, usage, graph.Permanent(fmt.Errorf("nodes.Extract: %w", err))
	}
	req.Schema = rules.JSON()
	call := modelCall{model: model}
	for attempt := 1; ; attempt++ {
		var reply chat.Message
		err := call.askUntilItFits(ctx, &req, &reply)
		if usage = usage.Add(reply.Usage); err != nil {
			return zero, usage, err
		}
		value, err := decode(rules, reply.Text, checks)
		if err == nil {
			return value, usage, nil
		}
		if attempt == attempts {
			return zero, usage, fmt.Errorf("model %q: %w: %w", model.Name(), chat.ErrInvalidOutput, err)
		}
		// The repair is about to become the user's latest message, and the request must not be trimmed in its place.
		req.Messages, reply.FittedTo = slices.Clone(req.Messages), 0
		if n := len(req.Messages); n > 0 {
			req.Messages[n-1].Pinned = true
		}
		repair := fmt.Sprintf("That is not valid: %v\nReply with only a JSON object that follows this schema: %s", err, req.Schema)
		req.Messages = append(req.Messages, reply, chat.User(repair))
	}
}

// decode returns the value in a reply's text, or an error that a model can act on.
func decode[T any](rules *schema.Schema, text string, checks []func(T) error) (value T, _ error) {
	// Models like to put JSON in a Markdown code fence.
	data := jsontext.Value(strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), "`"), "json"))
	if err := rules.Validate(data); err != nil {
		return value, err
	}
	if err := schema.Unmarshal(data, &value); err != nil {
		return value, err
	}
	return value, checkAll(value, checks)
}

func checkAll[T any](value T, checks []func(T) error) error {
	for _, check := range checks {
		if err := check(value); err != nil {
			return err
		}
	}
	return nil
}
