package memorytest

import (
	"context"
	"strings"
)

// Topics is a [memory.Embedder] for tests. Each topic is a list of lower-case
// words, and a vector counts how often a text has those of each.
type Topics [][]string

// EmbedQuery returns a vector with one number for each topic, and a small last
// one that keeps it from being all zeros.
func (t Topics) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	vector := make([]float32, len(t)+1)
	for i, words := range t {
		for _, word := range words {
			vector[i] += float32(strings.Count(strings.ToLower(text), word))
		}
	}
	vector[len(t)] = 0.001
	return vector, nil
}

// EmbedDocuments embeds each text as a query.
func (t Topics) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i], _ = t.EmbedQuery(ctx, text) // it never fails
	}
	return vectors, nil
}
