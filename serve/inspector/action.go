package inspector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

const largestAction = 4 << 20

var (
	errReadOnly    = errors.New("the inspector was not given this thread's graph, so it can only read")
	errMovedOn     = errors.New("the thread has changed since this page showed it; look again before you act")
	errWouldRepeat = errors.New("a waiting task would start afresh, and repeat a side effect or a sleep; choose Re-run to allow that")
)

// An action is what a page's form asks for.
type action struct {
	// Do is "answer", "continue", "rerun" or "edit".
	Do     string `json:"do"`
	Thread string `json:"thread"`
	// Version is the thread's, as the user saw it. An answer goes by its Question instead.
	Version  string `json:"version"`
	Question string `json:"question"`
	// Value is the answer, or the edits by channel.
	Value jsontext.Value `json:"value"`
	// At is the checkpoint to re-run or edit, and As the node that edits are written as.
	At int64  `json:"at,string"`
	As string `json:"as"`
}

// A driver is a compiled graph, whatever its state's type.
type driver interface {
	Topology() *checkpoint.Topology
	Checkpointer() checkpoint.Store
	// start begins an action, and returns the events of the run that follows, if one does.
	start(context.Context, action) (iter.Seq2[graph.Event, error], error)
}

type graphDriver[S any] struct{ *graph.Graph[S] }

func (d graphDriver[S]) start(ctx context.Context, a action) (iter.Seq2[graph.Event, error], error) {
	thread := d.Thread(a.Thread)
	stream := thread.Stream(graph.Tasks)
	switch {
	case a.Do == "answer" && a.Value == nil:
		return nil, badRequest("the answer is blank")
	case a.Do == "answer":
		return stream.Resume(ctx, graph.Answers{a.Question: a.Value}), nil
	case a.Do == "continue":
		return stream.Continue(ctx), nil
	case a.Do != "rerun" && a.Do != "edit" || a.At <= 0:
		return nil, badRequest("there is no action %q at checkpoint %d", a.Do, a.At)
	case a.Do == "rerun" && a.Value == nil:
		return stream.Replay(ctx, a.At), nil
	case a.Value == nil:
		return nil, badRequest("no channel was edited")
	}
	edits, err := d.Input(a.Value)
	if err != nil {
		return nil, err
	}
	options := []graph.RunOption{graph.At(a.At), graph.As(a.As)}
	if a.Do == "rerun" && a.As == "" {
		options = append(options, graph.DiscardPending()) // the form has listed the side effects that happen again
	}
	if _, err := thread.Update(ctx, edits, options...); errors.Is(err, graph.ErrUnfinished) {
		return nil, errWouldRepeat
	} else if err != nil || a.Do == "edit" {
		return nil, err
	}
	return stream.Continue(ctx), nil
}

// serveAction sends its status as soon as the action is refused or under way.
// The body, which ends when the run does, holds the error if there is one.
func (in *inspector) serveAction(w http.ResponseWriter, r *http.Request) {
	// The run goes on when its page is closed, and http.Server.Shutdown waits for it.
	events, err := in.start(context.WithoutCancel(r.Context()), http.MaxBytesReader(w, r.Body, largestAction))
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	accepted := false
	if events != nil {
		for _, err = range events {
			if err == nil && !accepted {
				accepted = true
				_ = http.NewResponseController(w).Flush() // if it cannot, the page hears when the run ends
			}
		}
	}
	if err != nil {
		if !accepted {
			w.WriteHeader(statusOf(err))
		}
		fmt.Fprintln(w, err)
	}
}

func (in *inspector) start(ctx context.Context, body io.Reader) (iter.Seq2[graph.Event, error], error) {
	var a action
	if err := json.UnmarshalRead(body, &a, json.RejectUnknownMembers(true)); err != nil {
		return nil, requestError{err}
	}
	shown, err := checkpoint.Stat(ctx, in.store, a.Thread)
	if err != nil {
		return nil, fmt.Errorf("thread %q: %w", a.Thread, err)
	}
	d := in.graphs[shown.Graph]
	if d == nil {
		return nil, errReadOnly
	} else if d.Checkpointer() == nil {
		return nil, graph.ErrNoCheckpointer
	}
	switch row, err := checkpoint.Stat(ctx, d.Checkpointer(), a.Thread); {
	case err != nil && !errors.Is(err, checkpoint.ErrNotFound):
		return nil, err
	case row.Incarnation != shown.Incarnation:
		return nil, fmt.Errorf("graph %q keeps its threads in another store than the inspector's", shown.Graph)
	case a.Do != "answer" && a.Version != versionOf(row):
		return nil, errMovedOn
	}
	return d.start(ctx, a)
}
