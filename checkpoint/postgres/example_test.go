package postgres_test

import (
	"context"
	"log"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/graph"
)

// A payment is stored in the same transaction as the step that makes it.
func ExampleOnCommit() { //nolint:testableexamples // it needs a database
	ctx := context.Background()
	store, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	type State struct{}
	b := graph.New[State]("refund")
	b.AddNode("pay", func(ctx context.Context, _ *State) error {
		return postgres.OnCommit(ctx, func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `INSERT INTO payments VALUES ($1)`, 4200)
			return err
		})
	})
	b.AddEdge(graph.Start, "pay")
	g, err := b.Compile(graph.WithCheckpointer(store))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := g.Thread("order-1").Invoke(ctx, nil); err != nil {
		log.Fatal(err)
	}
}
