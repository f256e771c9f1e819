package inspector

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/phrase"
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"ago":      ago,
		"channels": channels,
		"clock":    func(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") },
		"count":    phrase.Count,
		"elapsed":  phrase.Elapsed,
		"standing": phrase.Standing,
		"tree":     treeOf,
	}).ParseFS(files, "templates/*.html"))
})

// render sends a page whole, or nothing.
func render(w http.ResponseWriter, status int, name string, data any) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // a browser that has left needs no answer
	return nil
}

// A pageHandler shows its error as a page.
type pageHandler func(http.ResponseWriter, *http.Request) error

func (h pageHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	w.Header().Del("ETag")
	status := statusOf(err)
	if render(w, status, "error.html", struct{ Title, Message string }{http.StatusText(status), err.Error()}) != nil {
		http.Error(w, err.Error(), status)
	}
}

// A requestError is a mistake in what was asked for.
type requestError struct{ error }

func badRequest(format string, args ...any) error { return requestError{fmt.Errorf(format, args...)} }

func statusOf(err error) int {
	is := func(targets ...error) (found bool) {
		for _, target := range targets {
			found = found || errors.Is(err, target)
		}
		return found
	}
	switch {
	case errors.As(err, new(requestError)), is(graph.ErrInvalidAnswer, graph.ErrInvalidInput, graph.ErrAmbiguousUpdate, graph.ErrUnknownNode):
		return http.StatusBadRequest
	case is(checkpoint.ErrNotFound):
		return http.StatusNotFound
	case is(errReadOnly, checkpoint.ErrEncrypted):
		return http.StatusForbidden
	case is(errMovedOn, errWouldRepeat, graph.ErrBusy, graph.ErrUnfinished, graph.ErrNoQuestion, graph.ErrDeadline):
		return http.StatusConflict
	default:
		return http.StatusInternalServerError
	}
}

// channels names those that were written.
func channels(writes []checkpoint.Op) string {
	names := make([]string, len(writes))
	for i, op := range writes {
		names[i] = op.Channel
	}
	slices.Sort(names)
	return phrase.Tally(names)
}

func ago(t time.Time) string {
	if d := time.Since(t); d >= time.Minute {
		return roughly(d) + " ago"
	}
	return "just now"
}

// roughly gives a duration in its largest unit.
func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= day:
		return phrase.Count(int(d/day), "day")
	case d >= time.Hour:
		return phrase.Count(int(d/time.Hour), "hour")
	case d >= time.Minute:
		return phrase.Count(int(d/time.Minute), "minute")
	default:
		return phrase.Count(int(d/time.Second), "second")
	}
}

// A capped list holds as many items as a page has room for, and counts the rest.
type capped[T any] struct {
	Items []T
	More  int
}

func first[T any](n int, items []T) capped[T] {
	n = min(n, len(items))
	return capped[T]{items[:n], len(items) - n}
}
