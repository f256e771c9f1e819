package checkpoint_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/storetest"
	"github.com/superstep-go/superstep/internal/review"
)

var (
	oldKey = checkpoint.Key{ID: "old", Secret: bytes.Repeat([]byte{1}, 32)}
	newKey = checkpoint.Key{ID: "new", Secret: bytes.Repeat([]byte{2}, 32)}
)

func TestASealedStoreKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) checkpoint.Store { return must(checkpoint.Encrypt(checkpoint.NewMemory(), oldKey)) })
}

func TestASealedRecordOpensOnlyInItsOwnPlace(t *testing.T) {
	ctx, plain := t.Context(), checkpoint.NewMemory()
	store := must(checkpoint.Encrypt(plain, oldKey))
	review.Begin(t, store, "t", "an earlier life")
	earlier := review.Entries(t, plain, "t")
	require.NoError(t, checkpoint.Delete(ctx, store, "t"))
	review.Begin(t, store, "t", "mine")
	review.Begin(t, store, "other", "theirs")
	own := review.Entries(t, plain, "t")
	flipped := bytes.Clone(own[0].Body)
	flipped[len(flipped)/2] ^= 1

	for name, c := range map[string]struct {
		body []byte
		want string
	}{
		"plain text":           {review.Entries(t, store, "t")[0].Body, "record 1 is not encrypted"},
		"empty":                {nil, "record 1 is not encrypted"},
		"from another thread":  {review.Entries(t, plain, "other")[0].Body, "changed or moved"},
		"from an earlier life": {earlier[0].Body, "changed or moved"},
		"from another place":   {own[1].Body, "changed or moved"},
		"with a bit flipped":   {flipped, "changed or moved"},
		"cut short":            {own[0].Body[:8], "changed or moved"},
	} {
		changed := tampered{plain, func(entries []checkpoint.Entry) []checkpoint.Entry {
			entries[0].Body = c.body
			return entries
		}}
		_, err := review.Graph(must(checkpoint.Encrypt(changed, oldKey))).Thread("t").Resume(ctx, "yes")
		assert.ErrorContains(t, err, c.want, name)
	}
	assert.Equal(t, []string{"mine", "checked", "yes"}, review.Finish(t, store, "t", "yes"))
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
	review.Begin(t, must(checkpoint.Encrypt(plain, oldKey)), "t", "one")
	_, err := checkpoint.Load(t.Context(), must(checkpoint.Encrypt(plain, checkpoint.Key{ID: oldKey.ID, Secret: newKey.Secret})), "t")
	assert.ErrorContains(t, err, "the key is wrong")
}
