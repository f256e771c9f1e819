package inspector

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
)

const maxActionSize = 4 << 20

var (
	errReadOnly    = errors.New("the inspector was not given this thread's graph, so it can only read")
	errChanged     = errors.New("the thread has changed since this page showed it, so nothing was done; look again before you act")
	errOvertaken   = errors.New("your edit was saved, but someone else then changed the thread, so your re-run did not start")
	errWouldRepeat = errors.New("a waiting task would start afresh, and repeat a side effect or a sleep; choose Re-run to allow that")
)

// An action is what a page's form asks for.
type action struct {
	// Do is "start", "input", "answer", "signal", "continue", "rerun" or "edit".
	Do     string `json:"do"`
	Thread string `json:"thread"`
	// Graph is the graph of the thread to start.
	Graph string `json:"graph"`
	// Version is the thread's, as the user saw it. An answer goes by its Question instead,
	// and a signal is welcome at any time.
	Version  string `json:"version"`
	Question string `json:"question"`
	// Decision makes the answer one to an approval, and Value its message or its arguments.
	Decision string `json:"decision"`
	Signal   string `json:"signal"`
	// Value is the answer or the signal's value, or the input or the edits by channel.
	Value jsontext.Value `json:"value"`
	// At is the checkpoint to re-run or edit, or whose step asks the question.
	At int64 `json:"at,string"`
	// As is the node that edits are written as.
	As string `json:"as"`
}

// serveAction sends its status as soon as the action is refused or under way.
// The body, which ends when the run does, holds the error if there is one.
func (in *inspector) serveAction(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	accepted := false
	accept := func() {
		if !accepted {
			accepted = true
			_ = http.NewResponseController(w).Flush() // if it cannot, the page hears when the run ends
		}
	}
	var a action
	err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxActionSize), &a, json.RejectUnknownMembers(true))
	if err != nil {
		err = requestError{err}
	} else {
		// The run goes on when its page is closed, and http.Server.Shutdown waits for it.
		err = in.act(context.WithoutCancel(r.Context()), a, call{thread: a.Thread, started: accept}.with(graph.WithActor(in.actor(r))))
	}
	if err != nil {
		if !accepted {
			w.WriteHeader(statusOf(err))
		}
		fmt.Fprintln(w, err)
	}
}

func (in *inspector) act(ctx context.Context, a action, c call) error {
	if err := checkpoint.CheckID("thread id", a.Thread); err != nil {
		return requestError{err}
	} else if a.Do == "start" {
		return in.startThread(ctx, a, c)
	}
	d, row, err := in.driverOf(ctx, a.Thread)
	switch {
	case err != nil:
		return err
	case a.Do == "answer":
		return in.answer(ctx, d, a, c)
	case a.Do == "signal":
		return in.signal(ctx, d, a, c)
	case a.Version != versionOf(row):
		return errChanged
	}
	unchanged := c.with(graph.IfRevision(row.Revision))
	switch {
	case a.Do == "input":
		return d.invoke(ctx, unchanged, a.Value)
	case a.Do == "continue":
		return d.proceed(ctx, unchanged)
	case a.Do != "rerun" && a.Do != "edit" || a.At <= 0:
		return badRequest("there is no action %q at checkpoint %d", a.Do, a.At)
	case a.Value == nil && a.As == "" && a.Do == "edit":
		return badRequest("no channel was edited")
	case a.Value == nil && a.As == "":
		return d.replay(ctx, unchanged, a.At)
	}
	edited, err := saveEdit(ctx, d, a, unchanged)
	if err != nil || a.Do == "edit" {
		return err
	}
	return runEdit(ctx, d, c, edited)
}

// saveEdit returns the id of the checkpoint that holds the edit.
func saveEdit(ctx context.Context, d driver, a action, c call) (int64, error) {
	options := []graph.UpdateOption{graph.At(a.At), graph.As(a.As)}
	if a.Do == "rerun" && a.As == "" {
		options = append(options, graph.DiscardPending()) // the form has listed the side effects that happen again
	}
	edited, err := d.update(ctx, c, a.Value, options)
	if errors.Is(err, graph.ErrAmbiguousUpdate) { // several nodes made the step, so no one route can choose again
		edited, err = d.update(ctx, c, a.Value, append(options, graph.KeepingTasks()))
	}
	if errors.Is(err, graph.ErrUnfinished) {
		return 0, errWouldRepeat
	}
	return edited, err
}

// runEdit runs on from a saved edit, unless someone else has moved the thread since.
func runEdit(ctx context.Context, d driver, c call, edited int64) error {
	l, err := checkpoint.Load(ctx, d.Checkpointer(), c.thread)
	if err != nil {
		return err
	} else if l.Head == nil || l.Head.ID != edited {
		return errOvertaken
	}
	err = d.proceed(ctx, c.with(graph.IfRevision(l.Thread.Revision)))
	if errors.Is(err, graph.ErrChanged) {
		return errOvertaken
	}
	return err
}

// driverOf returns a thread's graph, and the thread's row in that graph's store.
func (in *inspector) driverOf(ctx context.Context, thread string) (driver, checkpoint.Thread, error) {
	shown, err := checkpoint.Stat(ctx, in.store, thread)
	if err != nil {
		return nil, shown, fmt.Errorf("thread %q: %w", thread, err)
	}
	d, err := in.driver(shown.Graph)
	if err != nil {
		return nil, shown, err
	}
	row, err := checkpoint.Stat(ctx, d.Checkpointer(), thread)
	if errors.Is(err, checkpoint.ErrNotFound) || err == nil && row.Incarnation != shown.Incarnation {
		err = fmt.Errorf("graph %q keeps its threads in another store than the inspector's", shown.Graph)
	}
	return d, row, err
}

func (in *inspector) driver(name string) (driver, error) {
	switch d := in.graphs[name]; {
	case d == nil:
		return nil, errReadOnly
	case d.Checkpointer() == nil:
		return nil, graph.ErrNoCheckpointer
	default:
		return d, nil
	}
}

// startThread makes a thread and runs it. It never adds to one that exists.
func (in *inspector) startThread(ctx context.Context, a action, c call) error {
	d, err := in.driver(a.Graph)
	if err == nil {
		err = d.checkInput(a.Value)
	}
	if err != nil {
		return err
	}
	if err := checkpoint.Create(ctx, d.Checkpointer(), a.Graph, a.Thread, nil); err != nil {
		return fmt.Errorf("thread %q: %w", a.Thread, err)
	}
	if _, _, err := in.driverOf(ctx, a.Thread); err != nil {
		return errors.Join(err, checkpoint.Delete(ctx, d.Checkpointer(), a.Thread))
	}
	c.started() // from here on, the thread's own page shows what goes wrong
	return d.invoke(ctx, c, a.Value)
}

// decision is the [nodes.Decision] that an answer to an approval stands for.
func (a action) decision() (nodes.Decision, error) {
	d := nodes.Decision{Type: a.Decision}
	if a.Decision == nodes.DecisionEdit {
		d.Edited = &nodes.Action{Args: a.Value}
	} else if a.Value != nil && json.Unmarshal(a.Value, &d.Message) != nil {
		return d, badRequest("the message must be a text")
	}
	return d, nil
}
