package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// An Agent asks a model, runs the tools that it calls, and asks again, until the
// model replies without calling any or a final tool has given its result. Its graph
// has the nodes "model" and "tools", and "before" if it has BeforeAgent hooks.
//
// The model is sent a long result one page at a time, and gets the tool read_result to
// read on. If it finds the conversation too long, it is sent less of it. The state keeps
// everything.
type Agent[S chat.State] struct {
	// Name names the graph and the agent's replies.
	Name   string
	Model  chat.Model
	System string
	Tools  []chat.Tool
	// ToolsFor, if set, returns more tools, which may depend on the state or the caller.
	// It is called before each request, and again before the reply's calls run.
	ToolsFor func(ctx context.Context, s *S) ([]chat.Tool, error)
	// MaxCost, if set, is how many US dollars the conversation may cost, over all its runs and
	// with its sub-agents, guards and summaries. From then on model calls fail with
	// [chat.ErrOverBudget]. A call's cost is known only when it ends, so calls that are running at
	// that moment can exceed the limit. A model that reports no cost needs [chat.Priced].
	MaxCost float64

	// BeforeAgent hooks run in order at the start of each run. One that appends an
	// assistant's message has answered in the model's place, and ends the loop.
	BeforeAgent []graph.Node[S]
	// BeforeModel hooks run in order before each model call. What they do to the
	// request holds for that call only. A tool that they take out of it is not run.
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
// unless the options, the call or a graph that runs it as a subgraph have a graph.WithStepLimit.
func (a Agent[S]) Compile(options ...graph.Option) (*graph.Graph[S], error) {
	b, err := a.Builder()
	if err != nil {
		return nil, err
	}
	return b.Compile(append([]graph.Option{graph.WithDefaultStepLimit(agentStepLimit)}, options...)...)
}

// Builder returns the agent's graph before it is compiled, so that you can add nodes and
// edges.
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
	b.AddNode(modelNode, a.replyOrKeepPartial, append([]graph.NodeOption{graph.Droppable()}, options...)...)
	b.AddNode(toolsNode, a.runCalls, append([]graph.NodeOption{graph.Droppable(), a.OnDropTools()}, a.ToolOptions...)...)
	if a.ToolsFor != nil || slices.ContainsFunc(a.Tools, func(tool chat.Tool) bool { return tool.Final }) {
		b.AddConditionalEdges(toolsNode, ModelOr[S](modelNode, then), modelNode, then)
	} else {
		b.AddEdge(toolsNode, modelNode)
	}

	b.AddConditionalEdges(modelNode, func(_ context.Context, s *S) (string, error) {
		switch last := chat.MessagesOf(s).Last(); {
		case callsTools(&last, chat.MessagesOf(s)):
			return toolsNode, nil
		case last.Partial:
			return graph.End, nil // the node has gone back to itself
		}
		return then, nil
	}, toolsNode, then)
	return b, nil
}

func (a *Agent[S]) check() error {
	if a.Model == nil {
		return errors.Join(errors.New("the model is nil"), a.checkTools())
	}
	return a.checkTools()
}

// checkTools checks the fields that the tools node uses.
func (a *Agent[S]) checkTools() error {
	err := toolbox(a.Tools).check()
	if !(a.MaxCost >= 0) { // NaN too
		err = errors.Join(err, fmt.Errorf("MaxCost is %v; it must be a number of dollars, or 0 for no cap", a.MaxCost))
	}
	return err
}

// before is the node that runs the BeforeAgent hooks.
func (a *Agent[S]) before(ctx context.Context, s *S) error {
	messages := chat.MessagesOf(s)
	latest := messages.Last().ID
	return runHooks(capped(ctx, messages, a.MaxCost), s, func(ctx context.Context, s *S) error {
		for _, hook := range a.BeforeAgent {
			if err := hook(ctx, s); err != nil {
				return err
			}
			if last := messages.Last(); last.Role == chat.RoleAssistant && last.ID != latest {
				return graph.Goto(ctx, cmp.Or(a.Then, graph.End))
			}
		}
		return graph.Goto(ctx, modelNode)
	})
}
