// Approval pauses an order in one process and finishes it in another:
//
//	approval orders.db order
//	approval orders.db approve    (or reject)
//
// With no arguments it runs those two commands, on a temporary file.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
)

type order struct{ Outcome graph.Value[string] }

func review(ctx context.Context, o *order) error {
	// The node runs again from here after the answer, but Once keeps its result.
	price, err := graph.Once(ctx, "quote", func(context.Context, string) (int, error) {
		fmt.Println("asking the supplier for a quote")
		return 1800, nil
	})
	if err != nil {
		return err
	}
	approved, err := graph.Interrupt[bool](ctx, fmt.Sprintf("Buy a laptop for $%d?", price))
	if err != nil {
		return err
	}
	o.Outcome.Set("rejected")
	if approved {
		o.Outcome.Set(fmt.Sprintf("bought for $%d", price))
	}
	return nil
}

func build(store checkpoint.Store) (*graph.Graph[order], error) {
	b := graph.New[order]("order")
	b.AddNode("review", review)
	b.AddEdge(graph.Start, "review")
	return b.Compile(graph.WithCheckpointer(store))
}

func run(ctx context.Context, path, command string) error {
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	g, err := build(store)
	if err != nil {
		return err
	}
	var result *graph.Snapshot[order]
	if thread := g.Thread("PO-1"); command == "order" {
		result, err = thread.Invoke(ctx, nil)
	} else {
		result, err = thread.Resume(ctx, command == "approve")
	}
	if err != nil {
		return err
	}
	if result.Status == graph.Interrupted {
		fmt.Println("waiting:", result.Interrupts[0].Value)
	} else {
		fmt.Println("done:", result.State.Outcome.Get())
	}
	return nil
}

func main() {
	err := errors.New("usage: approval [FILE order|approve|reject]")
	if args := os.Args[1:]; len(args) == 0 {
		err = demonstrate("order", "approve")
	} else if len(args) == 2 && slices.Contains([]string{"order", "approve", "reject"}, args[1]) {
		err = run(context.Background(), args[0], args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}
