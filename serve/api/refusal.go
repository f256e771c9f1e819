package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/serve/worker"
)

// A refusal is an error as the caller sees it.
type refusal struct {
	status int
	detail string
}

func (r *refusal) Error() string { return r.detail }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

func forbidden(format string, args ...any) error {
	return refuse(http.StatusForbidden, format, args...)
}

func unsupported(what string) error { return invalid("%s is not supported by this server", what) }

// notFound is also the answer about what belongs to another caller.
func notFound(what, id string) error { return fmt.Errorf("%s %q: %w", what, id, worker.ErrNotFound) }

// statuses lists the errors that a caller may read, because they caused them.
var statuses = []struct {
	status int
	errs   []error
}{
	{http.StatusNotFound, []error{worker.ErrNotFound, graph.ErrEmptyThread, worker.ErrExpired}}, // a 410 would be retried
	{http.StatusConflict, []error{worker.ErrExists, worker.ErrBusy, graph.ErrUnfinished, graph.ErrIncompatible}},
	{http.StatusUnprocessableEntity, []error{
		worker.ErrInvalid, memory.ErrInvalid, checkpoint.ErrTooLarge,
		graph.ErrInvalidInput, graph.ErrUnknownNode, graph.ErrAmbiguousUpdate,
	}},
	{http.StatusServiceUnavailable, []error{worker.ErrStopped}},
}

// remedies puts the library's advice, which names Go options, in the protocol's words.
// It works on text, since that is all that a run keeps of its error.
var remedies = strings.NewReplacer(
	graph.ErrUnfinished.Error(), "the thread has unfinished tasks; resume it, continue it with no input, "+
		`or drop them by sending input with the multitask_strategy "interrupt"`,
	"with graph.As", "with as_node",
	"; see graph.WithStepLimit", "",
)

// explain says what the caller may know of an error, and logs the rest.
func (c *call) explain(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	for _, kind := range statuses {
		for _, known := range kind.errs {
			if errors.Is(err, known) {
				return &refusal{kind.status, remedies.Replace(err.Error())}
			}
		}
	}
	c.log(err)
	return &refusal{http.StatusInternalServerError, "the server failed; its log says why"}
}

func (c *call) log(err error) {
	c.server.Logger.ErrorContext(c.Context(), "api: a request failed", "route", c.Pattern, "err", err)
}
