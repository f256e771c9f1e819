// Streaming prints a run as it happens: a node's own progress events, a model's
// tokens, and each task as it finishes.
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

// progress is an event of this program's own. Any type will do.
type progress struct{ done, of int }

func gather(ctx context.Context, s *chat.Conversation) error {
	reports := []string{"North: sales up 4%.", "South: sales down 1%."}
	for i, report := range reports {
		s.Messages.Append(chat.User(report))
		graph.Emit(ctx, progress{i + 1, len(reports)})
	}
	return nil
}

func build(model chat.Model) (*graph.Graph[chat.Conversation], error) {
	writer := nodes.Agent[chat.Conversation]{Model: model, System: "Sum up the reports in one sentence."}
	b := graph.New[chat.Conversation]("digest")
	b.AddNode("gather", gather)
	b.AddNode("write", writer.ModelNode())
	b.AddEdge(graph.Start, "gather")
	b.AddEdge("gather", "write")
	return b.Compile()
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	g, err := build(model)
	if err != nil {
		return err
	}
	// The run goes at the pace of this loop, and leaving the loop cancels it.
	for event, err := range g.Stream(graph.Custom, graph.Updates).Invoke(ctx, nil) {
		if err != nil {
			return err
		}
		switch e := event.(type) {
		case graph.CustomEvent:
			switch v := e.Value.(type) {
			case progress:
				fmt.Fprintf(out, "progress  %d of %d\n", v.done, v.of)
			case chat.Delta:
				fmt.Fprintf(out, "token     %q\n", v.Text)
			}
		case graph.UpdateEvent[chat.Conversation]:
			fmt.Fprintf(out, "finished  %s, in step %d\n", e.Node, e.Step)
		case graph.ResultEvent[chat.Conversation]:
			fmt.Fprintf(out, "result    %q\n", e.Result.State.Messages.Last().Text)
		}
	}
	return nil
}

func script() chat.Model { return chattest.Script(chattest.Say("North grew; south slipped.")) }

func main() { demo.Main(script(), run) }
