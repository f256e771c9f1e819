package openai

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/internal/ending"
)

// A chunk is one event of the stream, with the fields that other services add to OpenAI's.
type chunk struct {
	Model   string `json:"model"`
	Error   any    `json:"error"`
	Choices []struct {
		Delta struct {
			Content          string      `json:"content"`
			Refusal          string      `json:"refusal"`
			Reasoning        string      `json:"reasoning"`
			ReasoningContent string      `json:"reasoning_content"`
			ReasoningDetails []detail    `json:"reasoning_details"`
			ToolCalls        []callDelta `json:"tool_calls"`
		} `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *usage `json:"usage"`
}

type usage struct {
	Input        int `json:"prompt_tokens"`
	Output       int `json:"completion_tokens"`
	Total        int `json:"total_tokens"`
	InputDetails struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	OutputDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	// On the user's own key for a provider, OpenRouter's cost is only its fee.
	Cost        float64 `json:"cost"`
	OwnKey      bool    `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (u *usage) sum() chat.Usage {
	sum := chat.Usage{Input: u.Input, Output: u.Output, Cached: u.InputDetails.Cached, Reasoning: u.OutputDetails.Reasoning, Cost: u.Cost}
	if u.OwnKey {
		sum.Cost += u.CostDetails.Upstream
	}
	return ending.Usage(sum, u.Total)
}

type callDelta struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent jsontext.Value `json:"extra_content"`
}

// read assembles the reply in resp, passing its pieces to stream if that is set.
func read(resp *http.Response, model string, stream func(chat.Delta)) (chat.Message, error) {
	a := assembly{stream: stream, open: map[int]*openCall{}}
	err := a.consume(ssestream.NewDecoder(resp))
	a.reply.Role, a.reply.Text, a.reply.Reasoning = chat.RoleAssistant, a.text.String(), a.reasoning.String()
	if err = cmp.Or(err, a.outcome()); err != nil {
		return a.reply, err
	}
	kept := opaque{Model: model, EchoReasoning: a.echoReasoning && len(a.calls) > 0}
	for i, call := range a.calls {
		a.reply.ToolCalls = append(a.reply.ToolCalls, chat.ToolCall{ID: call.id, Name: call.name, Args: chat.ParseArgs(call.args.String())})
		kept.keepCall(i, call.extra)
	}
	a.reply.Opaque, err = kept.encode(a.details)
	return a.reply, err
}

// An assembly is a reply whose chunks are arriving.
type assembly struct {
	stream func(chat.Delta)

	reply                    chat.Message
	text, reasoning, refusal strings.Builder
	echoReasoning            bool
	details                  []detail
	calls                    []*openCall
	open                     map[int]*openCall // by index in the stream
	finish                   string
}

type openCall struct {
	id, name string
	args     strings.Builder
	extra    jsontext.Value
}

func (a *assembly) consume(events ssestream.Decoder) error {
	for events.Next() {
		data := events.Event().Data
		switch strings.TrimSpace(string(data)) {
		case "":
			continue
		case "[DONE]":
			return nil
		}
		var c chunk
		if err := json.Unmarshal(data, &c, jsontext.AllowInvalidUTF8(true)); err != nil {
			return fmt.Errorf("%w: %w", chat.ErrCutOff, err)
		}
		a.add(&c)
		if c.Error != nil {
			return statusError(http.StatusOK, data)
		}
	}
	if err := events.Err(); err != nil {
		return fmt.Errorf("%w: %w", chat.ErrCutOff, err)
	}
	return nil
}

func (a *assembly) add(c *chunk) {
	a.reply.Model = cmp.Or(c.Model, a.reply.Model)
	if c.Usage != nil {
		a.reply.Usage = c.Usage.sum()
	}
	if len(c.Choices) == 0 {
		return
	}
	delta := &c.Choices[0].Delta
	a.finish = cmp.Or(c.Choices[0].FinishReason, a.finish)
	piece := chat.Delta{Text: delta.Content, Reasoning: cmp.Or(delta.Reasoning, delta.ReasoningContent)}
	a.text.WriteString(piece.Text)
	a.reasoning.WriteString(piece.Reasoning)
	a.refusal.WriteString(delta.Refusal)
	a.echoReasoning = a.echoReasoning || delta.ReasoningContent != ""
	a.details = append(a.details, delta.ReasoningDetails...)
	for _, d := range delta.ToolCalls {
		a.addCall(d)
	}
	if a.stream != nil && piece != (chat.Delta{}) {
		a.stream(piece)
	}
}

// addCall continues the call with d's index, or starts one.
func (a *assembly) addCall(d callDelta) {
	call := a.open[d.Index]
	if call == nil || call.endsBefore(d) {
		call = new(openCall)
		a.open[d.Index], a.calls = call, append(a.calls, call)
	}
	call.id, call.name = cmp.Or(call.id, d.ID), cmp.Or(call.name, d.Function.Name)
	call.args.WriteString(d.Function.Arguments)
	if d.ExtraContent.Kind() == '{' {
		call.extra = d.ExtraContent
	}
}

// endsBefore reports whether d starts another call at c's index. Gemini and others
// give every call index 0, and not always an ID.
func (c *openCall) endsBefore(d callDelta) bool {
	switch {
	case d.Function.Name == "" || c.name == "":
		return false
	case d.Function.Name != c.name:
		return true
	case d.ID != "" && c.id != "":
		return d.ID != c.id
	}
	return strings.HasPrefix(d.Function.Arguments, "{") && jsontext.Value(c.args.String()).IsValid()
}

// outcome says why the reply is no answer, if it is not.
func (a *assembly) outcome() error {
	if a.refusal.Len() > 0 {
		return fmt.Errorf("%w: %q", chat.ErrFiltered, a.refusal.String())
	}
	return ending.Err(a.finish, true)
}
