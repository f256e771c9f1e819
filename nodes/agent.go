package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// An Agent asks a model, runs the tools that it calls, and asks again, until the
// model replies without calling any. Its graph has the nodes "model" and "tools",
// and "before" if it has BeforeAgent hooks.
type Agent[S chat.State] struct {
	// Name names the graph and the agent's replies.
	Name   string
	Model  chat.Model
	System string
	Tools  []chat.Tool

	// BeforeAgent hooks run in order at the start of each run. One that appends an
	// assistant's message has answered in the model's place, and ends the loop.
	BeforeAgent []graph.Node[S]
	// BeforeModel hooks run in order before each model call. What they do to the
	// request holds for that call only.
	BeforeModel []BeforeModel[S]
	// AfterModel hooks run in order before each reply joins the conversation. By
	// then the reply has been streamed and recorded as the model wrote it.
	AfterModel []AfterModel[S]

	// ModelOptions configure the nodes "before" and "model", which by default get
	// three attempts. ToolOptions configure "tools", which by default gets one,
	// because a tool that failed may have had its effect.
	ModelOptions, ToolOptions []graph.NodeOption
	// Then names the node, added to [Agent.Builder], that follows the last reply.
	// By default the graph ends.
	Then string
}

// A BeforeModel hook may change the request, as [Trim] does, and write to the state.
type BeforeModel[S any] func(ctx context.Context, s *S, req *chat.Request) error

// An AfterModel hook may change the reply and write to the state.
type AfterModel[S any] func(ctx context.Context, s *S, reply *chat.Message) error

// The nodes of an agent's graph.
const (
	beforeNode = "before"
	modelNode  = "model"
	toolsNode  = "tools"
)

// agentStepLimit allows a hundred replies in one run. Each costs money, so it is
// far below a graph's default.
const agentStepLimit = 200

// Compile returns the agent's graph. A run may take 200 steps, two for each reply,
// unless the options hold another graph.WithStepLimit.
func (a Agent[S]) Compile(options ...graph.Option) (*graph.Graph[S], error) {
	b, err := a.Builder()
	if err != nil {
		return nil, err
	}
	return b.Compile(append([]graph.Option{graph.WithStepLimit(agentStepLimit)}, options...)...)
}

// Builder returns the agent's graph with room for more nodes and edges.
//
// If a streamed run is cancelled in the middle of a reply, the text so far is kept
// as a message marked Partial. Continuing the thread replaces that message.
func (a Agent[S]) Builder() (*graph.Builder[S], error) {
	if err := a.check(); err != nil {
		return nil, fmt.Errorf("agent %q: %w", a.Name, err)
	}
	b := graph.New[S](a.Name)
	then := cmp.Or(a.Then, graph.End)
	options := append([]graph.NodeOption{graph.Retry{Attempts: 3}}, a.ModelOptions...)

	if len(a.BeforeAgent) == 0 {
		b.AddEdge(graph.Start, modelNode)
	} else {
		b.AddNode(beforeNode, a.before, append([]graph.NodeOption{graph.GoesTo(modelNode, then)}, options...)...)
		b.AddEdge(graph.Start, beforeNode)
	}
	b.AddNode(modelNode, a.replyOrKeepPartial, options...)
	b.AddNode(toolsNode, Tools[S](a.Tools...), a.ToolOptions...)
	b.AddEdge(toolsNode, modelNode)

	afterReply := ToolsOr[S](toolsNode, then)
	b.AddConditionalEdges(modelNode, func(ctx context.Context, s *S) (string, error) {
		if chat.MessagesOf(s).Last().Partial {
			return graph.End, nil // the node has gone back to itself
		}
		return afterReply(ctx, s)
	}, toolsNode, then)
	return b, nil
}

func (a Agent[S]) check() error {
	_, err := newToolbox(a.Tools)
	if a.Model == nil {
		err = errors.Join(errors.New("the model is nil"), err)
	}
	return err
}

func (a Agent[S]) before(ctx context.Context, s *S) error {
	messages := chat.MessagesOf(s)
	latest := messages.Last().ID
	for _, hook := range a.BeforeAgent {
		if err := hook(ctx, s); err != nil {
			return err
		}
		if last := messages.Last(); last.Role == chat.RoleAssistant && last.ID != latest {
			return graph.Goto(ctx, cmp.Or(a.Then, graph.End))
		}
	}
	return graph.Goto(ctx, modelNode)
}
