package memorytest

import (
	"github.com/stretchr/testify/assert"

	"github.com/superstep-go/superstep/nodes/memory"
)

func isolation(f *fixture) {
	f.open(memory.WithEmbedder("topics", travel))
	strangers := []memory.Namespace{
		{"users", "adam"}, {"users", "ad"}, {"users", "Ada"}, {"users", "ada "}, {"users", "ada.trips"},
		{"users", "ad_"}, {"users", "%"}, {"users", "*"}, {"users.ada"}, {"other", "users", "ada"},
	}
	for _, ns := range strangers {
		f.put(ns, "stranger", "a secret flight")
	}
	f.put(memory.Namespace{"users"}, "above", "a secret flight")
	f.put(ada, "own", "a secret flight")
	f.put(memory.Namespace{"users", "ada", "trips"}, "below", "a secret flight")

	for _, q := range []memory.Query{{}, {Text: "secret", Match: memory.Words}, {Text: "plane", Match: memory.Meaning}} {
		assert.ElementsMatch(f, []string{"own", "below"}, f.keys(ada, q))
		for _, ns := range strangers {
			assert.Equal(f, []string{"stranger"}, f.keys(ns, q), ns)
		}
		q.Everywhere, q.Limit = true, 100
		assert.Len(f, f.search(nil, q), len(strangers)+3)
	}
	for _, ns := range strangers {
		assert.Equal(f, []memory.Namespace{ns}, f.namespaces(memory.Listing{Under: ns}))
	}
	for _, key := range []string{"above", "below", "stranger"} {
		_, err := f.store.Get(f.Context(), ada, key)
		assert.ErrorIs(f, err, memory.ErrNotFound, key)
	}
}

func listing(f *fixture) {
	f.open()
	all := []memory.Namespace{{"a"}, {"a", "b", "x"}, {"a", "b", "y"}, {"a", "c", "x"}, {"a b"}, {"b", "c"}}
	for _, i := range []int{3, 0, 5, 1, 4, 2} {
		f.put(all[i], "one", "")
		f.put(all[i], "two", "")
	}
	for _, c := range []struct {
		listing memory.Listing
		want    []memory.Namespace
	}{
		{memory.Listing{}, all},
		{memory.Listing{Limit: 2, Offset: 1}, all[1:3]},
		{memory.Listing{Prefix: []string{"a", "b"}}, all[1:3]},
		{memory.Listing{Prefix: []string{"*", "c"}}, []memory.Namespace{all[3], all[5]}},
		{memory.Listing{Suffix: []string{"*", "x"}}, []memory.Namespace{all[1], all[3]}},
		{memory.Listing{MaxDepth: 1, Offset: 1}, []memory.Namespace{{"a b"}, {"b"}}},
		{memory.Listing{Under: all[0], MaxDepth: 1}, []memory.Namespace{{"a"}, {"a", "b"}, {"a", "c"}}},
		{memory.Listing{Under: all[0], Prefix: []string{"c"}}, all[3:4]},
		{memory.Listing{Under: all[0], Suffix: []string{"a"}}, nil},
	} {
		assert.Equal(f, c.want, f.namespaces(c.listing), "%+v", c.listing)
	}
}
