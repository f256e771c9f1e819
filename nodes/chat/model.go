package chat

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/nodes/internal/spending"
)

// A Model writes the next message of a conversation. It is safe for concurrent use.
type Model interface {
	// Name identifies the model in errors and traces.
	Name() string
	// Generate returns the whole reply, and does not modify req. It does not retry: the graph's
	// retry policy does. With an error it also returns the text and usage that had arrived, if
	// any.
	Generate(ctx context.Context, req Request) (Message, error)
}

// A Request is one question to a model. A setting that is zero is left to the Model.
type Request struct {
	// System holds instructions that go before the messages.
	System   string    `json:"system,omitzero"`
	Messages []Message `json:"messages"`
	// Tools are the tools that the model may call.
	Tools []Tool `json:"tools,omitempty"`
	// ToolChoice says whether the model must call a tool. By default it decides.
	ToolChoice ToolChoice `json:"tool_choice,omitzero"`
	// Schema, if set, is the JSON Schema that the reply's text must follow.
	Schema jsontext.Value `json:"schema,omitzero"`
	// MaxTokens limits the length of the reply, reasoning included.
	MaxTokens int `json:"max_tokens,omitzero"`
	// Temperature sets how random the reply is, as in new(0.2).
	Temperature *float64 `json:"temperature,omitzero"`
	// Effort says how much the model should reason: "none", "low", "medium",
	// "high", or another word that the service knows.
	Effort string `json:"effort,omitzero"`
	// Stream, if set, receives the reply piece by piece, one call at a time,
	// before Generate returns.
	Stream func(Delta) `json:"-"`
}

// A ToolChoice is [NoTool], [AnyTool], or the name of the one tool that the model must call.
type ToolChoice string

const (
	// NoTool asks for a reply without tool calls. The tools are still sent, since
	// some services need them to read earlier calls, and cache them with the prompt.
	NoTool ToolChoice = "(none)"
	// AnyTool asks for a reply with at least one tool call.
	AnyTool ToolChoice = "(any)"
)

// A Delta is a piece of a reply that is being written.
type Delta struct {
	// ID is the ID under which the reply will be stored. Graph nodes set it.
	ID        string `json:"id,omitzero"`
	Text      string `json:"text,omitzero"`
	Reasoning string `json:"reasoning,omitzero"`
	// Call is a piece of a tool call, unless it is zero.
	Call CallDelta `json:"call,omitzero"`
	// Reset withdraws the earlier pieces, because that attempt at the reply failed.
	Reset bool `json:"reset,omitzero"`
}

// A CallDelta is a piece of a tool call. Not every model streams its calls, so the
// reply may have calls that no piece announced.
type CallDelta struct {
	// Index is the call's position in the reply's ToolCalls.
	Index int `json:"index"`
	// ID and Name are set on a call's first piece only.
	ID   string `json:"id,omitzero"`
	Name string `json:"name,omitzero"`
	// Args continues the text of the arguments.
	Args string `json:"args,omitzero"`
}

// NewModel returns a Model that answers by calling generate.
func NewModel(name string, generate func(context.Context, Request) (Message, error)) Model {
	return &funcModel{name, generate}
}

type funcModel struct {
	name     string
	generate func(context.Context, Request) (Message, error)
}

func (m *funcModel) Name() string { return m.name }

func (m *funcModel) Generate(ctx context.Context, req Request) (Message, error) {
	return m.generate(ctx, req)
}

// Generate asks model for a reply, and tells the context's observers.
//
// The model sees a valid transcript, whatever an earlier run left behind: a tool
// call that has no result gets one which says that its outcome is unknown.
//
// The reply can be stored, and each of its tool calls has an ID that no other call of the
// reply has. If the model does not stream, req.Stream gets the text in one piece. With an
// error, the reply holds what had arrived, marked Partial and without tool calls.
func Generate(ctx context.Context, model Model, req Request) (reply Message, err error) {
	if meter, ok := ctx.Value(spending.Key{}).(spending.Meter[Usage]); ok {
		if err := meter.Allow(); err != nil {
			return Message{}, fmt.Errorf("model %q: %w", model.Name(), err)
		}
		ctx = context.WithValue(ctx, spending.Key{}, nil) // a model that wraps others reports their usage itself
		defer func() { meter.Charge(reply.Usage) }()
	}
	req.Messages = mend(req.Messages)
	ctx, end := observe(ctx, func(ctx context.Context, o Observer) (context.Context, func(Message, error)) {
		return o.StartModel(ctx, model.Name(), req)
	})
	defer func() { end(reply, err) }()

	stream, streamed := req.Stream, false
	if stream != nil {
		req.Stream = func(d Delta) { streamed = !d.Reset; stream(d) }
	}
	reply, err = model.Generate(ctx, req)
	reply.Role = RoleAssistant
	reply.Text = storable(reply.Text)
	reply.Reasoning = storable(reply.Reasoning)
	if err != nil {
		reply.Partial, reply.ToolCalls = true, nil
		return reply, err
	}
	reply.ToolCalls = identify(reply.ToolCalls, len(req.Messages))
	if stream != nil && !streamed && reply.Text+reply.Reasoning != "" {
		stream(Delta{Text: reply.Text, Reasoning: reply.Reasoning})
	}
	return reply, nil
}

// storable returns text as valid UTF-8, the only kind that JSON holds.
func storable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
