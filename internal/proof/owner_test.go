package proof_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/graph"
)

// signing is one node, which calls hold and then signs in the way that its thread
// is named for. It pays no heed to its context, as the worst of nodes would.
func signing(store checkpoint.Store, name string, hold func()) *graph.Graph[journal] {
	b := graph.New[journal]("signing")
	b.AddNode("sign", func(ctx context.Context, s *journal) (err error) {
		hold()
		task, _ := graph.TaskOf(ctx)
		signed := name
		switch way, _, _ := strings.Cut(task.Thread, " "); way {
		case "once":
			signed, err = graph.Once(ctx, "sign", func(context.Context, string) (string, error) { return name, nil })
		case "hook":
			err = book(ctx, task.Thread, name)
		}
		s.Lines.Append(signed)
		return err
	})
	b.AddEdge(graph.Start, "sign")
	return must(b.Compile(graph.WithCheckpointer(store)))
}

// owner starts each thread that it is given, and holds in the node until the next order.
func owner(ctx context.Context, store *postgres.Store, name string, orders *bufio.Scanner) error {
	g := signing(store, name, func() {
		fmt.Println("holding")
		orders.Scan()
	})
	for orders.Scan() {
		_, err := g.Thread(orders.Text()).Invoke(ctx, nil, graph.WithLeaseTTL(shortLease))
		if errors.Is(err, checkpoint.ErrLeaseLost) {
			fmt.Println("lease lost")
		} else {
			fmt.Println("returned", err)
		}
	}
	return orders.Err()
}
