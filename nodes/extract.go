package nodes

import (
	"context"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Extract is [chat.Extract] for use inside a node. It stores the value as
// [graph.Once] does, under name, so that the model is not asked again after a
// retry, a pause or a crash, nor in a replay. An error has no usage beside it.
func Extract[T any](ctx context.Context, name string, model chat.Model, req chat.Request, checks ...func(T) error) (T, chat.Usage, error) {
	type extracted struct {
		Value T          `json:"value"`
		Usage chat.Usage `json:"usage,omitzero"`
	}
	got, err := graph.Once(ctx, name, func(ctx context.Context, _ string) (extracted, error) {
		value, usage, err := chat.Extract(ctx, model, req, checks...)
		return extracted{value, usage}, err
	})
	return got.Value, got.Usage, err
}
