package chat

import (
	"context"
	"errors"
	"fmt"
)

// Fallback returns a model that tries each of the given models in turn until one
// replies. The reply's usage includes that of the failed attempts. If all fail,
// the error is worth a retry as long as one of theirs is.
func Fallback(first Model, others ...Model) Model {
	models := append([]Model{first}, others...)
	return NewModel(first.Name(), func(ctx context.Context, req Request) (Message, error) {
		var (
			reply Message
			spent Usage
			errs  []error
		)
		for i, model := range models {
			if i > 0 && req.Stream != nil {
				req.Stream(Delta{Reset: true})
			}
			var err error
			reply, err = model.Generate(ctx, req)
			spent = spent.Add(reply.Usage)
			reply.Usage = spent
			if err == nil || ctx.Err() != nil {
				return reply, err
			}
			errs = append(errs, err)
		}
		return reply, fallbackError(errs)
	})
}

type fallbackError []error

func (e fallbackError) Error() string {
	return fmt.Sprintf("every model failed: %v", errors.Join(e...))
}
func (e fallbackError) Unwrap() []error { return e }

func (e fallbackError) Permanent() bool {
	for _, err := range e {
		var p interface{ Permanent() bool }
		if !errors.As(err, &p) || !p.Permanent() {
			return false
		}
	}
	return true
}
