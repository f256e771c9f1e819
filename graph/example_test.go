package graph_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// must keeps the examples short. A real program handles the error.
func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// State is the state of most examples.
type State struct {
	Amount graph.Value[int]      `json:"amount"`
	Notes  reducers.List[string] `json:"notes"`
}

// note returns a node that adds text to the notes.
func note(text string) graph.Node[State] {
	return func(_ context.Context, s *State) error {
		s.Notes.Append(text)
		return nil
	}
}

func Example() {
	ctx := context.Background()
	review := func(ctx context.Context, s *State) error {
		s.Notes.Append(fmt.Sprintf("reviewed $%d", s.Amount.Get()))
		return nil
	}

	b := graph.New[State]("claim")
	b.AddNode("review", review)
	b.AddNode("pay", note("paid"))
	b.AddEdge(graph.Start, "review")
	b.AddEdge("review", "pay")
	g, err := b.Compile()
	if err != nil {
		log.Fatal(err)
	}

	result, err := g.Invoke(ctx, func(s *State) { s.Amount.Set(420) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Notes.Get())
	// Output: [reviewed $420 paid]
}

// A node is a plain function, so a test can call it on a zero state.
func ExampleNode() {
	var s State
	err := note("checked")(context.Background(), &s)
	fmt.Println(s.Notes.Get(), err)
	// Output: [checked] <nil>
}

func ExampleValue_Update() {
	var prices graph.Value[map[string]int]
	prices.Set(map[string]int{"taxi": 40})

	prices.Get()["taxi"] = 0                                       // changes only a copy
	prices.Update(func(p *map[string]int) { (*p)["hotel"] = 180 }) // is a write
	fmt.Println(prices.Get())
	// Output: map[hotel:180 taxi:40]
}

func ExampleEphemeral() {
	type State struct{ Hint graph.Ephemeral[string] }
	read := func(_ context.Context, s *State) error {
		fmt.Printf("%q\n", s.Hint.Get())
		return nil
	}
	b := graph.New[State]("hints")
	b.AddNode("first", read)
	b.AddNode("second", read)
	b.AddEdge(graph.Start, "first")
	b.AddEdge("first", "second")
	must(must(b.Compile()).Invoke(context.Background(), func(s *State) { s.Hint.Set("be brief") }))
	// Output:
	// "be brief"
	// ""
}

func ExampleBuilder_Compile() {
	b := graph.New[State]("claim")
	b.AddNode("review", note("reviewed"))
	b.AddEdge("review", "py")
	_, err := b.Compile()
	fmt.Println(err)
	// Output:
	// graph "claim": the edge from "review" leads to unknown node "py"
	// there is no entry; add an edge from graph.Start
}

func ExampleBuilder_AddConditionalEdges() {
	b := graph.New[State]("claim")
	b.AddNode("review", note("reviewed"))
	b.AddNode("refer", note("referred"))
	b.AddNode("pay", note("paid"))
	b.AddEdge(graph.Start, "review")
	b.AddConditionalEdges("review", func(_ context.Context, s *State) (string, error) {
		if s.Amount.Get() > 1000 {
			return "refer", nil
		}
		return "pay", nil
	}, "refer", "pay")

	g := must(b.Compile())
	for _, amount := range []int{420, 1250} {
		fmt.Println(must(g.Invoke(context.Background(), func(s *State) { s.Amount.Set(amount) })).State.Notes.Get())
	}
	// Output:
	// [reviewed paid]
	// [reviewed referred]
}

func ExampleBuilder_AddJoin() {
	b := graph.New[State]("claim")
	for _, name := range []string{"policy", "receipts", "totals", "decide"} {
		b.AddNode(name, note(name))
	}
	b.AddEdge(graph.Start, "policy")
	b.AddEdge(graph.Start, "receipts")
	b.AddEdge("receipts", "totals")
	b.AddJoin([]string{"policy", "totals"}, "decide")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: [policy receipts totals decide]
}

func ExampleDeferred() {
	b := graph.New[State]("claim")
	b.AddNode("audit", note("audit"), graph.Deferred())
	b.AddNode("review", note("review"))
	b.AddNode("pay", note("pay"))
	b.AddEdge(graph.Start, "audit")
	b.AddEdge(graph.Start, "review")
	b.AddEdge("review", "pay")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: [review pay audit]
}

func ExampleGoto() {
	b := graph.New[State]("claim")
	b.AddNode("triage", func(ctx context.Context, s *State) error {
		s.Notes.Append("looks odd")
		return graph.Goto(ctx, "investigate")
	}, graph.GoesTo("investigate"))
	b.AddNode("investigate", note("investigated"))
	b.AddEdge(graph.Start, "triage")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: [looks odd investigated]
}

func ExampleTarget_Send() {
	b := graph.New[State]("claim")
	const check graph.Target[string] = "check"
	b.AddNode("split", func(ctx context.Context, _ *State) error {
		return check.Send(ctx, "hotel", "taxi", "meal")
	}, graph.GoesTo("check"))
	graph.AddWorker(b, check, func(_ context.Context, s *State, receipt string) error {
		s.Notes.Append(receipt + " ok")
		return nil
	})
	b.AddNode("total", note("total"))
	b.AddEdge(graph.Start, "split")
	b.AddEdge("check", "total")

	result := must(must(b.Compile()).Invoke(context.Background(), nil, graph.WithMaxConcurrency(2)))
	fmt.Printf("%q\n", result.State.Notes.Get())
	// Output: ["hotel ok" "taxi ok" "meal ok" "total"]
}

func ExampleParallel() {
	b := graph.New[State]("claim")
	b.AddNode("look up", func(ctx context.Context, s *State) error {
		return graph.Parallel(ctx, s,
			graph.Branch[State]{Key: "policy", Run: note("policy")},
			graph.Branch[State]{Key: "history", Run: note("history")},
		)
	})
	b.AddEdge(graph.Start, "look up")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: [policy history]
}

func ExampleCache() {
	b := graph.New[State]("claim")
	byAmount := func(s *State) string { return strconv.Itoa(s.Amount.Get()) }
	b.AddNode("quote", func(_ context.Context, s *State) error {
		fmt.Println("quoting", s.Amount.Get())
		return nil
	}, graph.Cache(time.Hour, byAmount))
	b.AddEdge(graph.Start, "quote")

	g := must(b.Compile())
	for _, amount := range []int{420, 420, 1250} {
		must(g.Invoke(context.Background(), func(s *State) { s.Amount.Set(amount) }))
	}
	// Output:
	// quoting 420
	// quoting 1250
}

func ExampleWithMiddleware() {
	logged := graph.WithMiddleware(func(ctx context.Context, task graph.Task, next func(context.Context) error) error {
		err := next(ctx)
		fmt.Println("step", task.Step, task.Node, err)
		return err
	})
	must(must(twoSteps().Compile(logged)).Invoke(context.Background(), nil))
	// Output:
	// step 1 review <nil>
	// step 2 pay <nil>
}

func ExampleWithRunMiddleware() {
	logged := graph.WithRunMiddleware(func(ctx context.Context, at graph.Place, next func(context.Context) (graph.Status, error)) (graph.Status, error) {
		status, err := next(ctx)
		fmt.Println(at.Graph, "is", status)
		return status, err
	})
	must(must(twoSteps().Compile(logged)).Invoke(context.Background(), nil))
	// Output: claim is done
}

// twoSteps starts the graph review -> pay.
func twoSteps() *graph.Builder[State] {
	b := graph.New[State]("claim")
	b.AddNode("review", note("reviewed"))
	b.AddNode("pay", note("paid"))
	b.AddEdge(graph.Start, "review")
	b.AddEdge("review", "pay")
	return b
}

func ExampleGraph_Input() {
	g := must(twoSteps().Compile())
	input := must(g.Input([]byte(`{"amount": 420, "notes": ["filed"]}`)))
	result := must(g.Invoke(context.Background(), input))
	fmt.Printf("%s\n", must(json.Marshal(result.State)))
	// Output: {"amount":420,"notes":["filed","reviewed","paid"]}
}

func ExampleGraph_Mermaid() {
	fmt.Print(must(twoSteps().Compile()).Mermaid())
	// Output:
	// flowchart TD
	//   n1([start])
	//   n2["pay"]
	//   n3["review"]
	//   n1 --> n3
	//   n3 --> n2
}
