package memorytest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/memory"
)

var travel = Topics{{"flight", "plane"}, {"meal", "dinner"}, {"bag", "luggage"}}

func words(f *fixture) {
	f.open()
	f.put(ada, "both", "The delayed flights to Zürich")
	f.put(ada, "one", "The flight to Oslo")
	f.put(ada, "claim", "Claim CLM-1001, from ada@example.com")
	f.put(ada, "band", "The Who")
	f.put(ada, "tokyo", "東京のホテル")
	f.put(ada, "street", "Hauptstraße, Москва")
	for query, want := range map[string][]string{
		"was the FLIGHT delaying?": {"both", "one"},
		"zurich":                   {"both"},
		"ZU\u0308RICH":             {"both"},
		"1001":                     {"claim"},
		"example":                  {"claim"},
		"who":                      {"band"},
		"東京":                       {"tokyo"},
		"HAUPTSTRASSE":             {"street"},
		"МОСКВА":                   {"street"},
		"the submarine":            nil,
		"text":                     nil, // a field's name is not its content
	} {
		assert.Equal(f, want, f.find(query), query)
	}
}

func noSyntax(f *fixture) {
	f.open()
	f.put(ada, "seat", "an aisle seat")
	for _, query := range []string{`"aisle`, `aisle'`, `aisle*`, `!aisle`, `NOT aisle`, `aisle & (`, `terms: aisle\`, "aisle\x00\xff"} {
		assert.Equal(f, []string{"seat"}, f.find(query), query)
	}
	assert.Empty(f, f.find(`"*" | '%'`))
}

func indexedFields(f *fixture) {
	f.open()
	value := jsontext.Value(`{"trip": {"stops": ["Rome", {"gate": 42}]}, "private": "asthma"}`)
	require.NoError(f, f.store.Put(f.Context(), ada, "all", value))
	require.NoError(f, f.store.Put(f.Context(), ada, "trip", value, memory.Index("trip")))
	require.NoError(f, f.store.Put(f.Context(), ada, "none", value, memory.Index()))
	assert.ElementsMatch(f, []string{"all", "trip"}, f.find("rome"))
	assert.ElementsMatch(f, []string{"all", "trip"}, f.find("42"))
	assert.Equal(f, []string{"all"}, f.find("asthma"))
	assert.Len(f, f.find(""), 3)
}

func paging(f *fixture) {
	f.open(memory.WithEmbedder("topics", travel))
	for i := range 24 {
		f.put(ada, fmt.Sprint(i), "flight "+strings.Repeat("meal ", i%5)+strings.Repeat("flight ", i%3))
	}
	assert.Len(f, f.find(""), 10)
	oneDigit := func(it memory.Item) bool { return len(it.Key) == 1 }
	for _, q := range []memory.Query{{}, {Text: "flight"}, {Text: "flight", Match: memory.Words}, {Text: "plane", Match: memory.Meaning}} {
		q.Limit = 100
		all := f.keys(ada, q)
		require.Len(f, all, 24)
		var paged []string
		for q.Limit = 5; q.Offset < 30; q.Offset += q.Limit {
			paged = append(paged, f.keys(ada, q)...)
		}
		assert.Equal(f, all, paged)

		q.Where, q.Limit, q.Offset = oneDigit, 20, 3
		kept := f.keys(ada, q)
		assert.Len(f, kept, 7, "the filter comes before the offset")
		assert.False(f, slices.ContainsFunc(kept, func(key string) bool { return len(key) > 1 }))
	}
}

func meaning(f *fixture) {
	f.open(memory.WithEmbedder("topics", travel))
	f.put(ada, "flight", "Her flight was late")
	f.put(ada, "both", "A meal on the flight")
	f.put(ada, "bag", "Lost bag, tag QX7")
	f.put(ada, "hidden", "Another flight", memory.Index())

	hits := f.search(ada, memory.Query{Text: "plane", Match: memory.Meaning})
	require.Len(f, hits, 3)
	for i, want := range []float64{1, 1 / math.Sqrt2, 0} {
		assert.InDelta(f, want, hits[i].Score, 1e-4)
	}
	assert.Equal(f, []string{"flight", "both", "bag"}, f.find("plane"))
	assert.Equal(f, []string{"flight", "bag", "both"}, f.find("plane QX7"), "an exact word still counts")
	assert.Empty(f, f.keys(ada, memory.Query{Text: "plane", Match: memory.Words}))
}

func otherModel(f *fixture) {
	f.open()
	f.put(ada, "no vector", "flight")
	f.open(memory.WithEmbedder("old", travel))
	f.put(ada, "other name", "flight")
	f.open(memory.WithEmbedder("new", travel[:1]))
	f.put(ada, "other size", "flight")
	f.open(memory.WithEmbedder("new", travel))
	f.put(ada, "current", "flight")

	assert.Equal(f, []string{"current"}, f.find("plane"))
	assert.Len(f, f.find("flight"), 4)
}
