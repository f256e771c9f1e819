// Soap is an agent whose tool calls a SOAP 1.1 service, here a local stand-in that
// is busy at first. The step is retried if a fault's code blames the server.
//
// It follows an offline script unless OPENROUTER_API_KEY or OPENAI_BASE_URL is set.
package main

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"net/http/httptest"
	"time"

	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

type getOrders struct {
	XMLName  xml.Name `xml:"urn:example:orders GetOrders" json:"-"`
	Customer string   `xml:"Customer" json:"customer" jsonschema:"the customer's id, such as C-1"`
}

type getOrdersResponse struct {
	XMLName xml.Name `xml:"urn:example:orders GetOrdersResponse" json:"-"`
	// XML has no arrays. A slice makes none, one and many a list alike.
	Orders []order `xml:"Order" json:"orders"`
}

type order struct {
	ID     string `xml:"id,attr" json:"id"`
	Status string `xml:"Status" json:"status"`
}

func ordersTool(url string) chat.Tool {
	return chat.NewTool("get_orders", "Lists a customer's orders.", func(ctx context.Context, req getOrders) (getOrdersResponse, error) {
		response, err := call[getOrdersResponse](ctx, url, "urn:example:orders#GetOrders", req)
		if f, ok := errors.AsType[*fault](err); ok && f.class() == "Client" {
			err = chat.Refuse("%s", f.Reason) // the model may be able to put it right
		}
		return response, err
	}).AsPure()
}

func build(model chat.Model, url string) (*graph.Graph[chat.Conversation], error) {
	return nodes.Agent[chat.Conversation]{
		Name:   "orders",
		Model:  model,
		System: "You tell a shop's staff where their customers' orders are.",
		Tools:  []chat.Tool{ordersTool(url)},
		// The operation only reads, so it is also safe to repeat when no answer came.
		ToolOptions: []graph.NodeOption{graph.Retry{Attempts: 3, Delay: 100 * time.Millisecond}, graph.Timeout(30 * time.Second)},
	}.Compile()
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	service := httptest.NewServer(&orderService{log: out})
	defer service.Close()
	agent, err := build(model, service.URL)
	if err != nil {
		return err
	}
	result, err := agent.Invoke(ctx, func(s *chat.Conversation) {
		s.Messages.Append(chat.User("Where are the orders of C-1, C-2 and C-9?"))
	})
	if err != nil {
		return err
	}
	demo.Show(out, result.State.Messages.Get()...)
	return nil
}

func script() chat.Model {
	return chattest.Script(
		chattest.Call("get_orders", `{"customer":"C-1"}`),
		chattest.Call("get_orders", `{"customer":"C-2"}`),
		chattest.Call("get_orders", `{"customer":"C-9"}`),
		chattest.Say("C-1's order has shipped. C-2 has one packed and one delivered. There is no C-9."),
	)
}

func main() { demo.Main(script(), run) }
