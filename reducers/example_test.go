package reducers_test

import (
	"context"
	"fmt"
	"log"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// longest is a reducer that keeps the longest text written, or the first of equals.
type longest struct{}

func (longest) Reduce(value, write string) (string, error) {
	if len(write) > len(value) {
		return write, nil
	}
	return value, nil
}

// A reducer of one's own is a type with a Reduce method, given to graph.Reduced.
func Example() {
	type State struct {
		Best graph.Reduced[string, string, longest]
	}
	b := graph.New[State]("drafts")
	for _, draft := range []string{"short", "much longer", "medium"} {
		b.AddNode(draft, func(_ context.Context, s *State) error {
			s.Best.Write(draft)
			return nil
		})
		b.AddEdge(graph.Start, draft)
	}
	g, err := b.Compile()
	if err != nil {
		log.Fatal(err)
	}
	result, err := g.Invoke(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Best.Get())
	// Output: much longer
}

func ExampleList() {
	var notes reducers.List[string]
	notes.Append("opened", "checked")
	notes.Append("paid")
	fmt.Println(notes.Get(), notes.At(1))
	notes.Overwrite("summary")
	fmt.Println(notes.Get())
	// Output:
	// [opened checked paid] checked
	// [summary]
}

func ExampleMap() {
	var prices reducers.Map[string, int]
	prices.Merge(map[string]int{"taxi": 40, "hotel": 200, "meal": 25})
	prices.Put("hotel", 180)
	prices.Delete("meal")
	for item, price := range prices.All() {
		fmt.Println(item, price)
	}
	// Output:
	// hotel 180
	// taxi 40
}

func ExampleSet() {
	var visited reducers.Set[string]
	visited.Add("Oslo", "Lima", "Oslo")
	fmt.Println(visited.Get(), visited.Has("Lima"))
	// Output: [Oslo Lima] true
}

func ExampleSum() {
	var cents reducers.Sum[int64]
	cents.Add(4000)
	cents.Add(250)
	fmt.Println(cents.Get())
	// Output: 4250
}

func ExampleMin() {
	var cheapest reducers.Min[int]
	fmt.Println(cheapest.Get())
	cheapest.Offer(200)
	cheapest.Offer(180)
	fmt.Println(cheapest.Get())
	// Output:
	// 0 false
	// 180 true
}

func ExampleMax() {
	var risk reducers.Max[float64]
	risk.Offer(0.7)
	risk.Offer(0.2)
	fmt.Println(risk.Get())
	// Output: 0.7 true
}

type Todo struct {
	ID   string
	Done bool
}

func (t Todo) Key() string { return t.ID }

func ExampleByID() {
	var todos reducers.ByID[Todo]
	todos.Upsert(Todo{ID: "read"}, Todo{ID: "call"}, Todo{ID: "pay"})
	todos.Upsert(Todo{ID: "read", Done: true})
	todos.Remove("call")
	fmt.Println(todos.Get())
	// Output: [{read true} {pay false}]
}
