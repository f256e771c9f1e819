package memory_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/memory"
)

func TestFilter(t *testing.T) {
	item := memory.Item{Value: jsontext.Value(
		`{"kind": "fact", "amount": 420, "id": 9007199254740993, "day": "2030-01-02", "tags": ["a", 1], "to": {"city": "Rome"}, "note": null}`)}
	for filter, want := range map[string]bool{
		`{"kind": "fact", "amount": 4.2e2}`:          true,
		`{"kind": "fact", "amount": "420"}`:          false,
		`{"id": 9007199254740993}`:                   true,
		`{"id": 9007199254740992}`:                   false,
		`{"amount": {"$gte": 420, "$lt": 500}}`:      true,
		`{"amount": {"$gt": 420}}`:                   false,
		`{"amount": {"$lte": "500"}}`:                false,
		`{"day": {"$gt": "2029-12-31"}}`:             true,
		`{"kind": {"$in": ["fact", "summary"]}}`:     true,
		`{"kind": {"$nin": ["fact"]}}`:               false,
		`{"tags": ["a", 1], "to": {"city": "Rome"}}`: true,
		`{"kind": ["fact"]}`:                         false,
		`{"note": null}`:                             true,
		`{"absent": null}`:                           false,
		`{"absent": {"$ne": 1}}`:                     true,
	} {
		where, err := memory.Filter(jsontext.Value(filter))
		require.NoError(t, err, filter)
		assert.Equal(t, want, where(item), filter)
	}
	for _, filter := range []string{`[]`, `{"a": {"$regex": "x"}}`, `{"a": {"$in": 1}}`, `{"a": {"$eq": 1, "b": 2}}`} {
		_, err := memory.Filter(jsontext.Value(filter))
		assert.ErrorIs(t, err, memory.ErrInvalid, filter)
	}
	for _, filter := range []string{``, `null`, `{}`} {
		where, err := memory.Filter(jsontext.Value(filter))
		require.NoError(t, err)
		assert.Nil(t, where, filter)
	}
}
