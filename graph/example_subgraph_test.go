package graph_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/superstep-go/superstep/graph"
)

func ExampleBuilder_AddSubgraph() {
	child := must(twoSteps().Compile())

	b := graph.New[State]("office")
	b.AddNode("open", note("opened"))
	b.AddSubgraph("handle", child)
	b.AddEdge(graph.Start, "open")
	b.AddEdge("open", "handle")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: [opened reviewed paid]
}

func ExampleAddNested() {
	type Exchange struct{ Euros, Dollars graph.Value[int] }
	inner := graph.New[Exchange]("exchange")
	inner.AddNode("convert", func(_ context.Context, s *Exchange) error {
		s.Dollars.Set(s.Euros.Get() * 11 / 10)
		return nil
	})
	inner.AddEdge(graph.Start, "convert")
	exchange := must(inner.Compile())

	b := graph.New[State]("claim")
	graph.AddNested(b, "to dollars", exchange,
		func(parent *State, child *Exchange) { child.Euros.Set(parent.Amount.Get()) },
		func(child *Exchange, parent *State) { parent.Amount.Set(child.Dollars.Get()) },
	)
	b.AddEdge(graph.Start, "to dollars")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), func(s *State) { s.Amount.Set(100) })).State.Amount.Get())
	// Output: 110
}

func ExampleGraph_Call() {
	child := must(twoSteps().Compile())

	b := graph.New[State]("office")
	b.AddNode("handle", func(ctx context.Context, s *State) error {
		final, err := child.Call(ctx, "first claim", func(c *State) { c.Amount.Set(420) })
		if err != nil {
			return err
		}
		s.Notes.Append(strings.Join(final.Notes.Get(), " and "))
		return nil
	}, graph.Calls(child))
	b.AddEdge(graph.Start, "handle")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: [reviewed and paid]
}

func ExampleParent() {
	junior := graph.New[State]("junior")
	junior.AddNode("hand off", func(ctx context.Context, _ *State) error {
		return graph.Parent(ctx, func(ctx context.Context, parent *State) error {
			parent.Notes.Append("too hard")
			return graph.Goto(ctx, "senior")
		})
	})
	junior.AddEdge(graph.Start, "hand off")

	b := graph.New[State]("office")
	b.AddSubgraph("junior", must(junior.Compile()), graph.GoesTo("senior"))
	b.AddNode("senior", note("settled"))
	b.AddEdge(graph.Start, "junior")
	fmt.Printf("%q\n", must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: ["too hard" "settled"]
}

func ExampleGraph_Inspect() {
	ctx := context.Background()
	child := must(twoSteps().Compile(graph.PauseBefore("pay")))
	b := graph.New[State]("office")
	b.AddSubgraph("handle", child)
	b.AddEdge(graph.Start, "handle")
	thread := must(b.Compile(inMemory())).Thread("CLM-1")

	paused := must(thread.Invoke(ctx, nil))
	for s, err := range child.Inspect(ctx, paused.Subgraphs[0]) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(s.State.Notes.Get(), "next", s.Next)
	}
	// Output:
	// [reviewed] next [pay]
	// [] next [review]
}

// A node may run another graph on a thread of its own, which then pauses and
// resumes by itself.
func Example_dispatcher() {
	ctx := context.Background()
	claims := must(withApproval().Compile(inMemory()))

	b := graph.New[State]("dispatcher")
	b.AddNode("dispatch", func(ctx context.Context, s *State) error {
		result, err := claims.Thread("CLM-1").Invoke(ctx, nil, graph.WithRequestID(graph.IdempotencyKey(ctx)))
		if err != nil {
			return err
		}
		s.Notes.Append("CLM-1 is " + string(result.Status))
		return nil
	})
	b.AddEdge(graph.Start, "dispatch")
	result := must(must(b.Compile(inMemory())).Thread("monday").Invoke(ctx, nil))
	fmt.Println(result.Status, result.State.Notes.Get())
	// Output: done [CLM-1 is interrupted]
}
