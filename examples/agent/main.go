// Agent is a durable support agent that looks up an order, and pauses for a
// person before it refunds it.
//
// It follows an offline script unless OPENROUTER_API_KEY or OPENAI_BASE_URL is set,
// and sends traces to Langfuse if LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY are.
package main

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/examples/internal/tempdb"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/tracing/langfuse"
)

type order struct {
	Number int `json:"number" jsonschema:"the order's number"`
}

var findOrder = chat.NewTool("find_order", "Describes an order.", func(_ context.Context, o order) (string, error) {
	if o.Number != 1042 {
		return "", chat.Refuse("there is no order %d", o.Number)
	}
	return "One teapot, $35, delivered yesterday.", nil
}).AsPure()

var refund = chat.NewTool("refund", "Refunds an order in full.", func(_ context.Context, o order) (string, error) {
	// A real one would hand graph.IdempotencyKey(ctx) to the payment service.
	return fmt.Sprintf("Order %d is refunded.", o.Number), nil
})

func build(model chat.Model, store checkpoint.Store, tracer *langfuse.Client) (*graph.Graph[chat.Conversation], error) {
	return nodes.Agent[chat.Conversation]{
		Name:   "support",
		Model:  model,
		System: "You help a shop's customers. Look an order up, and refund it if it arrived damaged.",
		Tools:  []chat.Tool{findOrder, nodes.Approve(refund)},
	}.Compile(graph.WithCheckpointer(store), tracer.Trace())
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	store, err := tempdb.Open(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	tracer, err := langfuse.FromEnv(langfuse.Config{}) // does nothing without Langfuse's keys
	if err != nil {
		return err
	}
	defer func() {
		if err := tracer.Close(ctx); err != nil {
			log.Print(err)
		}
	}()
	agent, err := build(model, store, tracer)
	if err != nil {
		return err
	}

	thread := agent.Thread("ticket-1")
	result, err := thread.Invoke(ctx, func(s *chat.Conversation) {
		s.Messages.Append(chat.User("Order 1042 arrived broken. Please refund it."))
	})
	for shown := 0; err == nil; {
		demo.Show(out, result.State.Messages.Get()[shown:]...)
		shown = result.State.Messages.Len()
		if len(result.Interrupts) == 0 {
			return nil
		}
		// The thread is now only rows in the database. Any process could resume it, days later.
		fmt.Fprintln(out, "-- paused for a person's approval, which this example gives --")
		result, err = thread.Resume(ctx, graph.Answers{result.Interrupts[0].ID: nodes.Approved()})
	}
	return err
}

func script() chat.Model {
	return chattest.Script(
		chattest.Call("find_order", `{"number":1042}`),
		chattest.Call("refund", `{"number":1042}`),
		chattest.Say("Sorry about the teapot. Your $35 is on its way back."),
	)
}

func main() { demo.Main(script(), run) }
