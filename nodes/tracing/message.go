package tracing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/tracing/internal/content"
)

// A message has the shape that the GenAI conventions give one.
type message struct {
	Role         chat.Role `json:"role"`
	Parts        []part    `json:"parts"`
	FinishReason string    `json:"finish_reason,omitzero"`
}

type part struct {
	Type      string         `json:"type"`
	Content   string         `json:"content,omitzero"`
	ID        string         `json:"id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Response  string         `json:"response,omitzero"`
	MediaType string         `json:"mime_type,omitzero"`
}

// maxTranscript is about how many bytes of a request's messages are recorded, so
// that tracing a turn costs no more as its thread grows.
const maxTranscript = 64 << 10

// transcript returns the newest messages, after a note of how many are left out.
func transcript(messages []chat.Message) []message {
	var kept []message
	size := 0
	for i, m := range slices.Backward(messages) {
		if size >= maxTranscript {
			kept = append(kept, messageOf(chat.System(fmt.Sprintf("[%d earlier messages are not in this trace]", i+1))))
			break
		}
		recorded := messageOf(m)
		for _, p := range recorded.Parts {
			const envelope = 64
			size += envelope + min(len(p.Content)+len(p.Arguments)+len(p.Response), content.MaxText)
		}
		kept = append(kept, recorded)
	}
	slices.Reverse(kept)
	return kept
}

// messageOf names images and files, and leaves out their bytes and URLs.
func messageOf(m chat.Message) message {
	var parts []part
	if m.Reasoning != "" {
		parts = append(parts, part{Type: "reasoning", Content: m.Reasoning})
	}
	if m.Role == chat.RoleTool {
		parts = append(parts, part{Type: "tool_call_response", ID: m.CallID, Response: m.Text})
	} else if m.Text != "" {
		parts = append(parts, part{Type: "text", Content: m.Text})
	}
	for _, p := range m.Parts {
		parts = append(parts, part{Type: "attachment", Name: p.Name, MediaType: p.MediaType})
	}
	for _, call := range m.ToolCalls {
		parts = append(parts, part{Type: "tool_call", ID: call.ID, Name: call.Name, Arguments: call.Args})
	}
	return message{Role: m.Role, Parts: parts}
}

func finishReason(reply chat.Message, err error) string {
	switch {
	case errors.Is(err, chat.ErrTruncated):
		return "length"
	case errors.Is(err, chat.ErrFiltered):
		return "content_filter"
	case err != nil:
		return "error"
	case len(reply.ToolCalls) > 0:
		return "tool_call"
	}
	return "stop"
}
