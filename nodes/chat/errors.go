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
	// ErrCutOff means that the stream ended before the reply did.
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
// for every 4xx status but a time-out and a rate limit.
func (e *StatusError) Permanent() bool {
	return e.Status/100 == 4 && e.Status != http.StatusRequestTimeout && e.Status != http.StatusTooManyRequests
}

// RetryAfter returns e.Wait, for a retry policy.
func (e *StatusError) RetryAfter() time.Duration { return e.Wait }
