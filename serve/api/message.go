package api

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// A message is a [chat.Message] in LangChain's shape. Its Content is a string or
// a list of blocks.
type message struct {
	Type           string      `json:"type"`
	ID             string      `json:"id,omitzero"`
	Name           string      `json:"name,omitzero"`
	Content        any         `json:"content"`
	ToolCalls      []toolCall  `json:"tool_calls,omitzero"`
	InvalidCalls   []toolCall  `json:"invalid_tool_calls,omitzero"`
	ToolCallChunks []callChunk `json:"tool_call_chunks,omitzero"`
	ToolCallID     string      `json:"tool_call_id,omitzero"`
	Status         string      `json:"status,omitzero"`
	clientFields
}

// clientFields are what a client stores on a message. They are kept, under these names,
// in [chat.Message.Extra]. Callers see no other member of it.
type clientFields struct {
	Kwargs   map[string]jsontext.Value `json:"additional_kwargs"`
	Response map[string]jsontext.Value `json:"response_metadata"`
	Artifact jsontext.Value            `json:"artifact,omitzero"`
	// Usage is only shown again. What a caller says of it never counts against a budget.
	Usage jsontext.Value `json:"usage_metadata,omitzero"`
}

// encode returns nil if there is nothing to store.
func (f clientFields) encode() (jsontext.Value, error) {
	if len(f.Kwargs)+len(f.Response) == 0 && !given(f.Artifact) && !given(f.Usage) {
		return nil, nil
	}
	return marshal(f)
}

// withValue returns fields, which may be nil, with one more.
func withValue[V string | bool](fields map[string]jsontext.Value, name string, value V) map[string]jsontext.Value {
	if fields == nil {
		fields = map[string]jsontext.Value{}
	}
	fields[name], _ = marshal(value) // these types always encode
	return fields
}

type toolCall struct {
	Type string         `json:"type"`
	ID   string         `json:"id"`
	Name string         `json:"name"`
	Args jsontext.Value `json:"args"`
}

var messagesSchema = jsontext.Value(`{"type": "array", "langgraph_type": "messages", "items": {
	"type": "object", "required": ["content"], "properties": {
		"type": {"enum": ["human", "ai", "system", "tool"]}, "id": {"type": "string"}, "content": {"type": ["string", "array"]}}}}`)

var messageTypes = map[chat.Role]string{
	chat.RoleUser: "human", chat.RoleAssistant: "ai", chat.RoleSystem: "system", chat.RoleTool: "tool",
}

// showMessages reports false for a value that is not a list of messages.
func showMessages(value untyped.Channel) ([]message, bool) {
	stored, err := untyped.Messages(value)
	if err != nil || slices.ContainsFunc(stored, func(m chat.Message) bool { return m.Role == "" && m.Text == "" }) {
		return nil, false
	}
	shown := make([]message, len(stored))
	for i, m := range stored {
		shown[i] = showMessage(m)
	}
	return shown, true
}

func showMessage(m chat.Message) message {
	shown := message{Type: messageTypes[m.Role], ID: m.ID, Name: m.Name, Content: showContent(m), ToolCallID: m.CallID}
	if m.Extra != nil && json.Unmarshal(m.Extra, &shown.clientFields) != nil {
		shown.clientFields = clientFields{} // the program uses these names for something else
	}
	switch m.Role {
	case chat.RoleTool:
		if shown.Status = "success"; m.Failed {
			shown.Status = "error"
		}
	case chat.RoleAssistant:
		shown.ToolCalls, shown.InvalidCalls = []toolCall{}, []toolCall{}
		for _, call := range m.ToolCalls {
			if call := showCall(call); call.Type == "tool_call" {
				shown.ToolCalls = append(shown.ToolCalls, call)
			} else {
				shown.InvalidCalls = append(shown.InvalidCalls, call)
			}
		}
		if m.Reasoning != "" {
			shown.Kwargs = withValue(shown.Kwargs, "reasoning_content", m.Reasoning)
		}
		if m.Model != "" {
			shown.Response = withValue(shown.Response, "model_name", m.Model)
		}
		if m.Partial {
			shown.Response = withValue(shown.Response, "partial", true)
		}
		if u := m.Usage; u.Input+u.Output > 0 {
			shown.Usage = fmt.Appendf(nil, `{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}`, u.Input, u.Output, u.Input+u.Output)
		}
	}
	return shown
}

func showCall(call chat.ToolCall) toolCall {
	shown := toolCall{"tool_call", call.ID, call.Name, chat.ParseArgs(string(call.Args))}
	if shown.Args.Kind() != '{' {
		shown.Type = "invalid_tool_call"
	}
	return shown
}

// A callChunk is a piece of a tool call.
type callChunk struct {
	Type  string `json:"type"`
	Index int    `json:"index"`
	ID    string `json:"id,omitzero"`
	Name  string `json:"name,omitzero"`
	Args  string `json:"args"`
}

func chunkOf(piece chat.CallDelta) callChunk {
	return callChunk{callBlock, piece.Index, piece.ID, piece.Name, piece.Args}
}

func removal(id string) message { return message{Type: "remove", ID: id, Content: ""} }

// parseMessages turns LangChain's messages, or just one, into ours.
func parseMessages(field string, value jsontext.Value) ([]chat.Message, error) {
	items := []jsontext.Value{value}
	if kind := value.Kind(); kind == '[' || kind == 'n' {
		if err := json.Unmarshal(value, &items); err != nil {
			return nil, decodeError(field, err)
		}
	}
	messages := make([]chat.Message, len(items))
	for i, item := range items {
		var err error
		if messages[i], err = parseMessage(fmt.Sprintf("%s.%d", field, i), item); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// incoming is a message in any of the shapes that LangChain accepts.
type incoming struct {
	Type       string         `json:"type"`
	Role       string         `json:"role"`
	ID         jsontext.Value `json:"id"` // in a serialised object, the path of its class
	Name       string         `json:"name"`
	Content    jsontext.Value `json:"content"`
	ToolCallID string         `json:"tool_call_id"`
	Status     string         `json:"status"`
	ToolCalls  []struct {
		toolCall
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
	clientFields
	// Serialised holds the fields of a serialised object.
	Serialised *incoming `json:"kwargs"`
}

// roleRemove marks, in a request only, the id of a message to remove.
const roleRemove chat.Role = "remove"

var roles = map[string]chat.Role{
	"human": chat.RoleUser, "user": chat.RoleUser, "HumanMessage": chat.RoleUser,
	"ai": chat.RoleAssistant, "assistant": chat.RoleAssistant, "AIMessage": chat.RoleAssistant, "AIMessageChunk": chat.RoleAssistant,
	"system": chat.RoleSystem, "developer": chat.RoleSystem, "SystemMessage": chat.RoleSystem,
	"tool": chat.RoleTool, "ToolMessage": chat.RoleTool,
	"remove": roleRemove, "RemoveMessage": roleRemove,
}

func decodeIncoming(field string, value jsontext.Value) (in incoming, err error) {
	switch value.Kind() {
	case '"':
		return incoming{Role: "user", Content: value}, nil
	case '[':
		var pair []jsontext.Value
		if json.Unmarshal(value, &pair) != nil || len(pair) != 2 || json.Unmarshal(pair[0], &in.Role) != nil {
			return in, invalid("%s: an array must hold a role and the content", field)
		}
		in.Content = pair[1]
		return in, nil
	}
	if err := json.Unmarshal(value, &in); err != nil {
		return in, decodeError(field, err)
	}
	var class []string
	if in.Type == "constructor" && in.Serialised != nil && json.Unmarshal(in.ID, &class) == nil && len(class) > 0 {
		in = *in.Serialised
		in.Role = class[len(class)-1]
	}
	return in, nil
}

func parseMessage(field string, value jsontext.Value) (chat.Message, error) {
	in, err := decodeIncoming(field, value)
	if err != nil {
		return chat.Message{}, err
	}
	kind := cmp.Or(in.Role, in.Type)
	m := chat.Message{Role: roles[kind], Name: in.Name}
	if m.Role == chat.RoleTool {
		m.CallID, m.Failed = in.ToolCallID, in.Status == "error"
	}
	switch {
	case m.Role == "":
		return m, invalid("%s.type: must be human, ai, system or tool, not %q", field, kind)
	case m.Role == chat.RoleTool && m.CallID == "":
		return m, invalid("%s.tool_call_id: a tool's message needs one", field)
	case m.Role == roleRemove && !given(in.ID):
		return m, invalid("%s.id: must name the message to remove", field)
	case m.Role != roleRemove && !given(in.Content) && len(in.ToolCalls) == 0:
		return m, invalid("%s.content: a message needs content", field)
	case given(in.ID) && json.Unmarshal(in.ID, &m.ID) != nil:
		return m, invalid("%s.id: must be a string", field)
	}
	for i, call := range in.ToolCalls {
		name, args := cmp.Or(call.Name, call.Function.Name), cmp.Or(string(call.Args), call.Function.Arguments)
		if name == "" || m.Role != chat.RoleAssistant {
			return m, invalid("%s.tool_calls.%d: a call needs a name, and belongs in an ai message", field, i)
		}
		m.ToolCalls = append(m.ToolCalls, chat.ToolCall{ID: call.ID, Name: name, Args: chat.ParseArgs(args)})
	}
	if m.Extra, err = in.encode(); err != nil {
		return m, err
	}
	err = parseContent(field+".content", in.Content, &m)
	return m, err
}
