// Mapreduce counts the words of any number of documents, with one task for each,
// and adds up the counts in a reducer of its own.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type counts = map[string]int

// addCounts is a reducer: it folds each task's write into the channel's value.
type addCounts struct{}

func (addCounts) Reduce(total, more counts) (counts, error) {
	for word, n := range total {
		more[word] += n // a reducer gets copies, and may change them
	}
	return more, nil
}

type state struct {
	Documents reducers.List[string]
	Counts    graph.Reduced[counts, counts, addCounts]
	Commonest graph.Value[[]string]
}

// counter names the worker, and the type of its argument.
const counter graph.Target[string] = "count"

func split(ctx context.Context, s *state) error { return counter.Send(ctx, s.Documents.Get()...) }

func count(_ context.Context, s *state, document string) error {
	found := counts{}
	for word := range strings.FieldsFuncSeq(document, func(r rune) bool { return !unicode.IsLetter(r) }) {
		found[strings.ToLower(word)]++
	}
	s.Counts.Write(found)
	return nil
}

// rank runs once, in the step after all the counting.
func rank(_ context.Context, s *state) error {
	total := s.Counts.Get()
	words := slices.SortedFunc(maps.Keys(total), func(a, b string) int {
		return cmp.Or(total[b]-total[a], cmp.Compare(a, b))
	})
	s.Commonest.Set(words[:min(3, len(words))])
	return nil
}

func build() (*graph.Graph[state], error) {
	b := graph.New[state]("words")
	b.AddNode("split", split, graph.GoesTo("count"))
	graph.AddWorker(b, counter, count)
	b.AddNode("rank", rank)
	b.AddEdge(graph.Start, "split")
	b.AddEdge("count", "rank")
	return b.Compile(graph.WithMaxConcurrency(8))
}

func main() {
	g, err := build()
	if err != nil {
		log.Fatal(err)
	}
	result, err := g.Invoke(context.Background(), func(s *state) {
		s.Documents.Append("Late flight, lost bag.", "Bag found; bag damaged.", "Flight late, late again. Bag?")
	})
	if err != nil {
		log.Fatal(err)
	}
	total := result.State.Counts.Get()
	for _, word := range result.State.Commonest.Get() {
		fmt.Println(total[word], word)
	}
}
