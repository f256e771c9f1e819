// Package prompt puts a request's messages in the form that every provider takes.
package prompt

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/internal/toolname"
)

// SchemaRule goes between the system prompt and the schema of the reply. The schema
// is spelled out since some services ignore one that is given as a parameter, and
// others enforce it without showing it to the model.
const SchemaRule = "\n\nReply with only a JSON object that follows this schema: "

// Messages returns the system prompt and the messages of req as one list.
//
// Providers reject some things that a conversation may hold. So empty replies are
// left out, and the images and files of tool results move to a user's message
// that follows those results.
func Messages(req chat.Request) []chat.Message {
	messages := make([]chat.Message, 0, len(req.Messages)+1)
	if len(req.Schema) > 0 {
		req.System += SchemaRule + string(req.Schema)
	}
	if req.System != "" {
		messages = append(messages, chat.System(req.System))
	}
	var attached []chat.Part
	for i, m := range req.Messages {
		if m.Role == chat.RoleAssistant && m.Text == "" && len(m.ToolCalls) == 0 {
			continue
		}
		if m.Role == chat.RoleTool && len(m.Parts) > 0 {
			attached = append(attached, m.Parts...)
			m.Text, m.Parts = m.Text+"\n(attachments follow)", nil
		}
		messages = append(messages, m)
		if len(attached) > 0 && (i+1 == len(req.Messages) || req.Messages[i+1].Role != chat.RoleTool) {
			messages = append(messages, chat.User("Attachments of the tool results above:", attached...))
			attached = nil
		}
	}
	return messages
}

// Call returns the name of call and its arguments, as a JSON object. Providers
// reject a transcript with an ill-formed call, even though their own model wrote it.
func Call(call chat.ToolCall) (name, args string) {
	if call.Args.Kind() != '{' {
		return toolname.Fit(call.Name), "{}"
	}
	return toolname.Fit(call.Name), string(call.Args)
}

// Schema returns the schema of the tool's arguments. It has properties, even if the
// tool takes none: MCP lets a schema leave them out, and OpenAI does not.
func Schema(tool chat.Tool) jsontext.Value {
	if len(tool.Schema) == 0 {
		return jsontext.Value(`{"type":"object","properties":{}}`)
	}
	var members map[string]jsontext.Value
	if json.Unmarshal(tool.Schema, &members) != nil || members == nil || members["properties"] != nil {
		return tool.Schema
	}
	members["properties"] = jsontext.Value("{}")
	schema, _ := json.Marshal(members, json.Deterministic(true)) // it was JSON a moment ago
	return schema
}
