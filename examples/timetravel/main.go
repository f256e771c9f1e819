// Timetravel finds a past checkpoint of a thread, corrects the state there, and
// runs on from it. The thread keeps both branches.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

type invoice struct {
	Hours, Rate, Total graph.Value[int]
}

func lookUpRate(_ context.Context, s *invoice) error {
	s.Rate.Set(90)
	return nil
}

func bill(_ context.Context, s *invoice) error {
	s.Total.Set(s.Hours.Get() * s.Rate.Get())
	return nil
}

func build() (*graph.Graph[invoice], error) {
	b := graph.New[invoice]("invoice")
	b.AddNode("rate", lookUpRate)
	b.AddNode("bill", bill)
	b.AddEdge(graph.Start, "rate")
	b.AddEdge("rate", "bill")
	return b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
}

func run(ctx context.Context) error {
	g, err := build()
	if err != nil {
		return err
	}
	thread := g.Thread("INV-1")
	first, err := thread.Invoke(ctx, func(s *invoice) { s.Hours.Set(10) })
	if err != nil {
		return err
	}

	// What if the rate had been 75? Fork at the checkpoint before the bill.
	if _, err := thread.Update(ctx, func(s *invoice) { s.Rate.Set(75) }, graph.At(first.Parent)); err != nil {
		return err
	}
	if _, err := thread.Continue(ctx); err != nil {
		return err
	}

	for at, err := range thread.History(ctx) {
		if err != nil {
			return err
		}
		fmt.Printf("checkpoint %d after %d: rate %2d, total %3d, next %v\n",
			at.ID, at.Parent, at.State.Rate.Get(), at.State.Total.Get(), at.Next)
	}
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
