package worker_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/worker"
	"github.com/superstep-go/superstep/serve/worker/sqliteworker"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// An order and the run that ships it are stored together or not at all.
func ExampleWorker_EnqueueTx() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "worker"))
	defer os.RemoveAll(dir)
	store := must(sqlite.Open(ctx, filepath.Join(dir, "shop.db")))
	defer store.Close()
	must(store.DB().Exec(`CREATE TABLE orders (item TEXT)`))

	type Order struct {
		Item graph.Value[string] `json:"item"`
	}
	b := graph.New[Order]("order")
	b.AddNode("ship", func(_ context.Context, o *Order) error {
		fmt.Println("shipping a", o.Item.Get())
		return nil
	})
	b.AddEdge(graph.Start, "ship")
	g := must(b.Compile(graph.WithCheckpointer(store)))

	w := must(sqliteworker.New(ctx, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}}))
	defer w.Close()
	if err := w.Start(ctx); err != nil {
		log.Fatal(err)
	}

	tx := must(store.DB().Begin())
	must(tx.Exec(`INSERT INTO orders VALUES ('teapot')`))
	run := must(w.EnqueueTx(ctx, tx, worker.Request{
		Graph:  "order",
		Thread: "order-1042",
		Input:  []byte(`{"item": "teapot"}`),
	}))
	if err := tx.Commit(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(w.Wait(ctx, run)).Status)
	// Output:
	// shipping a teapot
	// succeeded
}

// One customer's backlog does not delay another customer.
func ExampleLimit() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "worker"))
	defer os.RemoveAll(dir)
	store := must(sqlite.Open(ctx, filepath.Join(dir, "reports.db")))
	defer store.Close()

	type Report struct {
		Title graph.Value[string] `json:"title"`
	}
	b := graph.New[Report]("report")
	b.AddNode("write", func(_ context.Context, r *Report) error {
		fmt.Println(r.Title.Get())
		return nil
	})
	b.AddEdge(graph.Start, "write")
	g := must(b.Compile(graph.WithCheckpointer(store)))

	config := worker.Config{
		Graphs:      []worker.Graph{worker.GraphOf(g)},
		GraphLimits: map[string]worker.Limit{"report": {Runs: 100, Per: time.Minute}},
		KeyLimit:    func(customer string) worker.Limit { return worker.Limit{Concurrency: 1} },
	}
	config.Concurrency = 1 // so that the output has one order
	w := must(sqliteworker.New(ctx, store, config))
	defer w.Close()

	var runs []worker.Run
	for _, customer := range []string{"ada", "ada", "ada", "bob"} {
		input := jsontext.Value(`{"title": "a report for ` + customer + `"}`)
		runs = append(runs, must(w.Enqueue(ctx, worker.Request{Graph: "report", Key: customer, Input: input})))
	}
	if err := w.Start(ctx); err != nil {
		log.Fatal(err)
	}
	for _, run := range runs {
		must(w.Wait(ctx, run))
	}
	// Output:
	// a report for ada
	// a report for bob
	// a report for ada
	// a report for ada
}
