package api

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/worker"
)

// followThread streams the runs of the request's thread, one after another, for as long
// as the client stays. It begins at the given turn. If that is 0 it begins with the runs
// that have not ended, or with withLatest, with the latest run if all have.
//
// With withLatest the thread need not exist yet, since clients listen before they start a run.
func (c *call) followThread(turn int64, withLatest bool, write func(*eventStream, run) error) error {
	id := c.PathValue("thread")
	row, err := c.server.Worker.Thread(c.Context(), id)
	switch {
	case err == nil:
		if _, err = c.authorize(ActionRead, row); err == nil && turn == 0 {
			turn, err = c.firstTurn(id, withLatest)
		}
	case errors.Is(err, worker.ErrNotFound) && withLatest:
		err = checkThreadID(id)
	case errors.Is(err, worker.ErrNotFound):
		err = notFound("thread", id)
	}
	if err != nil {
		return err
	}
	out := c.openEventStream()
	defer out.close()
	for after := max(turn-1, 0); ; {
		if err := out.flush(); err != nil {
			return err
		}
		record, err := c.server.Worker.NextRun(c.Context(), id, after)
		if err != nil {
			return err
		}
		r, err := c.authorizeRun(ActionRead, record)
		if err == nil {
			err = write(out, r)
		}
		if err != nil && !errors.Is(err, worker.ErrExpired) && !errors.Is(err, worker.ErrNotFound) {
			return err
		}
		after = record.Turn
	}
}

// firstTurn returns the turn at which a new stream of a thread begins.
func (c *call) firstTurn(thread string, withLatest bool) (int64, error) {
	latest, err := c.server.Worker.Runs(c.Context(), thread, worker.Page{Limit: 10})
	if err != nil || len(latest) == 0 {
		return 0, err
	}
	open, err := c.server.Worker.Runs(c.Context(), thread, worker.Page{Limit: maxPage}, worker.Pending, worker.Running)
	if err != nil {
		return 0, err
	}
	first := latest[0]
	if len(open) > 0 && open[len(open)-1].Turn <= first.Turn {
		first = open[len(open)-1]
	} else if !withLatest && first.Status.Ended() {
		return first.Turn + 1, nil
	}
	// A client that reconnects may still wait for a run that another was queued behind.
	for _, earlier := range latest {
		if withLatest && earlier.Turn == first.Turn-1 && earlier.Status != worker.Cancelled && earlier.Updated.After(first.Created) {
			first = earlier
		}
	}
	return first.Turn, nil
}

// addResult gives a view the state and the questions that its run left, if the run did not record them.
func (v *runView) addResult(c *call, e *worker.Event) error {
	if v.hasValues || v.Status != worker.Succeeded {
		return nil
	}
	result, err := c.server.parts.Result(c.Context(), v.Run)
	if errors.Is(err, graph.ErrEmptyThread) {
		return nil
	} else if err != nil {
		return err
	}
	e.Step = result.Step
	at := &worker.CheckpointData{ID: result.ID, Parent: result.Parent, Source: result.Source, Next: result.Next}
	v.emit(e, &v.root, &stateReached{func() (object, error) { return v.assistant.values(result.State) }, at})
	if !v.hasPaused && (result.Status == graph.Interrupted || result.Status == graph.Paused) {
		v.pause(e, v.assistant.interrupts(result.Interrupts))
	}
	return nil
}

var threadModes = []string{"run_modes", "lifecycle", "state_update"}

// joinThread serves threads.joinStream. An event's id is its run's turn, a dash and its id in the run.
func joinThread(c *call) (any, error) {
	modes := slices.Concat(c.queryList("stream_mode"), c.queryList("stream_modes"))
	if i := slices.IndexFunc(modes, func(mode string) bool { return !slices.Contains(threadModes, mode) }); i >= 0 {
		return nil, invalid("stream_mode: %q is not one of %q", modes[i], threadModes)
	} else if len(modes) == 0 {
		modes = threadModes[:1]
	}
	turn, after, err := parseThreadCursor(c.Header.Get("Last-Event-ID"))
	if err != nil {
		return nil, err
	}
	c.w.Header().Set("Location", c.URL.RequestURI())
	return nil, c.followThread(turn, false, func(out *eventStream, r run) error {
		w := newModeWriter(out, r, nil)
		if w.idPrefix = strconv.FormatInt(r.Turn, 10) + "-"; r.Turn == turn {
			w.after = after
		}
		return w.writeForThread(c, modes)
	})
}

func parseThreadCursor(id string) (turn int64, after cursor, err error) {
	switch id {
	case "":
		return 0, after, nil
	case "-":
		return 1, after, nil
	}
	number, rest, _ := strings.Cut(id, "-")
	if turn, err = strconv.ParseInt(number, 10, 64); err != nil {
		return 0, after, errBadEventID
	}
	after, err = parseCursor(rest)
	return turn, after, err
}

// writeForThread writes the whole of a run in the modes of a thread's stream.
func (w *modeWriter) writeForThread(c *call, modes []string) error {
	if !slices.Contains(modes, "run_modes") {
		w.modes = nil
	}
	withEnds := slices.Contains(modes, "run_modes") || slices.Contains(modes, "lifecycle")
	w.emit = func(e *worker.Event, in *scope, data any) {
		if _, began := data.(*attemptBegan); !began && e.ID != lastEventID {
			w.write(e, in, data)
		}
		if state, ok := data.(*stateReached); ok && in == &w.root && w.wants(e, in, "metadata") && slices.Contains(modes, "state_update") {
			w.out.add("state_update", w.id, object{"values": state.values})
		}
	}
	if w.wants(&worker.Event{}, &w.root, "metadata") && withEnds {
		w.out.add("metadata", w.id, object{"run_id": w.ID, "thread_id": w.Thread, "attempt": max(w.Attempt, 1)})
	}
	if err := w.out.flush(); err != nil {
		return err
	}
	if err := w.out.follow(c, &w.runView); err != nil {
		return err
	}
	last := &worker.Event{ID: lastEventID}
	if err := w.addResult(c, last); err != nil {
		return err
	}
	if w.wants(last, &w.root, "metadata") && withEnds {
		done := object{"status": "run_done", "run_id": w.ID, "run_status": runStatuses[w.Status]}
		if w.Status == worker.Failed {
			done["error"] = w.failure()
		}
		w.out.add("metadata", w.id, done)
	}
	return nil
}
