// Package chattest lets tests and offline examples run without a real model. It
// has a scripted model, a recorder that replays a real model's replies from a
// file, and a server that puts any model behind OpenAI's protocol.
package chattest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// A Step is what a scripted model does when it is asked once.
type Step struct {
	Reply chat.Message
	Err   error
}

// Say is a step that replies with text.
func Say(text string) Step { return Step{Reply: chat.Assistant(text)} }

// Call is a step that calls a tool, with arguments written as JSON:
// Call("weather", `{"city":"Oslo"}`).
func Call(tool, args string) Step { return Step{}.Call(tool, args) }

// Fail is a step that fails with err.
func Fail(err error) Step { return Step{Err: err} }

// Call returns s with one more tool call.
func (s Step) Call(tool, args string) Step {
	s.Reply.ToolCalls = append(slices.Clip(s.Reply.ToolCalls), chat.ToolCall{Name: tool, Args: chat.ParseArgs(args)})
	return s
}

// Fail returns s with an error that follows its text, like a stream that breaks.
func (s Step) Fail(err error) Step {
	s.Err = err
	return s
}

// A Scripted is a [chat.Model] that follows a script and remembers what it was asked.
type Scripted struct {
	steps []Step

	mu       sync.Mutex
	requests []chat.Request
}

// Script returns a model that takes one step for each request, streaming text
// word by word. A request beyond the last step fails permanently. For a test
// that repeats a request, as a crash does, use [Turns].
func Script(steps ...Step) *Scripted { return &Scripted{steps: steps} }

// Name returns "scripted".
func (s *Scripted) Name() string { return "scripted" }

// Generate implements [chat.Model].
func (s *Scripted) Generate(ctx context.Context, req chat.Request) (chat.Message, error) {
	if err := ctx.Err(); err != nil {
		return chat.Message{}, err
	}
	s.mu.Lock()
	n := len(s.requests)
	s.requests = append(s.requests, req)
	s.mu.Unlock()
	return take(s.steps, n, req)
}

// Requests returns the requests made so far, oldest first.
func (s *Scripted) Requests() []chat.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Turns returns a model that takes the first step if a request holds no reply, the
// second if it holds one, and so on. It keeps no count, so every conversation gets the
// same script, in any process and however often a step of the graph is repeated.
func Turns(steps ...Step) chat.Model {
	return chat.NewModel("scripted", func(ctx context.Context, req chat.Request) (chat.Message, error) {
		if err := ctx.Err(); err != nil {
			return chat.Message{}, err
		}
		replies := 0
		for _, m := range req.Messages {
			if m.Role == chat.RoleAssistant {
				replies++
			}
		}
		return take(steps, replies, req)
	})
}

func take(steps []Step, n int, req chat.Request) (chat.Message, error) {
	if n >= len(steps) {
		return chat.Message{}, rejected("the script has %d steps, and this request needs step %d", len(steps), n+1)
	}
	reply := steps[n].Reply
	reply.Role, reply.ToolCalls = chat.RoleAssistant, slices.Clone(reply.ToolCalls)
	for i := range reply.ToolCalls {
		if call := &reply.ToolCalls[i]; call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", n+1, i+1)
		}
	}
	stream(req, reply)
	return reply, steps[n].Err
}

func stream(req chat.Request, reply chat.Message) {
	if req.Stream == nil {
		return
	}
	if reply.Reasoning != "" {
		req.Stream(chat.Delta{Reasoning: reply.Reasoning})
	}
	for word := range strings.SplitAfterSeq(reply.Text, " ") {
		if word != "" {
			req.Stream(chat.Delta{Text: word})
		}
	}
}

// rejected returns an error that no policy retries.
func rejected(format string, args ...any) error {
	return graph.Permanent(fmt.Errorf(format, args...))
}
