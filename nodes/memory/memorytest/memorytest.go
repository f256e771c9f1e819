// Package memorytest checks a [memory.Backend] against its contract, and has an
// embedder that needs no model.
package memorytest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/memory"
)

// An Opener opens a store, with these options, on one database.
type Opener func(options ...memory.Option) (*memory.Store, error)

// Run checks the whole contract. newDatabase is called for each check, and must
// return the opener of a database that is empty and has no tables yet.
func Run(t *testing.T, newDatabase func(t *testing.T) Opener) {
	for _, c := range []struct {
		name  string
		check func(*fixture)
	}{
		{"an item comes back as it was put", roundTrip},
		{"a put replaces the item and its index", replacement},
		{"deleting is final and may be repeated", deletion},
		{"an expired item is gone from every read", expiry},
		{"bad input is refused and changes nothing", badInput},
		{"input at the limits is kept", largest},
		{"stores may race to open and to write", races},
		{"namespaces cannot see each other", isolation},
		{"namespaces are listed by pattern", listing},
		{"words match in any case, accent and inflection", words},
		{"a query is never syntax", noSyntax},
		{"only the chosen fields are indexed", indexedFields},
		{"pages cover the hits once each", paging},
		{"meaning finds what shares no word", meaning},
		{"vectors of another model are not compared", otherModel},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := &fixture{T: t, opener: newDatabase(t), now: time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC)}
			c.check(f)
		})
	}
}

// A fixture is one check's database, and the store that was last opened on it.
type fixture struct {
	*testing.T
	opener Opener
	store  *memory.Store
	now    time.Time
}

var ada = memory.Namespace{"users", "ada"}

type note struct {
	Text string `json:"text"`
}

func (f *fixture) open(options ...memory.Option) {
	f.Helper()
	var err error
	f.store, err = f.opener(append(options, memory.WithClock(func() time.Time { return f.now }))...)
	require.NoError(f, err)
}

func (f *fixture) put(ns memory.Namespace, key, text string, options ...memory.PutOption) {
	f.Helper()
	require.NoError(f, f.store.Put(f.Context(), ns, key, note{text}, options...))
}

func (f *fixture) get(ns memory.Namespace, key string) memory.Item {
	f.Helper()
	item, err := f.store.Get(f.Context(), ns, key)
	require.NoError(f, err)
	return item
}

func (f *fixture) search(ns memory.Namespace, q memory.Query) []memory.Hit {
	f.Helper()
	hits, err := f.store.Search(f.Context(), ns, q)
	require.NoError(f, err)
	return hits
}

func (f *fixture) keys(ns memory.Namespace, q memory.Query) (keys []string) {
	f.Helper()
	for _, hit := range f.search(ns, q) {
		keys = append(keys, hit.Key)
	}
	return keys
}

// find returns the keys of Ada's items that match text.
func (f *fixture) find(text string) []string {
	f.Helper()
	return f.keys(ada, memory.Query{Text: text})
}

func (f *fixture) namespaces(l memory.Listing) []memory.Namespace {
	f.Helper()
	found, err := f.store.Namespaces(f.Context(), l)
	require.NoError(f, err)
	return found
}
