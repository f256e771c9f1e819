// Parallel prices a trip on three branches at once. They write the same channels,
// and reducers merge the writes in an order that does not depend on timing.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type trip struct {
	Nights  graph.Value[int]      // one writer in a step; two would be an error
	Lines   reducers.List[string] // these three take any number of writers
	Total   reducers.Sum[int]
	Dearest reducers.Max[int]
	Summary graph.Value[string]
}

func price(item string, once, nightly int) graph.Node[trip] {
	return func(_ context.Context, t *trip) error {
		dollars := once + nightly*t.Nights.Get()
		t.Lines.Append(fmt.Sprintf("%s $%d", item, dollars))
		t.Total.Add(dollars)
		t.Dearest.Offer(dollars)
		return nil
	}
}

func summarize(_ context.Context, t *trip) error {
	dearest, _ := t.Dearest.Get()
	t.Summary.Set(fmt.Sprintf("$%d in all; the dearest item is $%d", t.Total.Get(), dearest))
	return nil
}

func build() (*graph.Graph[trip], error) {
	b := graph.New[trip]("trip")
	b.AddNode("hotel", price("hotel", 0, 120))
	b.AddNode("flight", price("flight", 310, 0))
	b.AddNode("luggage", price("luggage", 45, 0))
	b.AddNode("car", price("car", 0, 40))
	b.AddNode("summarize", summarize)
	b.AddEdge(graph.Start, "hotel")
	b.AddEdge(graph.Start, "flight")
	b.AddEdge(graph.Start, "car")
	b.AddEdge("flight", "luggage")
	// With three plain edges, summarize would run twice: luggage ends a step later.
	b.AddJoin([]string{"hotel", "luggage", "car"}, "summarize")
	return b.Compile()
}

func main() {
	g, err := build()
	if err != nil {
		log.Fatal(err)
	}
	result, err := g.Invoke(context.Background(), func(t *trip) { t.Nights.Set(3) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n%s\n", result.State.Lines.Get(), result.State.Summary.Get())
}
