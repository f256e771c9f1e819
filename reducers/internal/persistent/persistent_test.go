package persistent

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryVersionOfAVectorMatchesItsSlice(t *testing.T) {
	for seed := range uint64(5) {
		r := rand.New(rand.NewPCG(seed, 0))
		vectors, models := []Vector[int]{{}}, [][]int{nil}
		for n := range 2000 {
			from := n
			if r.IntN(100) == 0 {
				from -= r.IntN(min(n+1, 2*chunkSize))
			}
			vectors, models = append(vectors, vectors[from].Push(n)), append(models, append(slices.Clip(models[from]), n))
		}
		for i, v := range vectors {
			require.Equal(t, len(models[i]), v.Len())
			require.True(t, slices.Equal(models[i], v.Slice()), "seed %d, version %d", seed, i)
			if v.Len() > 0 {
				at := r.IntN(v.Len())
				require.Equal(t, models[i][at], v.At(at))
			}
		}
	}
}

func TestGoroutinesMayPushOntoOneVector(t *testing.T) {
	var base Vector[int]
	for n := range 3 * chunkSize {
		var pushers sync.WaitGroup
		for id := range 4 {
			pushers.Go(func() { assert.Equal(t, append(base.Slice(), id, -id), base.Push(id).Push(-id).Slice()) })
		}
		pushers.Wait()
		base = base.Push(n)
	}
}

// balancedHeight returns the height of n, and checks the invariant of an AVL tree below it.
func balancedHeight(t *testing.T, n *node[int, int]) int8 {
	if n == nil {
		return 0
	}
	less, greater := balancedHeight(t, n.child[0]), balancedHeight(t, n.child[1])
	if max(less, greater)-min(less, greater) > 1 || n.height != 1+max(less, greater) {
		t.Fatalf("key %d has height %d, over subtrees of %d and %d", n.key, n.height, less, greater)
	}
	return n.height
}

func TestEveryVersionOfATreeIsBalancedAndMatchesItsMap(t *testing.T) {
	const keys = 100
	for seed := range uint64(5) {
		r := rand.New(rand.NewPCG(seed, 0))
		trees, models := []Tree[int, int]{{}}, []map[int]int{{}}
		for n := range 600 {
			from, edits := max(0, n-r.IntN(2)*r.IntN(2)), 1+r.IntN(3)
			if n%50 == 0 {
				from, edits = 0, 2*keys
			}
			editor, model := trees[from].Edit(), maps.Clone(models[from])
			for range edits {
				if key := r.IntN(keys); r.IntN(3) == 0 {
					editor.Delete(key)
					delete(model, key)
				} else {
					editor.Put(key, n)
					model[key] = n
				}
			}
			trees, models = append(trees, editor.Tree), append(models, model)
		}
		for i, tree := range trees {
			balancedHeight(t, tree.root)
			require.Equal(t, len(models[i]), tree.Len())
			require.Equal(t, models[i], maps.Collect(tree.All()), "seed %d, version %d", seed, i)
			backward := keysOf(tree.Backward())
			slices.Reverse(backward)
			require.Equal(t, slices.Sorted(maps.Keys(models[i])), keysOf(tree.All()))
			require.Equal(t, keysOf(tree.All()), backward)

			key := r.IntN(keys)
			want, present := models[i][key]
			got, found := tree.Get(key)
			require.Equal(t, []any{want, present}, []any{got, found})
		}
	}
}

func keysOf(all iter.Seq2[int, int]) (keys []int) {
	for key := range all {
		keys = append(keys, key)
	}
	return keys
}

func TestKeysInOrderKeepATreeShallowAndAWalkCanStop(t *testing.T) {
	tree := Tree[int, int]{}.Edit()
	for key := range 1023 {
		tree.Put(key, key)
	}
	assert.EqualValues(t, 10, balancedHeight(t, tree.root))
	var seen []int
	for key := range tree.Backward() {
		if seen = append(seen, key); len(seen) == 3 {
			break
		}
	}
	assert.Equal(t, []int{1022, 1021, 1020}, seen)
}
