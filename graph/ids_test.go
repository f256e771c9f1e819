package graph_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/superstep-go/superstep/graph"
)

func TestEachBranchOfAThreadMakesItsOwnIDs(t *testing.T) {
	ok := succeeds(t)
	thread := threadOf(t, lone(func(ctx context.Context, s *sheet) error {
		s.Last.Set(graph.NewID(ctx))
		return nil
	}))
	first := ok(thread.Invoke(t.Context(), nil))
	ids := map[string]bool{first.State.Last.Get(): true}
	for range 3 {
		ids[ok(thread.Replay(t.Context(), first.Parent)).State.Last.Get()] = true
	}
	assert.Len(t, ids, 4)
}
