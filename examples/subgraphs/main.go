// Subgraphs uses two graphs as nodes of a third: one on its parent's state, and
// one on a state of its own, which pauses the whole thread to ask a question.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type order struct {
	Dollars graph.Value[int]
	Log     reducers.List[string]
}

// A payment knows nothing of orders.
type payment struct {
	Cents   graph.Value[int]
	Receipt graph.Value[string]
}

func note(text string) graph.Node[order] {
	return func(_ context.Context, o *order) error {
		o.Log.Append(text)
		return nil
	}
}

func charge(ctx context.Context, p *payment) error {
	card, err := graph.Interrupt[string](ctx, "Which card?")
	if err != nil {
		return err
	}
	p.Receipt.Set(fmt.Sprintf("charged %d cents to %s", p.Cents.Get(), card))
	return nil
}

func build() (*graph.Graph[order], error) {
	p := graph.New[payment]("payment")
	p.AddNode("charge", charge)
	p.AddEdge(graph.Start, "charge")
	paying, err := p.Compile()
	if err != nil {
		return nil, err
	}

	s := graph.New[order]("shipping")
	s.AddNode("pack", note("packed"))
	s.AddNode("post", note("posted"))
	s.AddEdge(graph.Start, "pack")
	s.AddEdge("pack", "post")
	shipping, err := s.Compile()
	if err != nil {
		return nil, err
	}

	b := graph.New[order]("order")
	graph.AddNested(b, "pay", paying,
		func(o *order, p *payment) { p.Cents.Set(100 * o.Dollars.Get()) },
		func(p *payment, o *order) { o.Log.Append(p.Receipt.Get()) })
	b.AddSubgraph("ship", shipping)
	b.AddEdge(graph.Start, "pay")
	b.AddEdge("pay", "ship")
	return b.Compile(graph.WithCheckpointer(checkpoint.NewMemory())) // which the subgraphs share
}

func main() {
	g, err := build()
	if err != nil {
		log.Fatal(err)
	}
	ctx, thread := context.Background(), g.Thread("order-1")
	result, err := thread.Invoke(ctx, func(o *order) { o.Dollars.Set(35) })
	if err != nil {
		log.Fatal(err)
	}
	asked := result.Interrupts[0]
	fmt.Println(asked.Node, "in", asked.Path, "asks", asked.Value)

	if result, err = thread.Resume(ctx, "Visa"); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", result.State.Log.Get())
}
