package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/internal/retryafter"
)

// rejection explains a response that is not a stream.
func rejection(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // what arrived is the best account there is
	err := Failure(resp.StatusCode, body)
	if err.Status == http.StatusTooManyRequests {
		err.Wait = cmp.Or(untilReset(resp.Header.Get("X-RateLimit-Reset")), err.Wait)
	}
	err.Wait = cmp.Or(retryafter.In(resp.Header), err.Wait)
	return err
}

// A failure is an error as the services report one.
type failure struct {
	Message Text `json:"message"`
	Type    Text `json:"type"`
	Code    Text `json:"code"` // a status at OpenRouter, Gemini and vLLM, a word at OpenAI
	// OpenRouter's own message says only that a provider failed.
	Metadata struct {
		Raw     any             `json:"raw"`
		Reasons any             `json:"reasons"`
		Headers map[string]Text `json:"headers"`
	} `json:"metadata"`
	Details List[struct {
		RetryDelay string `json:"retryDelay"` // Gemini sends no Retry-After
		Code       string `json:"error_code"`
	}] `json:"details"`
}

// statusOfWord gives the status of an error within a stream.
var statusOfWord = map[Text]int{
	"invalid_request_error": 400, "invalid_prompt": 400, "authentication_error": 401, "billing_error": 402,
	"permission_error": 403, "not_found_error": 404, "request_too_large": 413,
	"rate_limit_error": 429, "rate_limit_exceeded": 429, "overloaded_error": 529,
}

// Failure reads an error body. Under status 200, the true status is the code
// within it, and failing that the service is taken to be at fault.
func Failure(status int, body []byte) *chat.StatusError {
	var outer struct {
		failure
		Error failure `json:"error"`
	}
	body = bytes.TrimSpace(body)
	_ = Decode(bytes.Trim(body, "[]"), &outer) // Gemini sends a list of one; any other body is quoted
	f := outer.Error
	if f.Message+f.Code == "" {
		f = outer.failure
	}
	err := &chat.StatusError{Status: status, Message: cmp.Or(string(f.Message), fmt.Sprintf("%.300s", body))}
	if f.Metadata.Raw != nil {
		err.Message += fmt.Sprint(": ", f.Metadata.Raw)
	}
	codes := []string{string(f.Type), string(f.Code)}
	for _, detail := range f.Details {
		codes = append(codes, detail.Code)
		if wait, bad := time.ParseDuration(detail.RetryDelay); bad == nil {
			err.Wait = wait
		}
	}
	if f.Metadata.Reasons != nil {
		codes = append(codes, "moderation")
	}
	words := strings.Join(codes, " ")
	code, _ := strconv.Atoi(string(f.Code))
	switch {
	case strings.Contains(words, "insufficient_quota") || strings.Contains(words, "spend_limit_reached"):
		err.Status = http.StatusPaymentRequired // they come as a rate limit, though no wait helps
	case status >= http.StatusBadRequest:
	case code >= 400 && code < 600:
		err.Status = code
	case f.Message == "":
		err.Status, err.Message = http.StatusBadGateway, "expected a stream of completions, got: "+err.Message
	default:
		err.Status = cmp.Or(statusOfWord[f.Code], statusOfWord[f.Type], http.StatusBadGateway)
	}
	if err.Status == http.StatusTooManyRequests {
		err.Wait = cmp.Or(err.Wait, untilReset(string(f.Metadata.Headers["X-RateLimit-Reset"])))
	}
	return Explain(err, words)
}

var (
	tooLong = pattern(`(?i)context_length_exceeded|exceed_context_size|maximum context length|maximum prompt length|` +
		`(prompt|input) is too long|prompt too long|exceeds? (the )?(\S+ )?context (size|window|length|limit)|` +
		`longer than the (model's context length|maximum model length)|input token count.*exceeds the maximum|` +
		`reduce the length of the messages|exceeded model token limit|request too large for`)
	moderated = pattern(`(?i)content_filter|content_policy_violation|moderation|was flagged`)
	badKey    = pattern(`(?i)API key (not valid|expired)`)
	tryAgain  = pattern(`(?i)(?:try again|retry) in ([0-9.hms]+[hms])\b`)
)

// pattern compiles an expression when a refusal first needs it, and not as the program starts.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Explain fills in the cause of err and its wait, as far as its message and the
// service's code words tell them.
func Explain(err *chat.StatusError, words string) *chat.StatusError {
	switch text := words + " " + err.Message; {
	case err.Status == http.StatusRequestEntityTooLarge || tooLong().MatchString(text):
		err.Err = chat.ErrContextLength
	case (err.Status == http.StatusBadRequest || err.Status == http.StatusForbidden) && moderated().MatchString(text):
		err.Err = chat.ErrFiltered
	case badKey().MatchString(text): // Gemini reports it as a bad request
		err.Err = chat.ErrUnauthorized
	}
	if match := tryAgain().FindStringSubmatch(err.Message); match != nil && err.Wait == 0 {
		err.Wait, _ = time.ParseDuration(match[1]) // anything else is no wait
	}
	return err
}

// untilReset reads X-RateLimit-Reset, and returns at most a day. OpenRouter gives a
// Unix time in milliseconds, and others one in seconds, or the seconds that remain.
func untilReset(value string) time.Duration {
	seconds, _ := strconv.ParseFloat(value, 64)
	if seconds > 1e12 {
		seconds /= 1000
	}
	if seconds > 1e9 {
		seconds -= float64(time.Now().UnixMilli()) / 1000
	}
	return retryafter.Seconds(seconds)
}

// Invalid returns the error for a request that cannot be sent.
func Invalid(err error) error {
	return &chat.StatusError{Status: http.StatusBadRequest, Message: err.Error()}
}
