package recall

import (
	"context"
	"errors"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/memory"
)

// Root is the first label of all that UnderCover remembers.
const Root = "undercover"

// A Store keeps one text in each namespace.
type Store interface {
	// Put saves a text in place of any that the namespace has.
	Put(ctx context.Context, ns memory.Namespace, text string) error
	// Search returns the few texts at or below ns that best match the query,
	// which may be empty.
	Search(ctx context.Context, ns memory.Namespace, query string) ([]string, error)
}

// In returns the Store that is kept in a memory store.
func In(store *memory.Store) Store { return local{store} }

type local struct{ store *memory.Store }

type note struct {
	Text string `json:"text"`
}

func (local) String() string { return "this database" }

func (l local) Put(ctx context.Context, ns memory.Namespace, text string) error {
	return l.store.Put(ctx, ns, "text", note{text}, memory.By("the claim's record"))
}

func (l local) Search(ctx context.Context, ns memory.Namespace, query string) ([]string, error) {
	hits, err := l.store.Search(ctx, ns, memory.Query{Text: query})
	if errors.Is(err, memory.ErrInvalid) {
		return nil, chat.Refuse("%w", err)
	}
	texts := make([]string, len(hits))
	for i, hit := range hits {
		var n note
		if err := hit.Decode(&n); err != nil {
			return nil, err
		}
		texts[i] = n.Text
	}
	return texts, err
}
