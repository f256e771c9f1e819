package checkpoint_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/review"
)

func TestAThreadForksPastASnapshotFromARewoundHead(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	thread := review.Graph(store).Thread("t")
	first := review.Begin(t, store, "t", "one")
	review.Finish(t, store, "t", "yes")
	for _, line := range []string{strings.Repeat("x", 100_000), "short"} {
		must(thread.Invoke(ctx, func(s *review.State) { s.Lines.Overwrite(line) }))
		review.Finish(t, store, "t", "yes")
	}
	last := review.Begin(t, store, "t", "two")
	require.Greater(t, must(checkpoint.Stat(ctx, store, "t")).Base, first.ID, "there is no snapshot")

	must(thread.Replay(ctx, first.ID))
	_, err := thread.Replay(ctx, last.ID)
	require.NoError(t, err)
	assert.Equal(t, []string{"short", "checked", "yes", "two", "checked", "no"}, review.Finish(t, store, "t", "no"))
}
