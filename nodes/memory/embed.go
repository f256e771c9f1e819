package memory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
)

// An Embedder turns texts into vectors. Every langchaingo embeddings.Embedder is one.
type Embedder interface {
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	EmbedQuery(ctx context.Context, text string) ([]float32, error)
}

// WithEmbedder lets a search find items by meaning as well as by words. model names the
// embedder, since vectors from two models cannot be compared: an item that was put under
// another name, or with no embedder, is found by its words alone until it is put again.
//
// An item is embedded by the first [MaxQuery] bytes of its text, since services
// refuse more than about 8,000 tokens. Its words are all indexed.
func WithEmbedder(model string, embedder Embedder) Option {
	return func(s *Store) { s.model, s.embedder = model, embedder }
}

func (s *Store) entryFor(ctx context.Context, text string) (Entry, error) {
	entry := Entry{Terms: stem(wordsOf(text))}
	if s.embedder == nil || text == "" {
		return entry, nil
	}
	text = strings.ToValidUTF8(text[:min(len(text), MaxQuery)], "")
	vectors, err := s.embedder.EmbedDocuments(ctx, []string{text})
	if err == nil && len(vectors) != 1 {
		err = fmt.Errorf("the embedder returned %d vectors for one text", len(vectors))
	}
	if err == nil {
		entry.Model = s.model
		entry.Vector, err = normalize(vectors[0])
	}
	return entry, failed("embedding an item", err)
}

func (s *Store) embedQuery(ctx context.Context, text string) (Entry, error) {
	vector, err := s.embedder.EmbedQuery(ctx, text)
	if err == nil {
		vector, err = normalize(vector)
	}
	return Entry{Vector: vector, Model: s.model}, failed("embedding the query", err)
}

// normalize scales a copy of v to length 1, which makes a dot product a cosine.
func normalize(v []float32) ([]float32, error) {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	if squares == 0 || math.IsNaN(squares) || math.IsInf(squares, 0) {
		return nil, errors.New("the embedder's vector is empty, all zeros or not finite")
	}
	unit, length := make([]float32, len(v)), math.Sqrt(squares)
	for i, x := range v {
		unit[i] = float32(float64(x) / length)
	}
	return unit, nil
}
