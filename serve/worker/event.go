package worker

import (
	"log/slog"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// An EventKind says what an [Event] holds.
type EventKind string

// The kinds that a request can ask to record, and their Data.
const (
	// Values is the state after a step: an object of channels.
	Values EventKind = "values"
	// Updates is what a task wrote: a list of [checkpoint.Op].
	Updates EventKind = "updates"
	// Messages is a [chat.Message] that a task wrote. Its text is left out if Tokens events have
	// already carried it.
	Messages EventKind = "messages"
	// Custom is what a node gave to [graph.Emit].
	Custom EventKind = "custom"
	// Checkpoints is a [CheckpointData]. It comes before the Values of its step.
	Checkpoints EventKind = "checkpoints"
	// Tasks is a [TaskData], when an attempt at a task starts and when the task ends.
	Tasks EventKind = "tasks"
)

// The kinds that are recorded without being named in [Request.Record].
const (
	// Tokens is a [chat.Delta], and comes with Messages.
	Tokens EventKind = "tokens"
	// Began is the number of an attempt, and is its first event.
	Began EventKind = "began"
	// Paused is a list of [graph.Question], which is empty at a breakpoint. It is
	// the last event, and comes with Values or Updates.
	Paused EventKind = "paused"
)

// An Event is something that happened in a run.
type Event struct {
	// ID grows from event to event, but not always by one.
	ID   int64     `json:"id"`
	Kind EventKind `json:"kind"`
	// Time is in milliseconds since the Unix epoch.
	Time int64 `json:"t,omitzero"`
	// Of is, in a Messages event, the channel. In a Paused event it is the recorded kind that
	// caused the event: Values or Updates.
	Of string `json:"of,omitzero"`
	// Path, Scope and Step are as in [graph.Place]. Node is set for a task's events.
	Path  []string `json:"path,omitempty"`
	Scope string   `json:"scope,omitzero"`
	Step  int      `json:"step,omitzero"`
	Node  string   `json:"node,omitzero"`
	// Graph and Private describe the subgraph that it is from, if any.
	Graph   string `json:"graph,omitzero"`
	Private bool   `json:"private,omitzero"`
	// Checkpoint is set for Values that are stored as a reference to the checkpoint with that
	// state. In a subgraph, Origin is the top-level checkpoint whose step it is part of.
	Checkpoint int64          `json:"at,omitzero"`
	Origin     int64          `json:"origin,omitzero"`
	Data       jsontext.Value `json:"data,omitzero"`

	// state stands for the Data of an event that has a Checkpoint, until a follower needs that.
	state *untyped.State
}

// CheckpointData describes a checkpoint, as [graph.CheckpointEvent] does.
type CheckpointData struct {
	ID     int64             `json:"id"`
	Parent int64             `json:"parent,omitzero"`
	Source checkpoint.Source `json:"source"`
	Next   []string          `json:"next,omitempty"`
}

// TaskData describes a task by its place in its step. Status is empty until it ends.
type TaskData struct {
	Index  int          `json:"index"`
	Status graph.Status `json:"status,omitzero"`
}

// A recorder turns a graph's events into those that a request asks for.
type recorder struct {
	graph   hostedGraph
	request *storedRequest
	log     *eventLog
	logger  *slog.Logger
	// again means that an earlier attempt may have shown part of a reply.
	again bool
	// streamed holds the ids of messages that have had tokens, and written of
	// those that are complete.
	streamed, written map[string]bool
	// valued means that the top-level state has been recorded.
	valued bool
	// reached holds, by scope, the checkpoint whose state is reported next. origin is the
	// last top-level one.
	reached map[string]int64
	origin  int64
}

func newRecorder(g hostedGraph, o *storedRequest, attempt int, log *eventLog, logger *slog.Logger) *recorder {
	r := &recorder{graph: g, request: o, log: log, logger: logger, again: attempt > 1}
	if len(o.Record) > 0 {
		r.streamed, r.written, r.reached = map[string]bool{}, map[string]bool{}, map[string]int64{}
		r.add(Event{Kind: Began}, attempt)
	}
	return r
}

func (r *recorder) wants(kind EventKind) bool { return slices.Contains(r.request.Record, kind) }

func (r *recorder) modes() (modes graph.Mode) {
	for _, kind := range r.request.Record {
		switch kind {
		case Values:
			modes |= graph.Values | graph.Checkpoints
		case Updates:
			modes |= graph.Updates
		case Messages:
			modes |= graph.Updates | graph.Custom
		case Custom:
			modes |= graph.Custom
		case Checkpoints:
			modes |= graph.Checkpoints
		case Tasks:
			modes |= graph.Tasks
		}
	}
	return modes
}

func (r *recorder) add(e Event, data any) {
	e.Data = r.encode(e.Kind, data)
	r.log.add(e)
}

// maxInlineState is the largest state of a subgraph that is stored with its event. A reference
// is smaller, but reading it costs all the steps of the subgraph.
const maxInlineState = 4 << 10

// addState records a state: as a reference to its checkpoint, if it has one.
func (r *recorder) addState(e Event, checkpointID int64, state *untyped.State) {
	e.Kind = Values
	if len(e.Path) == 0 && checkpointID != 0 {
		r.origin, e.Checkpoint = checkpointID, checkpointID
		e.state = state
		r.log.add(e)
		return
	}
	data := r.encode(Values, state)
	if e.Data = data; len(data) > maxInlineState && checkpointID != 0 && r.origin != 0 {
		e.Checkpoint, e.Origin = checkpointID, r.origin
		e.Data, e.state = withoutLargeChannels(data), untyped.StateOf(data)
	}
	r.log.add(e)
}

// encode stands in for a value that has no JSON, since that is no reason to fail a run.
func (r *recorder) encode(kind EventKind, data any) jsontext.Value {
	encoded, err := json.Marshal(data)
	if err != nil {
		r.logger.Error("worker: an event has no JSON form", "run", r.request.ID, "kind", kind, "err", err)
		return jsontext.Value(`{"error":"the value has no JSON form; the server's log says why"}`)
	}
	return encoded
}

func (r *recorder) listen(event graph.Event) {
	at := event.Where()
	if len(at.Path) > 0 && !r.request.Subgraphs {
		return
	}
	e := Event{Path: at.Path, Scope: at.Scope, Step: at.Step}
	if len(at.Path) > 0 {
		e.Graph, e.Private = at.Graph, at.Private
	}
	switch event := event.(type) {
	case graph.CheckpointEvent:
		if r.wants(Values) {
			r.reached[at.Scope] = event.ID
		}
		if e.Kind = Checkpoints; r.wants(Checkpoints) {
			r.add(e, CheckpointData{event.ID, event.Parent, event.Source, event.Next})
		}
	case graph.TaskStartEvent:
		e.Kind, e.Node = Tasks, event.Node
		r.add(e, TaskData{Index: event.Index})
	case graph.TaskEndEvent:
		e.Kind, e.Node = Tasks, event.Node
		r.add(e, TaskData{event.Index, event.Status})
	case interface{ AnyState() any }:
		r.valued = r.valued || len(at.Path) == 0
		r.addState(e, r.reached[at.Scope], untyped.StateOf(event.AnyState()))
		delete(r.reached, at.Scope)
	case interface {
		AnyUpdate() (graph.Task, []checkpoint.Op)
	}:
		task, writes := event.AnyUpdate()
		if e.Node = task.Node; r.wants(Messages) {
			r.messages(e, writes)
		}
		if e.Kind = Updates; r.wants(Updates) {
			r.add(e, writes)
		}
	case graph.CustomEvent:
		e.Node = event.Node
		if delta, ok := event.Value.(chat.Delta); ok && r.wants(Messages) {
			r.token(e, delta)
		} else if e.Kind = Custom; !ok && r.wants(Custom) {
			r.add(e, event.Value)
		}
	}
}

func (r *recorder) token(e Event, delta chat.Delta) {
	e.Kind = Tokens
	if _, seen := r.streamed[delta.ID]; r.again && !seen {
		r.add(e, chat.Delta{ID: delta.ID, Reset: true})
	}
	r.streamed[delta.ID] = !delta.Reset && (r.streamed[delta.ID] || delta.Text != "" || delta.Reasoning != "")
	delete(r.written, delta.ID)
	if e.Data = textPiece(delta); e.Data == nil {
		e.Data = r.encode(Tokens, delta)
	}
	r.log.add(e)
}

// textPiece returns the JSON of a delta that holds only text, as most do, or else nil.
func textPiece(d chat.Delta) jsontext.Value {
	if d.ID == "" || d.Text == "" || d != (chat.Delta{ID: d.ID, Text: d.Text}) {
		return nil
	}
	data := append(make([]byte, 0, len(`{"id":"","text":""}`)+len(d.ID)+len(d.Text)), `{"id":`...)
	data, idErr := jsontext.AppendQuote(data, d.ID)
	data, textErr := jsontext.AppendQuote(append(data, `,"text":`...), d.Text)
	if idErr != nil || textErr != nil {
		return nil
	}
	return append(data, '}')
}

// messages records each message once, though a subgraph's caller writes it again.
func (r *recorder) messages(e Event, writes []checkpoint.Op) {
	e.Kind = Messages
	for _, op := range writes {
		var m chat.Message
		if op.Kind != checkpoint.OpUpsert || !r.graph.chat[op.Channel] || r.written[op.Key] || json.Unmarshal(op.Value, &m) != nil {
			continue
		}
		if r.streamed[m.ID] {
			m.Text, m.Reasoning = "", ""
		} else if r.again {
			reset := e
			reset.Kind, reset.Of = Tokens, ""
			r.add(reset, chat.Delta{ID: m.ID, Reset: true})
		}
		e.Of, r.written[m.ID] = op.Channel, true
		r.add(e, m)
	}
}

// finish records how the run left its thread.
func (r *recorder) finish(result *untyped.Snapshot) {
	if r.wants(Values) && !r.valued {
		r.addState(Event{Step: result.Step}, result.ID, result.State)
	}
	if result.Status != graph.Interrupted && result.Status != graph.Paused {
		return
	}
	for _, kind := range []EventKind{Updates, Values} {
		if r.wants(kind) {
			r.add(Event{Kind: Paused, Of: string(kind), Step: result.Step}, result.Interrupts)
		}
	}
}
