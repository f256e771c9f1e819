// Supervisor gives the turn to one of two agents until the work is done. All
// three share one conversation, and each has tools of its own.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

type product struct {
	Name string `json:"name" enum:"teapot,kettle"`
}

var sales = chat.NewTool("sales", "Counts last month's sales.", func(_ context.Context, p product) (int, error) {
	return map[string]int{"teapot": 412, "kettle": 96}[p.Name], nil
}).AsPure()

func build(model chat.Model) (*graph.Graph[chat.Conversation], error) {
	b := graph.New[chat.Conversation]("team")
	for _, member := range []nodes.Agent[chat.Conversation]{
		{Name: "analyst", Model: model, System: "You look figures up and report them, nothing more.", Tools: []chat.Tool{sales}},
		{Name: "writer", Model: model, System: "You write a slogan from the analyst's figures."},
	} {
		agent, err := member.Compile()
		if err != nil {
			return nil, err
		}
		b.AddSubgraph(member.Name, agent)
		b.AddEdge(member.Name, "supervisor")
	}

	supervisor, err := nodes.Agent[chat.Conversation]{
		Name: "supervisor", Model: model,
		System: "Hand the work to your team, one at a time. When it is done, answer the user.",
		Tools: []chat.Tool{
			nodes.HandOff[chat.Conversation]("analyst", "The analyst looks up sales figures."),
			nodes.HandOff[chat.Conversation]("writer", "The writer turns figures into slogans."),
		},
	}.Compile()
	if err != nil {
		return nil, err
	}
	// A hand-off jumps to a member. A plain reply jumps nowhere, and so ends the run.
	b.AddSubgraph("supervisor", supervisor, graph.GoesTo("analyst", "writer"))
	b.AddEdge(graph.Start, "supervisor")
	return b.Compile(graph.WithStepLimit(20))
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	g, err := build(model)
	if err != nil {
		return err
	}
	result, err := g.Invoke(ctx, func(s *chat.Conversation) {
		s.Messages.Append(chat.User("I need a slogan for our teapot, with a real figure in it."))
	})
	if err != nil {
		return err
	}
	for m := range result.State.Messages.All() {
		if m.Role == chat.RoleAssistant && m.Text != "" {
			fmt.Fprintf(out, "%-10s  %q\n", m.Name, m.Text)
		}
	}
	return nil
}

func script() *chattest.Scripted {
	return chattest.Script(
		chattest.Say("First the figures.").Call("hand_off_to_analyst", `{}`),
		chattest.Call("sales", `{"name":"teapot"}`), chattest.Say("We sold 412 teapots last month."),
		chattest.Say("Now the words.").Call("hand_off_to_writer", `{}`),
		chattest.Say("412 kitchens can't be wrong."),
		chattest.Say("Your slogan: 412 kitchens can't be wrong."),
	)
}

func main() { demo.Main(script(), run) }
