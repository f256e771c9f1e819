package openai

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/internal/retryafter"
)

// rejection explains a response that is not a stream.
func rejection(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // what arrived is the best account there is
	err := statusError(resp.StatusCode, body)
	err.Wait = cmp.Or(retryafter.In(resp.Header), err.Wait)
	return err
}

// A failure is an error as the services report one.
type failure struct {
	Message string `json:"message"`
	Type    any    `json:"type"`
	Code    any    `json:"code"` // a status at OpenRouter, Gemini and vLLM, a word at OpenAI
	// OpenRouter's own message says only that a provider failed.
	Metadata struct {
		Raw any `json:"raw"`
	} `json:"metadata"`
	// Gemini sends no Retry-After.
	Details []struct {
		RetryDelay string `json:"retryDelay"`
	} `json:"details"`
}

// statusError reads an error body. Under status 200, the true status is the code
// within it, and failing that the service is taken to be at fault.
func statusError(status int, body []byte) *chat.StatusError {
	var wire struct {
		Error failure `json:"error"`
	}
	body = bytes.TrimSpace(body)
	_ = json.Unmarshal(bytes.Trim(body, "[]"), &wire) // Gemini sends a list of one; any other body is quoted
	f := wire.Error
	err := &chat.StatusError{Status: status, Message: cmp.Or(f.Message, fmt.Sprintf("%.300s", body))}
	if f.Metadata.Raw != nil {
		err.Message += fmt.Sprint(": ", f.Metadata.Raw)
	}
	for _, detail := range f.Details {
		if wait, bad := time.ParseDuration(detail.RetryDelay); bad == nil {
			err.Wait = wait
		}
	}
	switch code, _ := f.Code.(float64); {
	case f.Type == "insufficient_quota": // which OpenAI reports as a rate limit, though no wait helps
		err.Status = http.StatusPaymentRequired
	case status >= http.StatusBadRequest:
	case code >= 400 && code < 600:
		err.Status = int(code)
	case f.Message == "":
		err.Status, err.Message = http.StatusBadGateway, "expected a stream of completions, got: "+err.Message
	default:
		err.Status = http.StatusBadGateway
	}
	return err
}
