package langfuse_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/tracing/langfuse"
)

func TestScoresGoInBatchesToStayWithinTheRateLimit(t *testing.T) {
	server := newServer(t)
	lf := connect(t, server.URL, langfuse.Config{})
	server.mu.Lock() // the first request is slow
	for i := range 250 {
		require.NoError(t, lf.Score(t.Context(), langfuse.Score{Target: langfuse.Target{Thread: "t"}, Name: "n", Value: i}))
	}
	server.mu.Unlock()
	require.NoError(t, lf.Close(t.Context()))
	assert.Len(t, server.scores, 250)
	assert.LessOrEqual(t, server.requests, 4)
}

func TestAScoreThatIsRefusedWithinABatchIsReported(t *testing.T) {
	server := newServer(t)
	lf := connect(t, server.URL, langfuse.Config{})
	for _, name := range []string{"fine", "unwelcome"} {
		require.NoError(t, lf.Score(t.Context(), langfuse.Score{Target: langfuse.Target{Thread: "t"}, Name: name, Value: 1}))
	}
	err := lf.Close(t.Context())
	require.ErrorContains(t, err, "0 spans and 1 scores were not sent")
	assert.ErrorContains(t, err, "Invalid request data")
	assert.Len(t, server.scores, 1)
}

func TestARequestIsSentAgainIfItsConnectionDrops(t *testing.T) {
	server := newServer(t)
	server.drops = 1
	lf := connect(t, server.URL, langfuse.Config{})
	require.NoError(t, lf.Feedback(t.Context(), langfuse.Target{Thread: "t"}, true, ""))
	require.NoError(t, lf.Close(t.Context()))
	assert.Len(t, server.scores, 1)
}

func TestLargeSpansAreSplitOverRequests(t *testing.T) {
	server := newServer(t)
	lf := connect(t, server.URL, langfuse.Config{Redact: func(text string) string { return text }})
	experiment, page := lf.Experiment("e", langfuse.Dataset{Name: "d"}, nil), strings.Repeat("x", 30_000)
	for i := range 55 {
		item := langfuse.Item{ID: fmt.Sprint(i), Input: page, Expected: page}
		require.NoError(t, experiment.Run(t.Context(), item, func(context.Context) (any, error) { return page, nil }))
	}
	require.NoError(t, lf.Close(t.Context()))
	assert.Len(t, server.spans, 55)
}

func TestAnEnvironmentThatLangfuseWouldRejectIsRefused(t *testing.T) {
	for _, name := range []string{"Production", "eu west", "langfuse-test", strings.Repeat("x", 41)} {
		_, err := langfuse.New(langfuse.Config{PublicKey: "pk", SecretKey: "sk", Environment: name})
		assert.ErrorContains(t, err, "lower-case letters", name)
	}
}

func TestAnEmptyDatasetHasNoItems(t *testing.T) {
	lf := connect(t, newServer(t).URL, langfuse.Config{})
	dataset, err := lf.Dataset(t.Context(), "empty")
	require.NoError(t, err)
	assert.Empty(t, dataset.Items)
	require.NoError(t, lf.Close(t.Context()))
}
