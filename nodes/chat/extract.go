package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrInvalidOutput means that a model did not write the value it was asked for.
var ErrInvalidOutput = errors.New("the reply is not the value that was asked for")

// Extract asks model for a value of the struct type T, whose tags are those of
// [NewTool]. The value must follow T's schema and pass every check. If it does
// not, the model is shown its mistake and tries once more; a second mistake is
// [ErrInvalidOutput]. The usage covers every attempt, even beside an error.
func Extract[T any](ctx context.Context, model Model, req Request, checks ...func(T) error) (T, Usage, error) {
	const attempts = 2
	var (
		zero  T
		usage Usage
	)
	schema, err := schemaFor[T]()
	if err != nil {
		return zero, usage, fmt.Errorf("chat.Extract: %w", err)
	}
	req.Schema = schema.json
	for attempt := 1; ; attempt++ {
		reply, err := Generate(ctx, model, req)
		usage = usage.Add(reply.Usage)
		if err != nil {
			return zero, usage, err
		}
		value, err := schema.decode([]byte(unfence(reply.Text)))
		for _, check := range checks {
			if err == nil {
				err = check(value)
			}
		}
		if err == nil {
			return value, usage, nil
		}
		if attempt == attempts {
			return zero, usage, fmt.Errorf("model %q: %w: %w", model.Name(), ErrInvalidOutput, err)
		}
		repair := fmt.Sprintf("That is not valid: %v\nReply with only a JSON object that follows this schema: %s", err, schema.json)
		req.Messages = append(slices.Clip(req.Messages), reply, User(repair))
	}
}

// unfence removes the Markdown code fence in which models like to put JSON.
func unfence(text string) string {
	return strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), "`"), "json")
}
