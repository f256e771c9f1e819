// Rag answers questions from a handbook. An assistant hands each to a research
// sub-agent, which searches, and rephrases when a search misses. What it finds is
// scored beside what one search for the question's own words finds.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/examples/internal/tempdb"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/reducers"
)

type state struct {
	chat.Conversation
	Sources reducers.Set[string] // the pages retrieved, in the order first found
}

type query struct {
	Text string `json:"text"`
}

func build(model chat.Model, pages *memory.Store) (*graph.Graph[state], error) {
	researcher, err := nodes.Agent[state]{
		Name: "researcher", Model: model,
		System: "Search the staff handbook until every part of the question is answered, with other words " +
			"if a search misses. Report the facts, each with its [page].",
		Tools: []chat.Tool{nodes.StateTool("search", "Searches the handbook by keywords.",
			func(ctx context.Context, s *state, q query) (string, error) {
				keys, text, err := search(ctx, pages, q.Text)
				s.Sources.Add(keys...)
				return text, err
			})},
	}.Compile()
	if err != nil {
		return nil, err
	}

	// The researcher has a state of its own, so the pages that it reads stay out of
	// the assistant's context. This is nodes.AgentTool, but for handing back Sources.
	research := nodes.StateTool("research", "Has a researcher look a question up in the handbook.",
		func(ctx context.Context, s *state, q query) (string, error) {
			found, err := researcher.Call(ctx, "research", func(r *state) { r.Messages.Append(chat.User(q.Text)) })
			if err != nil {
				return "", err
			}
			s.Sources.Add(found.Sources.Get()...)
			return found.Messages.Last().Text, nil
		})
	return nodes.Agent[state]{
		Name: "assistant", Model: model,
		System:      "Answer questions from staff by research alone, and cite each [page].",
		Tools:       []chat.Tool{research},
		ToolOptions: []graph.NodeOption{graph.Calls(researcher)},
	}.Compile()
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	db, err := tempdb.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	pages, err := shelve(ctx, db.DB())
	if err != nil {
		return err
	}
	g, err := build(model, pages)
	if err != nil {
		return err
	}

	var single, agentic score
	for _, q := range questions {
		keys, _, err := search(ctx, pages, q.text)
		if err != nil {
			return err
		}
		single.add(keys, q.relevant)
		result, err := g.Invoke(ctx, func(s *state) { s.Messages.Append(chat.User(q.text)) })
		if err != nil {
			return err
		}
		agentic.add(result.State.Sources.Get(), q.relevant)
		fmt.Fprintf(out, "%s\n  %q\n", q.text, result.State.Messages.Last().Text)
	}
	fmt.Fprintf(out, "one search  %v\nresearcher  %v\n", single, agentic)
	return nil
}

func main() { demo.Main(script(), run) }
