package memorytest

import (
	"crypto/rand"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/memory"
)

func roundTrip(f *fixture) {
	f.open()
	ns, key := memory.Namespace{"a.b", "c/d", "100%_'\"\\", "日本"}, "it's a key"
	value := jsontext.Value(`{"z":9007199254740993,"a":["nul \u0000","🙂",null,1.50]}`)
	require.NoError(f, f.store.Put(f.Context(), ns, key, value, memory.By("dana\x00"), memory.TTL(time.Hour)))

	f.open()
	want := memory.Item{
		Namespace: ns, Key: key, Value: value, Source: memory.Source{By: "dana\x00"},
		Created: f.now, Updated: f.now, Expires: f.now.Add(time.Hour),
	}
	assert.Equal(f, want, f.get(ns, key))
	assert.Equal(f, []memory.Hit{{Item: want}}, f.search(ns, memory.Query{}))
}

func replacement(f *fixture) {
	f.open()
	first := f.now
	f.put(ada, "seat", "window", memory.TTL(time.Hour), memory.By("dana"))
	f.put(ada, "meal", "vegan")
	f.now = f.now.Add(time.Minute)
	f.put(ada, "seat", "aisle")

	assert.Equal(f, memory.Item{
		Namespace: ada, Key: "seat", Value: jsontext.Value(`{"text":"aisle"}`), Created: first, Updated: f.now,
	}, f.get(ada, "seat"))
	assert.Empty(f, f.find("window"))
	assert.Equal(f, []string{"seat"}, f.find("aisle"))
	assert.Equal(f, []string{"seat", "meal"}, f.find(""), "the last to be put is first")
}

func deletion(f *fixture) {
	f.open()
	f.put(ada, "meal", "vegan")
	f.put(ada, "seat", "window")
	for range 2 {
		require.NoError(f, f.store.Delete(f.Context(), ada, "seat"))
	}
	_, err := f.store.Get(f.Context(), ada, "seat")
	assert.ErrorIs(f, err, memory.ErrNotFound)
	f.put(ada, "bag", "blue")
	assert.Empty(f, f.find("window"), "a new item does not inherit a deleted one's words")

	f.put(memory.Namespace{"users", "ada", "trips"}, "rome", "May")
	f.put(memory.Namespace{"users", "adam"}, "meal", "fish")
	require.NoError(f, f.store.DeleteAll(f.Context(), ada))
	assert.Equal(f, []memory.Namespace{{"users", "adam"}}, f.namespaces(memory.Listing{}))
}

func expiry(f *fixture) {
	f.open(memory.WithEmbedder("topics", travel))
	f.put(ada, "gate", "gate 12", memory.TTL(time.Hour))
	f.put(ada, "belt", "belt 3", memory.TTL(time.Hour))
	f.put(memory.Namespace{"kept"}, "later", "text", memory.TTL(2*time.Hour))
	f.put(memory.Namespace{"kept"}, "always", "text")
	f.now = f.now.Add(time.Hour - time.Microsecond)
	assert.Len(f, f.find(""), 2)

	f.now = f.now.Add(time.Microsecond)
	_, err := f.store.Get(f.Context(), ada, "gate")
	assert.ErrorIs(f, err, memory.ErrNotFound)
	assert.Empty(f, f.find(""))
	assert.Empty(f, f.find("gate"))
	assert.Equal(f, []memory.Namespace{{"kept"}}, f.namespaces(memory.Listing{}))

	f.put(ada, "gate", "gate 14")
	assert.Equal(f, f.now, f.get(ada, "gate").Created, "an item that replaces an expired one is new")
	swept, err := f.store.Sweep(f.Context())
	require.NoError(f, err)
	assert.Equal(f, 1, swept)
	assert.Len(f, f.search(nil, memory.Query{Everywhere: true}), 3)
}

func badInput(f *fixture) {
	f.open()
	f.put(ada, "seat", "window")
	ctx, long := f.Context(), strings.Repeat("x", memory.MaxName+1)
	search := func(ns memory.Namespace, q memory.Query) error {
		_, err := f.store.Search(ctx, ns, q)
		return err
	}
	for cause, err := range map[string]error{
		"the namespace is empty":    f.store.DeleteAll(ctx, nil),
		"namespace is empty":        search(nil, memory.Query{}),
		"label 2 of the namespace":  search(memory.Namespace{"users", ""}, memory.Query{}),
		"has a control character":   f.store.Put(ctx, memory.Namespace{"users\x1fada"}, "seat", note{}),
		"is not UTF-8":              f.store.Delete(ctx, ada, "\xff"),
		"the key is empty":          f.store.Put(ctx, ada, "", note{}),
		"the key is longer":         f.store.Put(ctx, ada, long, note{}),
		"the namespace is longer":   f.store.Put(ctx, memory.Namespace{long[2:], "x"}, "seat", note{}),
		"must be a JSON object":     f.store.Put(ctx, ada, "seat", "aisle"),
		"NaN":                       f.store.Put(ctx, ada, "seat", map[string]float64{"n": math.NaN()}),
		"the limit is 262144":       f.store.Put(ctx, ada, "seat", note{strings.Repeat("x", memory.MaxValue)}),
		"-1s, is negative":          f.store.Put(ctx, ada, "seat", note{}, memory.TTL(-time.Second)),
		"cannot be negative":        search(ada, memory.Query{Offset: -1}),
		"the limit is 8192":         search(ada, memory.Query{Text: strings.Repeat("x", memory.MaxQuery+1)}),
		"needs memory.WithEmbedder": search(ada, memory.Query{Text: "seat", Match: memory.Meaning}),
	} {
		assert.ErrorIs(f, err, memory.ErrInvalid, cause)
		assert.ErrorContains(f, err, cause)
	}
	assert.JSONEq(f, `{"text":"window"}`, string(f.get(ada, "seat").Value))
}

func largest(f *fixture) {
	f.open()
	var name, text strings.Builder
	for name.Len() < memory.MaxName {
		name.WriteString(rand.Text()[:16]) // which no database can compress
	}
	text.WriteString(strings.Repeat("é", 3000))
	for i := int64(0); text.Len() < memory.MaxValue-100; i++ {
		text.WriteString(" " + strconv.FormatInt(i, 36))
	}
	ns := memory.Namespace{name.String()}
	f.put(ns, name.String(), text.String()+" zeppelin")
	assert.Len(f, f.search(ns, memory.Query{Text: "zeppelin", Limit: math.MaxInt}), 1)
	assert.Len(f, f.search(ns, memory.Query{Text: strings.ToValidUTF8(text.String()[6000:][:memory.MaxQuery], "")}), 1)
	assert.Empty(f, f.search(ns, memory.Query{Offset: math.MaxInt, Limit: math.MaxInt}))
}

func races(f *fixture) {
	const writers = 8
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() {
			store, err := f.opener()
			if !assert.NoError(f, err) {
				return
			}
			own := fmt.Sprint("writer", i)
			for range 3 {
				assert.NoError(f, store.Put(f.Context(), ada, "shared", note{own}))
				assert.NoError(f, store.Put(f.Context(), ada, own, note{"mine"}))
				item, err := store.Get(f.Context(), ada, own)
				assert.NoError(f, err)
				assert.Equal(f, own, item.Key)
			}
		})
	}
	wg.Wait()

	f.open()
	assert.Len(f, f.find("mine"), writers)
	var winner note
	require.NoError(f, f.get(ada, "shared").Decode(&winner))
	for i := range writers {
		own := fmt.Sprint("writer", i)
		assert.Equal(f, own == winner.Text, len(f.find(own)) == 1, "the index agrees with the value")
	}
}
