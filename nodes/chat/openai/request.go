package openai

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/internal/prompt"
)

func (m *Model) params(req chat.Request) (sdk.ChatCompletionNewParams, error) {
	params := sdk.ChatCompletionNewParams{
		Model:           m.config.Model,
		ReasoningEffort: shared.ReasoningEffort(m.config.Effort),
		StreamOptions:   sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	}
	if m.config.MaxTokens > 0 {
		// OpenAI's reasoning models refuse the older name. Ollama and others ignore the newer.
		limit := sdk.Int(int64(m.config.MaxTokens))
		if strings.HasSuffix(m.host, ".openai.com") || strings.HasSuffix(m.host, ".azure.com") {
			params.MaxCompletionTokens = limit
		} else {
			params.MaxTokens = limit
		}
	}
	if len(req.Schema) > 0 {
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "reply", Schema: req.Schema},
		}
	}
	for _, tool := range req.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: sdk.String(tool.Description)}
		// As raw JSON the schema keeps its order, in which the model then writes.
		function.SetExtraFields(map[string]any{"parameters": prompt.Schema(tool)})
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	for _, message := range prompt.Messages(req) {
		var param sdk.ChatCompletionMessageParamUnion
		switch message.Role {
		case chat.RoleSystem:
			param = sdk.SystemMessage(message.Text)
		case chat.RoleUser:
			param = userParam(message)
		case chat.RoleAssistant:
			param.OfAssistant = assistantParam(message, m.config.Model)
		case chat.RoleTool:
			param = sdk.ToolMessage(message.Text, message.CallID)
		default:
			return params, fmt.Errorf("message %q has the unknown role %q", message.ID, message.Role)
		}
		params.Messages = append(params.Messages, param)
	}
	return params, nil
}

func userParam(message chat.Message) sdk.ChatCompletionMessageParamUnion {
	if len(message.Parts) == 0 {
		return sdk.UserMessage(message.Text)
	}
	var content []sdk.ChatCompletionContentPartUnionParam
	if message.Text != "" {
		content = append(content, sdk.TextContentPart(message.Text))
	}
	for _, part := range message.Parts {
		url := part.URL
		if url == "" {
			url = "data:" + part.MediaType + ";base64," + base64.StdEncoding.EncodeToString(part.Data)
		}
		if part.IsImage() {
			content = append(content, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: url}))
		} else {
			content = append(content, sdk.FileContentPart(sdk.ChatCompletionContentPartFileFileParam{
				Filename: sdk.String(cmp.Or(part.Name, "file")),
				FileData: sdk.String(url),
			}))
		}
	}
	return sdk.UserMessage(content)
}

func assistantParam(message chat.Message, model string) *sdk.ChatCompletionAssistantMessageParam {
	// One model's signed reasoning is an error to another, which may take over.
	var kept opaque
	if json.Unmarshal(message.Opaque, &kept) != nil || kept.Model != model {
		kept = opaque{}
	}
	param := new(sdk.ChatCompletionAssistantMessageParam)
	if message.Text != "" {
		param.Content.OfString = sdk.String(message.Text)
	}
	extra := map[string]any{}
	if len(kept.Details) > 0 {
		extra["reasoning_details"] = kept.Details
	}
	if kept.EchoReasoning {
		extra["reasoning_content"] = message.Reasoning
	}
	param.SetExtraFields(extra)
	for i, call := range message.ToolCalls {
		name, args := prompt.Call(call)
		function := &sdk.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: name, Arguments: args},
		}
		if content, ok := kept.Calls[i]; ok {
			function.SetExtraFields(map[string]any{"extra_content": content})
		}
		param.ToolCalls = append(param.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: function})
	}
	return param
}
