package chat

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Errors of a model call, for use with [errors.Is]. Only ErrCutOff is worth a
// retry; the others have a method Permanent that says so to a retry policy.
var (
	// ErrCutOff means that the stream ended before the reply did, or that the
	// provider gave the reply up, as Gemini does with a malformed tool call.
	ErrCutOff = errors.New("the reply was cut off before its end")
	// ErrTruncated means that the reply reached the limit on its length.
	ErrTruncated error = permanentError("the reply reached the token limit")
	// ErrFiltered means that the model or its provider declined to answer.
	ErrFiltered error = permanentError("the provider declined to answer")
	// ErrOverBudget means that a [Budget] is spent.
	ErrOverBudget error = permanentError("the spending cap is reached")
)

type permanentError string

func (e permanentError) Error() string { return string(e) }
func (permanentError) Permanent() bool { return true }

// A StatusError is a provider's rejection of a request.
type StatusError struct {
	// Status is an HTTP status code.
	Status  int
	Message string
	// Wait is how long the provider asked to be left alone, or zero.
	Wait time.Duration
}

// Error quotes the provider's message, which may hold any character.
func (e *StatusError) Error() string {
	return fmt.Sprintf("%d %s: %q", e.Status, http.StatusText(e.Status), e.Message)
}

// Permanent reports whether the same request would be rejected again. That is so
// for every 4xx status but a time-out, a rate limit, and a want of credit that comes
// with a Wait, as OpenRouter's does while other requests hold the credit.
func (e *StatusError) Permanent() bool {
	switch e.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	case http.StatusPaymentRequired:
		return e.Wait <= 0
	}
	return e.Status/100 == 4
}

// RetryAfter returns e.Wait, for a retry policy.
func (e *StatusError) RetryAfter() time.Duration { return e.Wait }
