package graph_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/superstep-go/superstep/graph"
)

func ExampleThread_Stream() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")

	for event, err := range thread.Stream(graph.Updates).Invoke(ctx, nil) {
		if err != nil {
			log.Fatal(err)
		}
		switch e := event.(type) {
		case graph.UpdateEvent[State]:
			fmt.Println(e.Node, e.State.Notes.Get())
		case graph.ResultEvent[State]:
			fmt.Println(e.Result.Status)
		}
	}
	// Output:
	// review [reviewed]
	// pay [reviewed paid]
	// done
}

func ExampleEmit() {
	child := graph.New[State]("writer")
	child.AddNode("write", func(ctx context.Context, _ *State) error {
		for token := range strings.FieldsSeq("Dear customer") {
			graph.Emit(ctx, token)
		}
		return nil
	})
	child.AddEdge(graph.Start, "write")
	b := graph.New[State]("claim")
	b.AddSubgraph("letter", must(child.Compile()))
	b.AddEdge(graph.Start, "letter")

	for event, err := range must(b.Compile()).Stream(graph.Custom).Invoke(context.Background(), nil) {
		if e, ok := must(event, err).(graph.CustomEvent); ok {
			fmt.Println(e.Path, e.Node, e.Value)
		}
	}
	// Output:
	// [letter] write Dear
	// [letter] write customer
}
