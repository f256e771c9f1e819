package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/mcp"
)

type State struct{ chat.Conversation }

type Terms struct {
	A int `json:"a"`
	B int `json:"b"`
}

var add = chat.NewTool("add", "Add two numbers.", func(_ context.Context, t Terms) (int, error) { return t.A + t.B, nil })

// One program serves a tool, and another's agent calls it.
func Example() {
	server, err := mcp.NewServer("calculator", add)
	if err != nil {
		log.Fatal(err)
	}
	handler := mcp.Handler(server, mcp.BearerToken(token))
	service := httptest.NewServer(handler)
	defer service.Close()

	ctx := context.Background()
	config := mcp.Config{"calculator": {URL: service.URL, Headers: map[string]string{"Authorization": "Bearer " + token}}}
	model := chattest.Script(chattest.Call("add", `{"a": 2, "b": 3}`), chattest.Say("Five."))

	client, err := mcp.Connect(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	agent, err := nodes.Agent[State]{Name: "assistant", Model: model, Tools: client.Tools()}.Compile()
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(ctx, func(s *State) { s.Messages.Append(chat.User("What is 2 + 3?")) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Messages.Get()[2].Text)
	// Output: 5
}
