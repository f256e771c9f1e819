// Package prompt puts a request's messages in the form that every provider takes.
package prompt

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/nodes/chat"
)

// Messages returns the system prompt and the messages of req as one list.
//
// Providers reject some things that a conversation may hold. So empty replies are
// left out, and the images and files of tool results move to a user's message
// that follows those results.
func Messages(req chat.Request) []chat.Message {
	messages := make([]chat.Message, 0, len(req.Messages)+1)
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

// Args returns the arguments of call as a JSON object. Providers reject a
// transcript with any other kind, even though their own model wrote it.
func Args(call chat.ToolCall) string {
	if call.Args.Kind() != '{' {
		return "{}"
	}
	return string(call.Args)
}

// Schema returns the schema of the tool's arguments, also if it declares none.
func Schema(tool chat.Tool) jsontext.Value {
	if len(tool.Schema) == 0 {
		return jsontext.Value(`{"type":"object","properties":{}}`)
	}
	return tool.Schema
}
