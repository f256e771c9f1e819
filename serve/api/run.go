package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/worker"
)

// A run is one on whose thread the caller has been allowed an action.
type run struct {
	worker.Run
	// assistant holds the caller's access.
	assistant *assistant
}

// run returns the run with this id, if the caller may take the action on its thread.
// threadID, unless it is empty, must be that thread's.
func (c *call) run(action Action, threadID, id string) (run, error) {
	record, err := c.server.Worker.Run(c.Context(), id)
	if errors.Is(err, worker.ErrNotFound) || err == nil && threadID != "" && threadID != record.Thread {
		return run{}, notFound("run", id)
	} else if err != nil {
		return run{}, err
	}
	return c.authorizeRun(action, record)
}

func (c *call) authorizeRun(action Action, record worker.Run) (_ run, err error) {
	row := worker.Thread{ID: record.Thread, Owner: record.Owner}
	if c.server.Authorize != nil {
		row, err = c.server.Worker.Thread(c.Context(), record.Thread)
	}
	var t thread
	if row.Graph = record.Graph; err == nil {
		t, err = c.authorize(action, row)
	}
	if err != nil && isNotFound(err) { // its text would give away the thread's id
		return run{}, notFound("run", record.ID)
	}
	return run{record, t.assistant}, err
}

func isNotFound(err error) bool {
	refused, ok := errors.AsType[*httpError](err)
	return ok && refused.status == http.StatusNotFound || errors.Is(err, worker.ErrNotFound)
}

func withRun(action Action, handle func(*call, run) (any, error)) endpoint {
	return func(c *call) (any, error) {
		r, err := c.run(action, c.PathValue("thread"), c.PathValue("run"))
		if err != nil {
			return nil, err
		}
		return handle(c, r)
	}
}

var runStatuses = map[worker.Status]string{
	worker.Pending: "pending", worker.Running: "running",
	worker.Succeeded: "success", worker.Failed: "error", worker.Cancelled: "interrupted",
}

// show names who sent the run only to that caller, and to those who may answer in their place.
func (r run) show(c *call) object {
	metadata, notes := r.metadata()
	shown := object{
		"run_id": r.ID, "thread_id": r.Thread, "assistant_id": cmp.Or(notes.Assistant, r.assistant.id), "status": runStatuses[r.Status],
		"metadata": metadata, "multitask_strategy": r.Strategy, "kwargs": object{"config": runConfig{Tags: notes.Tags}},
		"created_at": r.Created.UTC(), "updated_at": r.Updated.UTC(),
	}
	if r.Caller == c.caller || r.assistant.Resume {
		shown["created_by"] = r.Caller
	}
	if r.Status == worker.Failed {
		shown["error"] = r.failure()
	}
	return shown
}

// path is where the run is, below the server's root.
func (r run) path(c *call) string {
	path := "/runs/" + url.PathEscape(r.ID)
	if strings.Contains(c.Pattern, "{thread}") {
		return "/threads/" + url.PathEscape(r.Thread) + path
	}
	return path
}

func getRun(c *call, r run) (any, error) { return r.show(c), nil }

func listRuns(c *call, t thread) (any, error) {
	p, pageErr := c.pageOf(page{})
	status, err := keyOf(runStatuses, "status", c.URL.Query().Get("status"))
	if err := errors.Join(pageErr, err); err != nil {
		return nil, err
	}
	var statuses []worker.Status
	if status != "" {
		statuses = append(statuses, status)
	}
	records, err := c.server.Worker.Runs(c.Context(), t.ID, p, statuses...)
	return listOf(records, func(record worker.Run) (object, error) {
		r, err := t.run(c, record)
		if isDenied(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return selected(r.show(c), c.queryList("select")), nil
	}), err
}

// run returns one of the thread's runs for reading.
func (t thread) run(c *call, record worker.Run) (run, error) {
	if record.Graph == t.Graph && record.Owner == t.Owner {
		return run{record, t.assistant}, nil
	}
	return c.authorizeRun(ActionRead, record)
}

// start enqueues a run, and tells the client where it is.
func (c *call) start(s *submission) (run, error) {
	r, err := c.submit(s)
	if err == nil {
		c.w.Header().Set("Content-Location", r.path(c))
	}
	return r, err
}

func createRun(c *call) (any, error) {
	s, err := c.readSubmission()
	if err != nil {
		return nil, err
	}
	r, err := c.start(s)
	if err != nil {
		return nil, err
	}
	return r.show(c), nil
}

func waitRun(c *call) (any, error) {
	s, err := c.readSubmission()
	if err != nil {
		return nil, err
	}
	s.Record = nil
	r, err := c.start(s)
	if err != nil {
		return nil, err
	}
	return nil, r.await(c, s.cancelOnDisconnect)
}

func joinRun(c *call, r run) (any, error) {
	cancelOnDisconnect, err := r.readCancelOnDisconnect(c)
	if err != nil {
		return nil, err
	}
	return nil, r.await(c, cancelOnDisconnect)
}

// readCancelOnDisconnect reads that flag for a run that the caller joins, and may not be allowed to cancel.
func (r run) readCancelOnDisconnect(c *call) (bool, error) {
	if !c.flag("cancel_on_disconnect") {
		return false, nil
	}
	_, err := c.authorizeRun(ActionCancel, r.Run)
	return true, err
}

// await answers with the values that the run leaves. A client whose connection breaks
// joins the run at the Location.
func (r run) await(c *call, cancelOnDisconnect bool) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("Location", r.path(c)+"/join")
	response := c.keepOpen("\n")
	var err error
	r.Run, err = c.server.Worker.Wait(c.Context(), r.Run)
	response.close()
	if r.disconnected(c, cancelOnDisconnect, err) {
		return err
	}
	var values object
	if err == nil {
		values, err = r.result(c)
	}
	if err != nil && c.Method == http.MethodGet {
		return err // clients do not look for an error in what they joined
	} else if err != nil {
		// Whoever met a 5xx might submit the run again.
		values = object{"__error__": object{"error": "ServerError", "message": c.explain(err).Detail + "; join run " + r.ID + " to learn its outcome"}}
	}
	body, err := marshal(values)
	if err != nil {
		return err
	}
	return c.write(body)
}

// failureOf says why a run failed. The worker has logged the error's text under the run's id.
func failureOf(r worker.Run) *httpError { return codedError(r.Code, r.Message, r.ID) }

func (r run) failure() object {
	f := failureOf(r.Run)
	return object{"error": "GraphError", "message": f.Detail, "code": f.Code, "reference": f.Reference}
}

func (r run) result(c *call) (object, error) {
	if r.Status == worker.Failed {
		return object{"__error__": r.failure()}, nil
	}
	result, err := c.server.parts.Result(c.Context(), r.Run)
	if errors.Is(err, graph.ErrEmptyThread) {
		return object{}, nil
	} else if err != nil {
		return nil, err
	}
	values, err := r.assistant.values(result.State)
	if err == nil && len(result.Interrupts) > 0 {
		values["__interrupt__"] = r.assistant.interrupts(result.Interrupts)
	}
	return values, err
}

// disconnected reports whether following a run ended because the client went, and
// then cancels the run if that was asked for.
func (r run) disconnected(c *call, cancel bool, err error) bool {
	if err == nil || c.Context().Err() == nil && !errors.Is(err, errClientGone) {
		return false
	}
	if cancel {
		if err := c.server.Worker.Cancel(context.WithoutCancel(c.Context()), r.ID, worker.Interrupt); err != nil {
			c.log(err)
		}
	}
	return true
}

func (c *call) cancelAction() worker.Strategy {
	return cmp.Or(worker.Strategy(c.URL.Query().Get("action")), worker.Interrupt)
}

func cancelRun(c *call, r run) (any, error) {
	if err := c.server.Worker.Cancel(c.Context(), r.ID, c.cancelAction()); err != nil {
		return nil, err
	}
	if c.flag("wait") {
		_, err := c.server.Worker.Wait(c.Context(), r.Run)
		return nil, err
	}
	c.statusSent = true
	c.w.WriteHeader(http.StatusAccepted)
	return nil, nil
}

// deleteRun keeps the record of who answered from those who may not answer.
func deleteRun(c *call, r run) (any, error) {
	if r.Caller != c.caller && !r.assistant.Resume {
		return nil, notGranted("deleting the run of another caller", "Resume")
	}
	return nil, c.server.Worker.DeleteRun(c.Context(), r.ID)
}
