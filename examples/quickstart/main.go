// Quickstart reviews a claim, pauses for a person to sign it off, and pays it.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// State is what the nodes share.
type State struct {
	Amount graph.Value[int]      // holds the last value written
	Notes  reducers.List[string] // appends what is written
}

func review(_ context.Context, s *State) error {
	s.Notes.Append("reviewed")
	return nil
}

func overLimit(_ context.Context, s *State) (string, error) {
	if s.Amount.Get() > 1000 {
		return "approval", nil
	}
	return "pay", nil
}

func approval(ctx context.Context, s *State) error {
	name, err := graph.Interrupt[string](ctx, fmt.Sprintf("Who signs off $%d?", s.Amount.Get()))
	if err != nil {
		return err // the thread pauses here until it gets an answer
	}
	s.Notes.Append("signed off by " + name)
	return nil
}

func pay(_ context.Context, s *State) error {
	s.Notes.Append(fmt.Sprintf("paid $%d", s.Amount.Get()))
	return nil
}

func main() {
	b := graph.New[State]("claim")
	b.AddNode("review", review)
	b.AddNode("approval", approval)
	b.AddNode("pay", pay)
	b.AddEdge(graph.Start, "review")
	b.AddConditionalEdges("review", overLimit, "approval", "pay")
	b.AddEdge("approval", "pay")
	g, err := b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
	if err != nil {
		log.Fatal(err)
	}

	ctx, thread := context.Background(), g.Thread("CLM-1")
	result, err := thread.Invoke(ctx, func(s *State) { s.Amount.Set(1250) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Interrupts[0].Value)

	// With a SQLite or Postgres store, this can be days later, in another process.
	result, err = thread.Resume(ctx, "Dana")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %q\n", result.Status, result.State.Notes.Get())
}
