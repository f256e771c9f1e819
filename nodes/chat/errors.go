package chat

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Errors of a model call, for use with [errors.Is]. ErrCutOff and ErrRateLimit are worth a
// retry. The others have a method Permanent, which tells a retry policy not to try again.
var (
	// ErrCutOff means that the stream ended before the reply did, or that the
	// provider gave the reply up, as Gemini does with a malformed tool call.
	ErrCutOff = errors.New("the reply was cut off before its end")
	// ErrRateLimit means that the provider takes no more requests for now. The
	// [StatusError] says for how long, if the provider did.
	ErrRateLimit = errors.New("the provider's rate limit is reached")
	// ErrContextLength means that the request is longer than the model can read.
	// A shorter one may succeed.
	ErrContextLength error = permanentError("the request is too long for the model")
	// ErrUnauthorized means that the provider does not accept the key, or not for this model.
	ErrUnauthorized error = permanentError("the provider does not accept the key")
	// ErrTruncated means that the reply reached the limit on its length.
	ErrTruncated error = permanentError("the reply reached the token limit")
	// ErrFiltered means that the model or its provider declined to answer.
	ErrFiltered error = permanentError("the provider declined to answer")
	// ErrOverBudget means that a [Budget], or an agent's MaxCost, is spent.
	ErrOverBudget error = permanentError("the spending cap is reached")
)

// ErrInvalidOutput means that a model did not write what it was asked for.
var ErrInvalidOutput = errors.New("the reply is not what was asked for")

type permanentError string

func (e permanentError) Error() string { return string(e) }
func (permanentError) Permanent() bool { return true }

// A StatusError is a provider's rejection of a request.
type StatusError struct {
	// Status is an HTTP status code.
	Status  int
	Message string
	// Wait is how long the provider asked the client to wait before it tries again, or zero.
	Wait time.Duration
	// Err is the cause, where the status does not tell it: [ErrContextLength],
	// [ErrFiltered] for a moderated input, or [ErrUnauthorized].
	Err error
}

// Unwrap returns e.Err, or else the error that the status stands for, if any.
func (e *StatusError) Unwrap() error {
	switch {
	case e.Err != nil:
		return e.Err
	case e.Status == http.StatusTooManyRequests:
		return ErrRateLimit
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		return ErrUnauthorized
	}
	return nil
}

// Error quotes the provider's message, which may hold any character.
func (e *StatusError) Error() string {
	return fmt.Sprintf("%d %s: %q", e.Status, http.StatusText(e.Status), e.Message)
}

// Permanent reports whether the same request would be rejected again. That is so for every 4xx
// status except a time-out, a rate limit, and a lack of credit that comes with a Wait.
// OpenRouter reports the last while other requests have reserved the credit.
func (e *StatusError) Permanent() bool {
	if _, ok := errors.AsType[permanentError](e.Err); ok {
		return true
	}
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
