// Replay runs a refund and prints the thread as a recording, which main_test.go
// replays against the code as it is today:
//
//	go run ./examples/replay > examples/replay/testdata/refund.json
//
// For a thread in a real database, "superstep export" writes the same file.
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/graph"
)

type refund struct {
	Euros, Dollars graph.Value[float64]
	ApprovedBy     graph.Value[string]
}

// A desk refunds euros in dollars. Over its limit, it asks a person.
type desk struct {
	limit        float64
	exchangeRate func(ctx context.Context, key string) (float64, error)
}

func (d desk) convert(ctx context.Context, r *refund) error {
	rate, err := graph.Once(ctx, "rate", d.exchangeRate) // a replay is fed the recorded rate
	if err != nil {
		return err
	}
	r.Dollars.Set(r.Euros.Get() * rate)
	return nil
}

func (d desk) overLimit(_ context.Context, r *refund) (string, error) {
	if r.Dollars.Get() > d.limit {
		return "approve", nil
	}
	return graph.End, nil
}

func approve(ctx context.Context, r *refund) error {
	name, err := graph.Interrupt[string](ctx, "Who approves?") // and the recorded answer
	if err != nil {
		return err
	}
	r.ApprovedBy.Set(name)
	return nil
}

func (d desk) build() (*graph.Graph[refund], error) {
	b := graph.New[refund]("refund")
	b.AddNode("convert", d.convert)
	b.AddNode("approve", approve)
	b.AddEdge(graph.Start, "convert")
	b.AddConditionalEdges("convert", d.overLimit, "approve", graph.End)
	return b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
}

func record(ctx context.Context, out io.Writer) error {
	g, err := desk{limit: 100, exchangeRate: func(context.Context, string) (float64, error) { return 1.25, nil }}.build()
	if err != nil {
		return err
	}
	thread := g.Thread("refund-1")
	if _, err := thread.Invoke(ctx, func(r *refund) { r.Euros.Set(96) }); err != nil {
		return err
	}
	if _, err := thread.Resume(ctx, "Dana"); err != nil {
		return err
	}
	file, err := dumpfile.Export(ctx, g.Checkpointer(), thread.ID())
	if err != nil {
		return err
	}
	return file.Write(out)
}

func main() {
	if err := record(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
