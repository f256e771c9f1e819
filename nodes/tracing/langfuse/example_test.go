package langfuse_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/tracing/langfuse"
)

// TestMain keeps the examples out of a developer's own Langfuse project.
func TestMain(m *testing.M) {
	os.Unsetenv("LANGFUSE_PUBLIC_KEY")
	os.Unsetenv("LANGFUSE_SECRET_KEY")
	m.Run()
}

type State struct{ chat.Conversation }

// The same program runs with or without the LANGFUSE_* variables.
func ExampleClient_Experiment() {
	ctx := context.Background()
	agent := nodes.Agent[State]{Name: "geographer", Model: chattest.Script(chattest.Say("Rome"), chattest.Say("Sydney"))}

	lf, err := langfuse.FromEnv(langfuse.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer lf.Close(ctx)
	g, err := agent.Compile(lf.Trace())
	if err != nil {
		log.Fatal(err)
	}

	dataset, err := lf.PutDataset(ctx, "capitals", []langfuse.Item{
		{ID: "it", Input: "Italy", Expected: "Rome"},
		{ID: "au", Input: "Australia", Expected: "Canberra"},
	})
	if err != nil {
		log.Print(err) // the experiment can still run
	}
	experiment := lf.Experiment("first try", dataset, map[string]string{"prompt": "v1"})
	for _, item := range dataset.Items {
		err := experiment.Run(ctx, item, func(ctx context.Context) (any, error) {
			result, err := g.Invoke(ctx, func(s *State) { s.Messages.Append(chat.User(fmt.Sprint(item.Input))) })
			if err != nil {
				return nil, err
			}
			reply := result.State.Messages.Last()
			return reply.Text, lf.Score(ctx, langfuse.Score{Name: "correct", Value: reply.Text == item.Expected})
		})
		fmt.Println(item.ID, err)
	}
	// Output:
	// it <nil>
	// au <nil>
}
