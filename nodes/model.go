package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Model returns a node that sends the conversation to model, offering it tools, and
// appends the reply. For a system prompt or hooks, use [Agent.ModelNode].
func Model[S chat.State](model chat.Model, tools ...chat.Tool) graph.Node[S] {
	return Agent[S]{Model: model, Tools: tools}.ModelNode()
}

// ModelNode returns the node that asks a's model, for a graph of your own. It sends
// the system prompt, the conversation and the tools, runs the hooks around the model,
// and appends the reply, which is streamed and stored as by [Reply].
func (a Agent[S]) ModelNode() graph.Node[S] { return nodeOr(a.check(), a.reply) }

// nodeOr returns node, unless there is a mistake, which the returned node then reports.
func nodeOr[S any](mistake error, node graph.Node[S]) graph.Node[S] {
	if mistake != nil {
		return func(context.Context, *S) error { return graph.Permanent(mistake) }
	}
	return node
}

// reply is the model node.
func (a *Agent[S]) reply(ctx context.Context, s *S) error {
	ctx = capped(ctx, chat.MessagesOf(s), a.MaxCost)
	if len(a.BeforeModel)+len(a.AfterModel) > 0 || a.ToolsFor != nil {
		return runHooks(ctx, s, a.appendReply)
	}
	return a.appendReply(ctx, s)
}

func (a *Agent[S]) appendReply(ctx context.Context, s *S) error {
	call := &modelCall{model: a.Model, id: graph.NewID(ctx), agent: a.Name}
	unfinished := takeUnfinished(ctx, chat.MessagesOf(s), call)
	if err := a.prepareRequest(ctx, s, call); err != nil {
		return err
	}
	stored, err := call.reply(ctx, "model")
	if err != nil {
		return err
	}
	stored.Usage = stored.Usage.Add(unfinished)
	return a.appendWithRefusals(ctx, s, call, &stored.Message)
}

// takeUnfinished has call write a partial reply afresh, since nobody has answered it. It
// returns what that reply used.
func takeUnfinished(ctx context.Context, messages *chat.Messages, call *modelCall) chat.Usage {
	last := messages.Last()
	if !last.Partial {
		return chat.Usage{}
	}
	messages.Remove(last.ID)
	graph.Emit(ctx, chat.Delta{ID: last.ID, Reset: true})
	call.id = last.ID
	return last.Usage
}

// prepareRequest gives call its request and its window.
func (a *Agent[S]) prepareRequest(ctx context.Context, s *S, call *modelCall) error {
	messages := chat.MessagesOf(s)
	tools, err := a.toolsFor(ctx, s)
	if err != nil {
		return err
	}
	req := chat.Request{System: a.System, Messages: messages.Get(), Tools: tools}
	if tools.find(answerToolName) != nil {
		req.ToolChoice = chat.AnyTool
	}
	if len(a.BeforeModel) > 0 {
		if req, err = a.beforeModel(ctx, s, req); err != nil {
			return err
		}
	}
	call.request, call.window = req, window{tools: tools, stored: messages, pages: len(req.Tools) > 0 && tools.find(readToolName) == nil}
	return nil
}

// appendWithRefusals appends a reply, and refuses its calls of tools that a hook withheld.
func (a *Agent[S]) appendWithRefusals(ctx context.Context, s *S, call *modelCall, reply *chat.Message) (err error) {
	messages, offered := chat.MessagesOf(s), toolbox(call.request.Tools)
	withheld := withheldCalls(reply.ToolCalls, call.window.tools, offered)
	if len(a.AfterModel) > 0 {
		if *reply, err = a.afterModel(ctx, s, *reply); err != nil {
			return err
		}
	}
	messages.Append(*reply)
	for _, call := range reply.ToolCalls {
		if withheld[call.ID] {
			messages.Append(call.Fail(offered.unknown(call.Name)))
		}
	}
	return nil
}

func (a *Agent[S]) beforeModel(ctx context.Context, s *S, req chat.Request) (chat.Request, error) {
	req.Tools = slices.Clone(req.Tools)
	for _, hook := range a.BeforeModel {
		if err := hook(ctx, s, &req); err != nil {
			return req, err
		}
	}
	return req, nil
}

func (a *Agent[S]) afterModel(ctx context.Context, s *S, reply chat.Message) (chat.Message, error) {
	for _, hook := range a.AfterModel {
		if err := hook(ctx, s, &reply); err != nil {
			return reply, err
		}
	}
	return reply, nil
}

// toolsFor returns the tools that the model may call in the state s.
func (a *Agent[S]) toolsFor(ctx context.Context, s *S) (toolbox, error) {
	if a.ToolsFor == nil {
		return slices.Clip(a.Tools), nil
	}
	more, err := a.ToolsFor(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("choosing the tools: %w", err)
	}
	tools := toolbox(slices.Concat(a.Tools, more))
	return tools, graph.Permanent(tools.check())
}

// withheldCalls returns the IDs of the calls of tools that a hook took out of the
// request. The tools node has those tools, and would run them.
func withheldCalls(calls []chat.ToolCall, tools, offered toolbox) (ids map[string]bool) {
	for _, call := range calls {
		if tools.find(call.Name) != nil && offered.find(call.Name) == nil {
			if ids == nil {
				ids = map[string]bool{}
			}
			ids[call.ID] = true
		}
	}
	return ids
}

// replyOrKeepPartial is reply for the agent's own graph, in which a partial message
// leads back to the model, so that one is never taken for an answer.
func (a *Agent[S]) replyOrKeepPartial(ctx context.Context, s *S) error {
	err := a.reply(ctx, s)
	if cancelled, ok := errors.AsType[*cancelledError](err); ok {
		chat.MessagesOf(s).Append(cancelled.shown)
		return graph.Goto(ctx, modelNode)
	}
	return err
}
