package chat

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one turn of a conversation, in a form that no provider owns.
type Message struct {
	ID   string `json:"id,omitzero"`
	Role Role   `json:"role" enum:"system,user,assistant,tool"`
	// Name is the tool that gave a result, or the agent that gave a reply.
	Name string `json:"name,omitzero"`
	Text string `json:"text,omitzero"`
	// Parts are the images and files that follow the text.
	Parts []Part `json:"parts,omitempty"`
	// Pinned keeps the message through trimming and summarising.
	Pinned bool `json:"pinned,omitzero"`
	// Screened marks text that nodes.Screen need not check: it has passed, or the
	// program wrote it. [Messages.Append] clears it when it changes the text.
	Screened bool `json:"screened,omitzero"`
	// Extra is a JSON object that a program or an HTTP client stores with the
	// message. No model is shown it.
	Extra jsontext.Value `json:"extra,omitzero"`

	// The fields below are set on an assistant's reply.

	Reasoning string     `json:"reasoning,omitzero"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Model is the model that answered, as the provider names it.
	Model string `json:"model,omitzero"`
	// Usage is that of the model calls behind the message. Other messages have it too:
	// a tool's result has that of its sub-agent, and a user's that of its guard.
	Usage Usage `json:"usage,omitzero"`
	// Partial marks a reply that ended early. It is never an answer.
	Partial bool `json:"partial,omitzero"`
	// FittedTo is set by an agent if the conversation before this reply was too long for the
	// model. Later requests send only this many tokens of that part.
	FittedTo int `json:"fitted_to,omitzero"`
	// Replies is set by nodes.Summarize. It counts the earlier replies of this tool loop that the
	// summary replaced, so that nodes.MaxTurns still counts them.
	Replies int `json:"replies,omitzero"`
	// Opaque is what the provider wants back on the next turn, such as signed
	// reasoning. Only the adapter that wrote it reads it.
	Opaque jsontext.Value `json:"opaque,omitzero"`

	// The fields below are set on a tool's result.

	// CallID is the ID of the ToolCall that this message answers.
	CallID string `json:"call_id,omitzero"`
	// Failed marks a call that was refused or not run. Text says why.
	Failed bool `json:"failed,omitzero"`
	// Private follows Text when an agent's model reads the result. A served graph's
	// callers are not shown it. It holds what a sub-agent did before it was stopped.
	Private string `json:"private,omitzero"`
	// Final marks the result of a final tool, which ends an agent's run.
	Final bool `json:"final,omitzero"`
}

// System returns a message that instructs the model.
func System(text string) Message { return Message{Role: RoleSystem, Text: text} }

// User returns a message from the user.
func User(text string, parts ...Part) Message {
	return Message{Role: RoleUser, Text: text, Parts: parts}
}

// Assistant returns a message from the model.
func Assistant(text string, calls ...ToolCall) Message {
	return Message{Role: RoleAssistant, Text: text, ToolCalls: calls}
}

// A Part is an image or a file, given by either its URL or its bytes.
type Part struct {
	// MediaType is a MIME type, such as "image/png" or "application/pdf".
	MediaType string `json:"media_type"`
	// Name is the file's name, if it has one.
	Name string `json:"name,omitzero"`
	URL  string `json:"url,omitzero"`
	Data []byte `json:"data,omitempty"`
}

// IsImage reports whether p is an image rather than another kind of file.
func (p Part) IsImage() bool { return strings.HasPrefix(p.MediaType, "image/") }

// A ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id,omitzero"`
	Name string `json:"name"`
	// Args is valid JSON, and an object unless the model erred: see [ParseArgs].
	Args jsontext.Value `json:"args,omitzero"`
}

// ParseArgs turns the text that a model wrote into a [ToolCall]'s Args. Blank
// text means no arguments. Text that is not JSON is kept as a JSON string, so
// that the call can be stored and its mistake explained to the model.
func ParseArgs(text string) jsontext.Value {
	if strings.TrimSpace(text) == "" {
		return jsontext.Value("{}")
	}
	if args := jsontext.Value(text); args.Format(jsontext.PreserveRawStrings(true)) == nil {
		return args
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // on invalid UTF-8 it substitutes U+FFFD
	return quoted
}

// Fail returns the result that tells the model why its call was not carried out.
func (c ToolCall) Fail(reason string) Message {
	return Message{Role: RoleTool, Name: c.Name, CallID: c.ID, Text: "Error: " + reason, Failed: true}
}

// Usage counts the tokens and the money that a reply took.
type Usage struct {
	Input  int `json:"input,omitzero"`
	Output int `json:"output,omitzero"`
	// Cached is the part of Input that came from the provider's cache.
	Cached int `json:"cached,omitzero"`
	// CacheWrite is the part of Input that was written to that cache, at a
	// provider that charges more for it.
	CacheWrite int `json:"cache_write,omitzero"`
	// Reasoning is the part of Output that was spent on reasoning.
	Reasoning int `json:"reasoning,omitzero"`
	// Cost is in US dollars, and zero when it is not known.
	Cost float64 `json:"cost,omitzero"`
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		Cached:     u.Cached + v.Cached,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Reasoning:  u.Reasoning + v.Reasoning,
		Cost:       u.Cost + v.Cost,
	}
}
