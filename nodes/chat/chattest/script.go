// Package chattest lets tests and offline examples run without a real model. It
// has a scripted model, a recorder that replays a real model's replies from a
// file, and a server that puts any model behind OpenAI's protocol.
package chattest

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/superstep-go/superstep/nodes/chat"
)

// A Step is what a scripted model does when it is asked once.
type Step struct {
	Reply chat.Message
	Err   error
}

// Say is a step that replies with text.
func Say(text string) Step { return Step{Reply: chat.Assistant(text)} }

// Call is a step that calls a tool, with arguments written as JSON.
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
// word by word. A request beyond the last step fails permanently.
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
	if n >= len(s.steps) {
		return chat.Message{}, rejected("the script has %d steps, and this is request %d", len(s.steps), n+1)
	}
	reply := s.steps[n].Reply
	reply.Role, reply.ToolCalls = chat.RoleAssistant, slices.Clone(reply.ToolCalls)
	for i := range reply.ToolCalls {
		if call := &reply.ToolCalls[i]; call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", n+1, i+1)
		}
	}
	stream(req, reply)
	return reply, s.steps[n].Err
}

// Requests returns the requests made so far, oldest first.
func (s *Scripted) Requests() []chat.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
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
	return &chat.StatusError{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}
