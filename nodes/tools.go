package nodes

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/internal/toolname"
)

// Tools returns a node that runs the unanswered tool calls of the latest reply,
// in parallel, and appends their results in the order of the calls.
//
// An unknown tool, bad arguments and a refusal are results like any other. Any
// other error fails the step once all the calls have ended. When the step runs
// again, after that or a pause, a crash or a deploy, finished calls are not repeated
// unless their tools are pure.
//
// A call that the model makes in three replies in a row is not run the third time, and the
// model is told so. A fourth is an [ErrLoop].
func Tools[S chat.State](tools ...chat.Tool) graph.Node[S] {
	return Agent[S]{Tools: tools}.ToolsNode()
}

// ToolsNode is [Tools] with a's Tools, ToolsFor and MaxCost, for a graph of your own.
func (a Agent[S]) ToolsNode() graph.Node[S] { return nodeOr(a.checkTools(), a.runCalls) }

// OnDropTools returns the [graph.OnDrop] option of the agent's own tools node, for an
// [Agent.ToolsNode] in a graph of your own. When new input drops the node, it appends the
// results of the calls that finished, and says of each other call whether it may have run.
func (a Agent[S]) OnDropTools() graph.NodeOption { return graph.OnDrop(a.dropCalls) }

// runCalls is the tools node.
func (a *Agent[S]) runCalls(ctx context.Context, s *S) error {
	messages := chat.MessagesOf(s)
	ctx = capped(ctx, messages, a.MaxCost)
	tools, err := a.toolsFor(ctx, s)
	if err != nil {
		return err
	}
	calls, earlier := callsOf[S](ctx, messages, tools), recentCalls(messages)
	branches := make([]graph.Branch[S], len(calls))
	for i := range calls {
		call := &calls[i]
		switch repeats := earlier.repeats(call.ToolCall); {
		case repeats > maxRepeats:
			return graph.Permanent(fmt.Errorf("tool %q: %w", call.Name, ErrLoop))
		case repeats == maxRepeats:
			call.refusal = loopWarning
		}
		branches[i] = call.branch(ctx)
	}
	return graph.Parallel(ctx, s, branches...)
}

// dropCalls stands in for the tools node when that is dropped.
func (a *Agent[S]) dropCalls(ctx context.Context, s *S) error {
	tools, err := a.toolsFor(ctx, s)
	if err != nil { // which must not block the user's message, since stored results need no tool
		tools = a.Tools
	}
	for _, call := range callsOf[S](ctx, chat.MessagesOf(s), tools) {
		if err := call.drop(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// callsOf returns the unanswered calls of the latest reply.
func callsOf[S chat.State](ctx context.Context, messages *chat.Messages, tools toolbox) []toolCall[S] {
	made, format := unanswered(messages), graph.PastOf(ctx).Format
	calls := make([]toolCall[S], len(made))
	for i, call := range made {
		// The model chose the call's ID, so that may be unfit for a key.
		key := strconv.Itoa(i+1) + " " + toolname.Fit(call.Name)
		c := toolCall[S]{ToolCall: call, key: key, format: format, tool: tools.find(call.Name), tools: tools}
		if c.tool == nil && call.Name == readToolName {
			c.tool = &readTool
		} else if c.tool == nil {
			c.refusal = tools.unknown(call.Name)
		}
		calls[i] = c
	}
	return calls
}

// ToolsOr returns the route that follows [Model]: to the node named tools
// if the reply calls any, and to otherwise if not.
func ToolsOr[S chat.State](tools, otherwise string) graph.Route[S] {
	return func(_ context.Context, s *S) (string, error) {
		if last := chat.MessagesOf(s).Last(); callsTools(&last, chat.MessagesOf(s)) {
			return tools, nil
		}
		return otherwise, nil
	}
}

// callsTools reports whether the latest reply leads to the tools node. last ends messages.
func callsTools(last *chat.Message, messages *chat.Messages) bool {
	// The model node itself refuses the call of a tool that was not offered.
	return len(last.ToolCalls) > 0 || last.Role == chat.RoleTool && (last.Failed || len(unanswered(messages)) > 0)
}

// ModelOr returns the route that follows [Tools] when a tool is final: to otherwise
// if such a tool has given its result, and to the node named model if not.
func ModelOr[S chat.State](model, otherwise string) graph.Route[S] {
	return func(_ context.Context, s *S) (string, error) {
		if _, ended := finalResult(chat.MessagesOf(s)); ended {
			return otherwise, nil
		}
		return model, nil
	}
}

// unanswered returns the calls that end the conversation and have no result.
func unanswered(messages *chat.Messages) []chat.ToolCall {
	if last := messages.Last(); last.Role != chat.RoleTool {
		return last.ToolCalls
	}
	answered := map[string]bool{}
	for m := range messages.Backward() {
		if m.Role != chat.RoleTool {
			return slices.DeleteFunc(m.ToolCalls, func(call chat.ToolCall) bool { return answered[call.ID] })
		}
		answered[m.CallID] = true
	}
	return nil
}

// StateTool is [chat.NewTool] for a tool that reads or writes the graph's state,
// which the model does not see. Such a tool runs only in a [Tools] node on S.
//
// Each call has a draft of its own, and its writes are kept even if it then returns
// [chat.Refuse]. A model may make several calls at once, and two that set one graph.Value are
// a conflict, so have tools write to reducers.
func StateTool[S, A, R any](name, description string, fn func(ctx context.Context, s *S, args A) (R, error)) chat.Tool {
	return chat.NewTool(name, description, func(ctx context.Context, args A) (result R, _ error) {
		if c := toolContextOf(ctx); c != nil {
			if s, ok := c.draft.(*S); ok {
				return fn(ctx, s, args)
			}
		}
		return result, graph.Permanent(fmt.Errorf("it must run in a tools node whose state is %T", new(S)))
	})
}
