package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/worker"
)

// A run is one of the caller's, with its assistant.
type run struct {
	worker.Run
	assistant *assistant
}

func (s *server) withRun(handle func(*call, run) (any, error)) endpoint {
	return func(c *call) (any, error) {
		id, thread := c.PathValue("run"), c.PathValue("thread")
		record, err := s.Worker.Run(c.Context(), id)
		if err != nil {
			return nil, err
		}
		a, err := s.assistant(record.Graph)
		if err != nil || record.Owner != c.caller || thread != "" && thread != record.Thread {
			return nil, notFound("run", id)
		}
		return handle(c, run{record, a})
	}
}

var runStatuses = map[worker.Status]string{
	worker.Pending: "pending", worker.Running: "running",
	worker.Succeeded: "success", worker.Failed: "error", worker.Cancelled: "interrupted",
}

func (r run) show() object {
	metadata := r.Metadata
	if metadata.Kind() != '{' {
		metadata = jsontext.Value("{}")
	}
	return object{
		"run_id": r.ID, "thread_id": r.Thread, "assistant_id": r.assistant.id, "status": runStatuses[r.Status],
		"metadata": metadata, "multitask_strategy": r.Strategy, "kwargs": object{},
		"created_at": r.Created.UTC(), "updated_at": r.Updated.UTC(),
	}
}

// path is where the run is, below the server's root.
func (r run) path(c *call) string {
	path := "/runs/" + url.PathEscape(r.ID)
	if strings.Contains(c.Pattern, "{thread}") {
		return "/threads/" + url.PathEscape(r.Thread) + path
	}
	return path
}

func (s *server) getRun(_ *call, r run) (any, error) { return r.show(), nil }

func (s *server) listRuns(c *call, t thread) (any, error) {
	p, pageErr := c.pageOf(page{})
	status, err := keyOf(runStatuses, "status", c.URL.Query().Get("status"))
	if err := errors.Join(pageErr, err); err != nil {
		return nil, err
	}
	var statuses []worker.Status
	if status != "" {
		statuses = append(statuses, status)
	}
	records, err := s.Worker.Runs(c.Context(), t.ID, p, statuses...)
	runs := []object{}
	for _, record := range records {
		if a, err := s.assistant(record.Graph); err == nil && record.Owner == c.caller {
			runs = append(runs, run{record, a}.show())
		}
	}
	return runs, err
}

func (s *server) submit(c *call, b *submission) (run, error) {
	record, err := s.Worker.Enqueue(c.Context(), b.request)
	switch {
	case errors.Is(err, worker.ErrBusy):
		return run{}, invalid("the thread has a run that has not ended; wait for it, or choose another multitask_strategy")
	case errors.Is(err, worker.ErrNotFound) && b.IfNotExists == "create":
		return run{}, cmp.Or(checkThreadID(b.request.Thread), err)
	case err != nil:
		return run{}, err
	}
	r := run{record, b.assistant}
	c.w.Header().Set("Content-Location", r.path(c))
	return r, nil
}

func (s *server) createRun(c *call) (any, error) {
	b, err := s.readSubmission(c)
	if err != nil {
		return nil, err
	}
	r, err := s.submit(c, b)
	if err != nil {
		return nil, err
	}
	return r.show(), nil
}

func (s *server) waitRun(c *call) (any, error) {
	b, err := s.readSubmission(c)
	if err != nil {
		return nil, err
	}
	b.request.Record = nil
	r, err := s.submit(c, b)
	if err != nil {
		return nil, err
	}
	return nil, s.await(c, r, b.tied)
}

func (s *server) joinRun(c *call, r run) (any, error) {
	return nil, s.await(c, r, c.flag("cancel_on_disconnect"))
}

// await answers with the values that the run leaves. A client whose connection breaks
// joins the run at the Location.
func (s *server) await(c *call, r run, tied bool) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("Location", r.path(c)+"/join")
	line := c.keepOpen("\n")
	var err error
	r.Run, err = s.Worker.Wait(c.Context(), r.Run)
	line.close()
	if s.abandoned(c, r, tied, err) {
		return err
	}
	var values object
	if err == nil {
		values, err = s.result(c, r)
	}
	if err != nil && c.Method == http.MethodGet {
		return err // clients do not look for an error in what they joined
	} else if err != nil {
		// Whoever met a 5xx might submit the run again.
		values = object{"__error__": failure("ServerError", c.explain(err).detail+"; join run "+r.ID+" to learn its outcome")}
	}
	body, err := marshal(values)
	if err != nil {
		return err
	}
	return c.write(body)
}

func failure(kind, message string) object { return object{"error": kind, "message": message} }

// failure is why the run failed.
func (r run) failure() object { return failure("GraphError", remedies.Replace(r.Error)) }

func (s *server) result(c *call, r run) (object, error) {
	if r.Status == worker.Failed {
		return object{"__error__": r.failure()}, nil
	}
	result, err := s.Worker.Result(c.Context(), r.Run)
	if errors.Is(err, graph.ErrEmptyThread) {
		return object{}, nil
	} else if err != nil {
		return nil, err
	}
	values, err := r.assistant.values(*result.State)
	if err == nil && len(result.Interrupts) > 0 {
		values["__interrupt__"] = interruptsOf(result.Interrupts)
	}
	return values, err
}

// abandoned reports whether following a run ended because the client went. If so,
// it cancels a run that was tied to that client.
func (s *server) abandoned(c *call, r run, tied bool, err error) bool {
	if err == nil || c.Context().Err() == nil && !errors.Is(err, errClientGone) {
		return false
	}
	if tied {
		if err := s.Worker.Cancel(context.WithoutCancel(c.Context()), r.ID, worker.Interrupt); err != nil {
			c.log(err)
		}
	}
	return true
}

func (s *server) cancelRun(c *call, r run) (any, error) {
	action := worker.Strategy(c.URL.Query().Get("action"))
	if action == "" {
		action = worker.Interrupt
	}
	if err := s.Worker.Cancel(c.Context(), r.ID, action); err != nil {
		return nil, err
	}
	if c.flag("wait") {
		_, err := s.Worker.Wait(c.Context(), r.Run)
		return nil, err
	}
	c.begun = true
	c.w.WriteHeader(http.StatusAccepted)
	return nil, nil
}
