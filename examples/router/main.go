// Router has a model sort each question, and sends it to the specialist for its topic.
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

type state struct {
	chat.Conversation
	Topic graph.Value[string]
}

// The enum keeps the model to topics that have a node.
type sorting struct {
	Topic string `json:"topic" enum:"billing,technical,other"`
}

func decline(_ context.Context, s *state) error {
	s.Messages.Append(chat.Assistant("I can help only with bills and with the app."))
	return nil
}

func build(model chat.Model) (*graph.Graph[state], error) {
	specialist := func(system string) graph.Node[state] {
		return nodes.Agent[state]{Model: model, System: system}.ModelNode()
	}
	b := graph.New[state]("router")
	b.AddNode("classify", func(ctx context.Context, s *state) error {
		sorted, _, err := nodes.Extract[sorting](ctx, "topic", model, chat.Request{
			System:   "Name the topic of this question to a software company.",
			Messages: s.Messages.Get(),
		})
		s.Topic.Set(sorted.Topic) // a node that fails writes nothing
		return err
	})
	b.AddNode("billing", specialist("You answer questions on bills, briefly. Invoices are under Account > Billing."))
	b.AddNode("technical", specialist("You solve problems with the app, briefly. Version 4.2 cures a crash at start-up."))
	b.AddNode("other", decline)
	b.AddEdge(graph.Start, "classify")
	b.AddConditionalEdges("classify", func(_ context.Context, s *state) (string, error) {
		return s.Topic.Get(), nil
	}, "billing", "technical", "other")
	return b.Compile(graph.WithNodeDefaults(graph.Retry{Attempts: 3}))
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	g, err := build(model)
	if err != nil {
		return err
	}
	for _, question := range []string{"Where is my invoice?", "The app crashes as it starts.", "Will it rain?"} {
		result, err := g.Invoke(ctx, func(s *state) { s.Messages.Append(chat.User(question)) })
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%q -> %s: %q\n", question, result.State.Topic.Get(), result.State.Messages.Last().Text)
	}
	return nil
}

func script() *chattest.Scripted {
	return chattest.Script(
		chattest.Say(`{"topic":"billing"}`), chattest.Say("Under Account > Billing."),
		chattest.Say(`{"topic":"technical"}`), chattest.Say("Please update to version 4.2."),
		chattest.Say(`{"topic":"other"}`),
	)
}

func main() { demo.Main(script(), run) }
