// Package langchain lets graphs use langchaingo's models and tools.
//
// For a service that speaks OpenAI's protocol, package openai is the better way:
// it streams beside tool calls, and knows the cost and the Retry-After.
package langchain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/tmc/langchaingo/llms"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/internal/prompt"
)

// Model returns llm as a [chat.Model] of the given name, which passes options to
// each call. A reply arrives in one piece, because several of langchaingo's
// clients cannot tell a broken stream from a finished one.
func Model(name string, llm llms.Model, options ...llms.CallOption) chat.Model {
	return &bridge{name: name, llm: llm, options: options}
}

// StreamingModel is [Model] for a client that reports why a reply ended, as those
// for OpenAI, Anthropic and Google do. It streams, and takes a reply without such
// a reason to be cut off. A request that offers tools still gets its reply in one
// piece, because streamed tool calls get mixed up with each other and the text.
func StreamingModel(name string, llm llms.Model, options ...llms.CallOption) chat.Model {
	return &bridge{name: name, llm: llm, options: options, streams: true}
}

type bridge struct {
	name    string
	llm     llms.Model
	options []llms.CallOption
	streams bool
}

func (b *bridge) Name() string { return b.name }

func (b *bridge) Generate(ctx context.Context, req chat.Request) (chat.Message, error) {
	reply, err := b.generate(ctx, req)
	if err != nil {
		return reply, fmt.Errorf("model %q: %w", b.name, err)
	}
	return reply, nil
}

func (b *bridge) generate(ctx context.Context, req chat.Request) (chat.Message, error) {
	contents, err := b.contents(req)
	options, toolsErr := b.withTools(req.Tools)
	if err = errors.Join(err, toolsErr); err != nil {
		return chat.Message{}, &chat.StatusError{Status: http.StatusBadRequest, Message: err.Error()}
	}
	var seen []byte
	streaming := b.streams && req.Stream != nil && len(req.Tools) == 0
	if streaming {
		options = append(options, llms.WithStreamingFunc(func(ctx context.Context, text []byte) error {
			if len(text) > 0 {
				seen = append(seen, text...)
				req.Stream(chat.Delta{Text: string(text)})
			}
			return ctx.Err()
		}))
	}
	resp, err := b.llm.GenerateContent(ctx, contents, options...)
	switch {
	case ctx.Err() != nil && (streaming || err != nil):
		return chat.Assistant(string(seen)), context.Cause(ctx)
	case err != nil:
		return chat.Assistant(string(seen)), classify(err)
	}
	return b.reply(resp, streaming)
}

func (b *bridge) withTools(tools []chat.Tool) ([]llms.CallOption, error) {
	options := slices.Clip(b.options)
	if len(tools) == 0 {
		return options, nil
	}
	// Known by name, so that the Ollama client is linked only by those who use it.
	if fmt.Sprintf("%T", b.llm) == "*ollama.LLM" {
		return nil, errors.New("langchaingo's Ollama client drops tools; use package openai with Ollama's /v1")
	}
	offered := make([]llms.Tool, len(tools))
	for i, tool := range tools {
		var schema map[string]any // the only form that every client takes
		if err := json.Unmarshal(prompt.Schema(tool), &schema); err != nil {
			return nil, fmt.Errorf("the schema of tool %q: %w", tool.Name, err)
		}
		offered[i] = llms.Tool{
			Type:     "function",
			Function: &llms.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: schema},
		}
	}
	return append(options, llms.WithTools(offered)), nil
}

var statusInText = regexp.MustCompile(`(?:status code:?|StatusCode:|googleapi: Error) ([45]\d\d)\b`)

var statusOfCode = map[llms.ErrorCode]int{
	llms.ErrCodeInvalidRequest:      http.StatusBadRequest,
	llms.ErrCodeTokenLimit:          http.StatusBadRequest,
	llms.ErrCodeContentFilter:       http.StatusBadRequest,
	llms.ErrCodeNotImplemented:      http.StatusBadRequest,
	llms.ErrCodeAuthentication:      http.StatusUnauthorized,
	llms.ErrCodeQuotaExceeded:       http.StatusPaymentRequired,
	llms.ErrCodeResourceNotFound:    http.StatusNotFound,
	llms.ErrCodeTimeout:             http.StatusRequestTimeout,
	llms.ErrCodeRateLimit:           http.StatusTooManyRequests,
	llms.ErrCodeProviderUnavailable: http.StatusServiceUnavailable,
}

// classify finds the status behind err, which most clients give only as text.
func classify(err error) error {
	status := 0
	if match := statusInText.FindStringSubmatch(err.Error()); match != nil {
		status, _ = strconv.Atoi(match[1])
	} else if typed, ok := errors.AsType[*llms.Error](err); ok {
		status = statusOfCode[typed.Code]
	}
	if status == 0 {
		return err
	}
	return &chat.StatusError{Status: status, Message: err.Error()}
}
