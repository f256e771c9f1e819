package openai

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/nodes/chat"
)

// rejection explains a response that is not a stream.
func rejection(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // what arrived is the best account there is
	err := statusError(resp.StatusCode, body)
	err.Wait = retryAfter(resp.Header)
	return err
}

// statusError reads an error body. Under status 200, the true status is the code
// within it, and failing that the service is taken to be at fault.
func statusError(status int, body []byte) *chat.StatusError {
	var wire struct {
		Error struct {
			Message string `json:"message"`
			Code    any    `json:"code"` // a status at OpenRouter and vLLM, a word at OpenAI
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &wire) // any other body is quoted instead
	message := cmp.Or(wire.Error.Message, fmt.Sprintf("%.300s", strings.TrimSpace(string(body))))
	if status < http.StatusBadRequest {
		status = http.StatusBadGateway
		if code, ok := wire.Error.Code.(float64); ok && code >= 400 && code < 600 {
			status = int(code)
		}
		if wire.Error.Message == "" {
			message = "expected a stream of completions, got: " + message
		}
	}
	return &chat.StatusError{Status: status, Message: message}
}

// retryAfter reads the Retry-After header, which holds either seconds or a date.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, (24*time.Hour).Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}
