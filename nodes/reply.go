package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Reply asks model for a reply, from a node of your own:
//
//	report, err := nodes.Reply(ctx, "report", model, chat.Request{Messages: s.Messages.Get()})
//
// A stream of the run gets its pieces as custom events of type [chat.Delta]. The reply
// is stored under name, which must be unique in the node, so the model is not asked again
// after a retry, a pause or a crash, nor in a replay. If the messages are too long for the
// model, it is asked again without the oldest. If the service's rate limit lasts more than
// 30 seconds, the thread sleeps.
func Reply(ctx context.Context, name string, model chat.Model, req chat.Request) (chat.Message, error) {
	stored, err := (&modelCall{model: model, request: req, id: graph.NewID(ctx)}).reply(ctx, name)
	return stored.Message, err
}

// A modelCall asks a model for one reply, as many times as that takes. Its methods pass
// the reply by pointer, since their frames stay on the stack for as long as the model writes.
type modelCall struct {
	model   chat.Model
	request chat.Request
	// id is the reply's. Without one, the reply is not streamed.
	id string
	// agent is the name on the reply.
	agent  string
	window window
	// shown means that the stream holds pieces of the reply that were not withdrawn.
	shown bool
}

// A cancelledError is the error of a model call that was cancelled after part of
// its reply had been shown.
type cancelledError struct {
	error
	shown chat.Message
}

func (e *cancelledError) Unwrap() error { return e.error }

// reply returns the reply that is stored under name, and asks for it if there is none.
func (c *modelCall) reply(ctx context.Context, name string) (storedReply, error) {
	return record(ctx, name, func(ctx context.Context) (stored storedReply, err error) {
		switch err = c.askUntilObeyed(ctx, &stored.Message); {
		case err == nil:
		case c.shown && ctx.Err() != nil && stored.Text != "":
			err = &cancelledError{err, stored.Message}
		default:
			c.withdraw(ctx)
		}
		return stored, err
	})
}

// askUntilObeyed asks a second time if the reply ignores the request's ToolChoice, as those of some services do.
func (c *modelCall) askUntilObeyed(ctx context.Context, reply *chat.Message) error {
	req, choice := c.request, c.request.ToolChoice
	if err := c.askUntilItFits(ctx, &req, reply); err != nil || obeys(reply, choice) {
		return err
	}
	demand, used := "call the tool "+string(choice), reply.Usage
	switch choice {
	case chat.NoTool:
		demand, req.Tools, req.ToolChoice, c.window.pages = "answer without a tool", nil, "", false
	case chat.AnyTool:
		demand = "call a tool"
	}
	req.System = withNote(req.System, "In this reply you must "+demand+".")
	c.withdraw(ctx)
	err := c.askUntilItFits(ctx, &req, reply)
	reply.Usage = reply.Usage.Add(used)
	if choice == chat.NoTool && len(reply.ToolCalls) > 0 && strings.TrimSpace(reply.Text) != "" {
		reply.ToolCalls, reply.Opaque = nil, nil
	}
	if err == nil && !obeys(reply, choice) {
		err = fmt.Errorf("model %q: %w: it was told twice to %s", c.model.Name(), chat.ErrInvalidOutput, demand)
	}
	return err
}

func obeys(reply *chat.Message, choice chat.ToolChoice) bool {
	switch choice {
	case "":
		return true
	case chat.NoTool:
		return len(reply.ToolCalls) == 0
	case chat.AnyTool:
		return len(reply.ToolCalls) > 0
	}
	return slices.ContainsFunc(reply.ToolCalls, func(call chat.ToolCall) bool { return call.Name == string(choice) })
}

// withNote returns a system prompt with one more paragraph.
func withNote(system, note string) string { return strings.TrimLeft(system+"\n\n"+note, "\n") }

// askUntilItFits sends less of the conversation each time that the model finds it too long.
func (c *modelCall) askUntilItFits(ctx context.Context, req *chat.Request, reply *chat.Message) error {
	var usage chat.Usage
	for {
		sent := c.window.shorten(*req, c.agent)
		err := c.ask(ctx, sent, reply)
		usage = usage.Add(reply.Usage)
		if !errors.Is(err, chat.ErrContextLength) || !c.window.narrow(req.Messages, chat.EstimateTokens(sent.Messages...)) {
			reply.Usage, reply.FittedTo = usage, c.window.tokens
			return err
		}
		c.withdraw(ctx)
	}
}

func (c *modelCall) ask(ctx context.Context, req chat.Request, reply *chat.Message) (err error) {
	if c.id != "" && graph.Streaming(ctx) {
		own := req.Stream
		req.Stream = func(d chat.Delta) {
			d.ID, c.shown = c.id, !d.Reset
			graph.Emit(ctx, d)
			if own != nil {
				own(d)
			}
		}
	}
	*reply, err = chat.Generate(ctx, c.model, req)
	reply.ID, reply.Name, reply.Model = c.id, c.agent, cmp.Or(reply.Model, c.model.Name())
	if u := reply.Usage; err == nil && u.Cost == 0 && u.Input+u.Output > 0 && meterOf(ctx).hasCap() {
		err = graph.Permanent(fmt.Errorf("model %q reports no cost, so MaxCost cannot hold; wrap the model in chat.Priced", c.model.Name()))
	}
	return err
}

func (c *modelCall) withdraw(ctx context.Context) {
	if c.shown {
		c.shown = false
		graph.Emit(ctx, chat.Delta{ID: c.id, Reset: true})
	}
}
