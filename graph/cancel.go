package graph

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/internal/journal"
)

// OnCancel declares the node that a cancelled run goes to, to undo what it has done. The
// node runs like any other, and its edges are followed.
func OnCancel(target Target[Cancellation]) Option {
	return option(func(c *config) { c.onCancel = string(target) })
}

func (c *compiler) checkOnCancel() {
	if c.onCancel == "" {
		c.compensates = slices.ContainsFunc(c.nodes, func(n node) bool {
			return slices.ContainsFunc(n.calls, func(p *program) bool { return p.compensates })
		})
		return
	}
	c.compensates = true
	if id, ok := c.target("graph.OnCancel", c.onCancel); ok && c.onCancel != Start && c.nodes[id].arg.typ != reflect.TypeFor[Cancellation]() || c.onCancel == End {
		c.mistake("graph.OnCancel leads to %q, which does not take a graph.Cancellation; add it with graph.AddWorker", c.onCancel)
	}
}

// A Cancellation is the argument of the [OnCancel] node.
type Cancellation struct {
	Reason string `json:"reason"`
	// Effects are the side effects since the last input or cancellation, oldest first. They
	// include those of subgraphs, and of the step that was cut short.
	Effects []Effect `json:"effects"`
}

// An Effect is a side effect that happened, or may have.
type Effect struct {
	// Path names the nodes that lead down to the subgraph that had it, and Node the one that did.
	Path []string `json:"path,omitempty"`
	Node string   `json:"node"`
	// Name is that of its [Once], after the keys of any branches and a slash. It is empty
	// for a node's OnCommit functions.
	Name string `json:"name,omitzero"`
	// Result is what it returned, as JSON.
	Result jsontext.Value `json:"result,omitzero"`
	// Unsure means that it was cut short, and Key is then its idempotency key. If a
	// process died in the node, Name and Key are empty too.
	Unsure bool   `json:"unsure,omitzero"`
	Key    string `json:"key,omitzero"`
}

// Decode decodes the result into v.
func (e Effect) Decode(v any) error { return codec.UnmarshalPart(e.Result, v) }

// Cancel gives up the thread's unfinished run. Its tasks are dropped, the writes of those
// that have finished are kept, and the graph's [OnCancel] node runs, after those of any
// subgraphs that were under way. A thread that is done stays as it is.
//
// Cancel needs the thread. To end a call that is running it, cancel that call's context.
func (t *Thread[S]) Cancel(ctx context.Context, reason string, options ...RunOption) (*Snapshot[S], error) {
	return t.act(ctx, optionsOf(t.graph.program, options), action{begin: func(c *threadCall) (sequel, error) {
		switch w, head := c.run.writer, c.driver.pos.at; {
		case len(head.Tasks) == 0:
			return leaveUnchanged, nil
		case head.Cancel != nil || head.Cancelled != nil:
			return runPastPause, nil
		default:
			cancel := &checkpoint.Record{At: head.ID, Cancel: &checkpoint.Cancel{Reason: strings.ToValidUTF8(reason, "\uFFFD")}}
			return runPastPause, w.Add(cancel)
		}
	}})
}

// cancellation returns the argument of the graph's [OnCancel] node.
func (d *driver) cancellation() (_ *Cancellation, err error) {
	var effects []checkpoint.Effect
	if w := d.run.writer; d.env.Caller != nil {
		w.View(func() { effects = d.pos.at.Effects() })
	} else if err = w.Flush(); err == nil {
		effects, err = checkpoint.Effects(w.Context(), d.program.store, d.run.thread)
	}
	c := &Cancellation{Reason: d.run.cancel.Reason}
	for _, e := range effects {
		c.Effects = append(c.Effects, Effect{e.Path, e.Node, e.Name, e.Value, e.Unsure, e.Key})
	}
	return c, cmp.Or(err, codec.Normalize(codec.For[Cancellation](), c))
}

// unsureTasks returns the records which say that the tasks of a run whose process died
// may have had side effects.
func unsureTasks(w *journal.Writer) (records []*checkpoint.Record) {
	l := w.Head.Log
	if w.Found.Status != Running || l.Drained || l.Head == nil {
		return nil
	}
	var visit func(*checkpoint.Checkpoint)
	visit = func(c *checkpoint.Checkpoint) {
		for i := 0; (!c.Held || c.Superseded) && i < len(c.Tasks); i++ {
			t := c.TaskLog(i)
			if t.Finished() != nil || t.Waiting() {
				continue
			}
			records = append(records, &checkpoint.Record{At: c.ID, Task: i, Begun: []checkpoint.Begun{{}}})
			for _, name := range slices.Sorted(maps.Keys(t.Calls)) {
				visit(t.Calls[name])
			}
		}
	}
	visit(l.Head)
	return records
}

// Stop makes a thread that is [Running], because its run was drained or its process died,
// [Failed], so that it is not recovered. It runs nothing, and [Thread.Continue] goes on.
func (t *Thread[S]) Stop(ctx context.Context, options ...RunOption) error {
	return t.amend(ctx, options, stop)
}

func stop(w *journal.Writer) error {
	if w.Found.Status != Running {
		return nil
	}
	s := machine.StandingAt(w.Head.Log.Head, Failed)
	w.SetStatus(s.Status, s.WakeAt, s.Awaits)
	failure := &checkpoint.Record{At: w.Head.Log.Head.ID, Failure: &checkpoint.Failure{Reason: "the run was stopped"}}
	return w.Add(append(unsureTasks(w), failure)...)
}

// Rollback undoes the thread's latest calls, which had the given request ids. The thread
// stands as it did before them, with its questions and timers, on a new branch of its
// history. If they had a side effect, or may have, or another call has come since,
// Rollback only does what [Thread.Stop] does. It reports whether it undid them.
func (t *Thread[S]) Rollback(ctx context.Context, requestIDs []string, options ...RunOption) (undone bool, _ error) {
	err := t.amend(ctx, options, func(w *journal.Writer) (err error) {
		if len(unsureTasks(w)) == 0 {
			undone, err = w.Rollback(requestIDs)
		}
		if err != nil || !undone {
			return cmp.Or(err, stop(w))
		}
		s := machine.StandingAt(w.Head.Log.Head, machine.StatusAt(w.Head.Log.Head))
		w.SetStatus(s.Status, s.WakeAt, s.Awaits)
		return nil
	})
	return undone && err == nil, err
}

// amend changes the thread's log without decoding its state, and so works on any version of the graph.
func (t *Thread[S]) amend(ctx context.Context, options []RunOption, change func(*journal.Writer) error) error {
	p := t.graph.program
	terms, err := p.prepare(ctx, optionsOf(p, options), action{})
	if err != nil {
		return t.wrap(err)
	}
	terms.Version, terms.Request = "", ""
	w, err := journal.Open(ctx, p.store, t.id, terms, journal.Heads{})
	if err != nil {
		return t.wrap(t.own(checkpoint.Thread{}, err))
	}
	if err = ErrEmptyThread; w.Head.Log.Head != nil {
		err = change(w)
	}
	if err != nil {
		return t.wrap(errors.Join(w.Explain(err), w.Abandon()))
	}
	return t.wrap(w.Close())
}

// failureOf returns the stored form of the error that ended a run.
func failureOf(err error) *checkpoint.Failure {
	f := &checkpoint.Failure{Reason: fault.Text(err)}
	if where, ok := err.(*Error); ok { //nolint:errorlint // only the outermost names the thread's own node
		f.Node, f.Reason = where.Node, fault.Text(where.Err)
	}
	return f
}
