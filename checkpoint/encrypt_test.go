package checkpoint_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/storetest"
)

var (
	oldKey = checkpoint.Key{ID: "old", Secret: bytes.Repeat([]byte{1}, 32)}
	newKey = checkpoint.Key{ID: "new", Secret: bytes.Repeat([]byte{2}, 32)}
)

func TestASealedStoreKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) checkpoint.Store { return must(checkpoint.Encrypt(checkpoint.NewMemory(), oldKey)) })
}

func TestNoUserDataReachesASealedStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, plain checkpoint.Store) {
		ctx, store := t.Context(), must(checkpoint.Encrypt(plain, oldKey))
		begin(t, store, "t", "secret input")
		finish(t, store, "t", "secret answer")
		begin(t, store, "t", "secret input")
		require.NoError(t, checkpoint.Copy(ctx, store, "t", "copy"))
		require.Equal(t, 2, must(checkpoint.Prune(ctx, store, "copy", checkpoint.Retention{Last: 1})))
		assert.Equal(t, finish(t, store, "t", "yes"), finish(t, store, "copy", "yes"))

		for _, e := range slices.Concat(entriesOf(t, plain, "t"), entriesOf(t, plain, "copy")) {
			assert.NotContains(t, string(e.Body), "secret")
		}
		_, err := review(plain).Thread("t").Invoke(ctx, nil)
		assert.ErrorIs(t, err, checkpoint.ErrEncrypted)
	})
}

func TestASealedRecordOpensOnlyInItsOwnPlace(t *testing.T) {
	ctx, plain := t.Context(), checkpoint.NewMemory()
	store := must(checkpoint.Encrypt(plain, oldKey))
	begin(t, store, "t", "an earlier life")
	earlier := entriesOf(t, plain, "t")
	require.NoError(t, checkpoint.Delete(ctx, store, "t"))
	begin(t, store, "t", "mine")
	begin(t, store, "other", "theirs")
	own := entriesOf(t, plain, "t")
	flipped := bytes.Clone(own[0].Body)
	flipped[len(flipped)/2] ^= 1

	for name, c := range map[string]struct {
		body []byte
		want string
	}{
		"plain text":           {entriesOf(t, store, "t")[0].Body, "record 1 is not encrypted"},
		"empty":                {nil, "record 1 is not encrypted"},
		"from another thread":  {entriesOf(t, plain, "other")[0].Body, "changed or moved"},
		"from an earlier life": {earlier[0].Body, "changed or moved"},
		"from another place":   {own[1].Body, "changed or moved"},
		"with a bit flipped":   {flipped, "changed or moved"},
		"cut short":            {own[0].Body[:8], "changed or moved"},
	} {
		changed := tampered{plain, func(entries []checkpoint.Entry) []checkpoint.Entry {
			entries[0].Body = c.body
			return entries
		}}
		_, err := review(must(checkpoint.Encrypt(changed, oldKey))).Thread("t").Resume(ctx, "yes")
		assert.ErrorContains(t, err, c.want, name)
	}
	assert.Equal(t, []string{"mine", "checked", "yes"}, finish(t, store, "t", "yes"))
}

func TestKeysRotate(t *testing.T) {
	onEachStore(t, func(t *testing.T, plain checkpoint.Store) {
		ctx := t.Context()
		before, during, after := must(checkpoint.Encrypt(plain, oldKey)), must(checkpoint.Encrypt(plain, newKey, oldKey)), must(checkpoint.Encrypt(plain, newKey))
		begin(t, before, "t", "one")
		finish(t, during, "t", "yes")
		begin(t, during, "t", "two")
		_, err := checkpoint.Load(ctx, after, "t")
		require.ErrorIs(t, err, checkpoint.ErrEncrypted)
		assert.ErrorContains(t, err, `key "old"`)

		want := history(t, during, "t")
		require.NoError(t, checkpoint.Reseal(ctx, during, "t"))
		assert.Equal(t, want, history(t, after, "t"))
		assert.Equal(t, []string{"one", "checked", "yes", "two", "checked", "no"}, finish(t, after, "t", "no"))
		_, err = checkpoint.Load(ctx, before, "t")
		assert.ErrorIs(t, err, checkpoint.ErrEncrypted)
	})
}

func TestAWrongKeyIsRefused(t *testing.T) {
	plain := checkpoint.NewMemory()
	for want, keys := range map[string][]checkpoint.Key{
		"it needs 32":          {{ID: "short", Secret: []byte("password")}},
		"key id is empty":      {{Secret: oldKey.Secret}},
		"two keys have the id": {oldKey, {ID: oldKey.ID, Secret: newKey.Secret}},
	} {
		_, err := checkpoint.Encrypt(plain, keys[0], keys[1:]...)
		assert.ErrorContains(t, err, want)
	}
	begin(t, must(checkpoint.Encrypt(plain, oldKey)), "t", "one")
	_, err := checkpoint.Load(t.Context(), must(checkpoint.Encrypt(plain, checkpoint.Key{ID: oldKey.ID, Secret: newKey.Secret})), "t")
	assert.ErrorContains(t, err, "the key is wrong")
}
