package memorytest

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/memory"
)

// Benchmark times each operation on a namespace of 1,000 items with vectors of
// 768 numbers, in a store of 5,000.
func Benchmark(b *testing.B, open Opener) {
	store, err := open(memory.WithEmbedder("noise", noise{}))
	require.NoError(b, err)
	put := func(ns memory.Namespace, i int) error {
		return store.Put(b.Context(), ns, fmt.Sprint(i), note{fmt.Sprintf("claim %d was for flight F%d", i, i%101)})
	}
	for i := range 5000 {
		require.NoError(b, put(memory.Namespace{"users", fmt.Sprint(i % 5)}, i))
	}
	ns := memory.Namespace{"users", "0"}
	search := func(match memory.Match) func() error {
		return func() error {
			_, err := store.Search(b.Context(), ns, memory.Query{Text: "flight F7", Match: match})
			return err
		}
	}
	for _, op := range []struct {
		name string
		run  func() error
	}{
		{"get", func() error { _, err := store.Get(b.Context(), ns, "0"); return err }},
		{"words", search(memory.Words)},
		{"meaning", search(memory.Meaning)},
		{"put", func() error { return put(ns, 0) }},
	} {
		b.Run(op.name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, op.run())
			}
		})
	}
}

type noise struct{}

func (noise) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(text))), 0))
	vector := make([]float32, 768)
	for i := range vector {
		vector[i] = random.Float32() - 0.5
	}
	return vector, nil
}

func (n noise) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	vector, err := n.EmbedQuery(ctx, texts[0]) // a store embeds one at a time
	return [][]float32{vector}, err
}
