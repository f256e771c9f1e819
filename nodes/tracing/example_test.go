package tracing_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/tracing"
)

type State struct{ chat.Conversation }

type Place struct {
	City string `json:"city"`
}

var weather = chat.NewTool("weather", "Today's weather.", func(context.Context, Place) (string, error) { return "sunny", nil })

func Example() {
	spans := tracetest.NewSpanRecorder() // a program would use an exporter
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	model := chattest.Script(chattest.Call("weather", `{"city": "Rome"}`), chattest.Say("Yes."))
	agent := nodes.Agent[State]{Name: "forecaster", Model: model, Tools: []chat.Tool{weather}}

	tracer := tracing.New(tracing.Config{TracerProvider: provider})
	g, err := agent.Compile(tracer.Trace())
	if err != nil {
		log.Fatal(err)
	}
	ctx := tracing.WithUser(context.Background(), "ada")
	if _, err := g.Invoke(ctx, func(s *State) { s.Messages.Append(chat.User("Is it sunny in Rome?")) }); err != nil {
		log.Fatal(err)
	}
	for _, span := range spans.Started() {
		fmt.Println(span.Name())
	}
	// Output:
	// invoke_workflow forecaster
	// model
	// chat scripted
	// tools
	// execute_tool weather
	// model
	// chat scripted
}
