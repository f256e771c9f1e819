package api

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/worker"
)

// checkpointPrefix makes a checkpoint's number look, and sort, like the UUID that clients expect.
const checkpointPrefix = "00000000-0000-8000-8000-"

func checkpointID(number int64) string { return fmt.Sprintf("%s%012x", checkpointPrefix, number) }

func (t thread) checkpoint(number int64) any {
	if number == 0 {
		return nil
	}
	return object{"thread_id": t.ID, "checkpoint_id": checkpointID(number), "checkpoint_ns": "", "checkpoint_map": nil}
}

// A position is the ways in which a request can name a checkpoint.
type position struct {
	ID           string    `json:"checkpoint_id"`
	Namespace    string    `json:"checkpoint_ns"`
	Checkpoint   *position `json:"checkpoint"`
	Configurable *position `json:"configurable"`
}

// number returns the checkpoint's, or 0 if none is named.
func (p position) number() (int64, error) {
	inner := cmp.Or(p.Checkpoint, p.Configurable, &position{})
	id := cmp.Or(p.ID, inner.ID)
	if p.Namespace+inner.Namespace != "" {
		return 0, unsupported("a subgraph's checkpoint")
	} else if id == "" {
		return 0, nil
	}
	digits, ok := strings.CutPrefix(id, checkpointPrefix)
	number, err := strconv.ParseInt(digits, 16, 64)
	if !ok || err != nil || number < 1 {
		return 0, notFound("checkpoint", id)
	}
	return number, nil
}

// forkPoint returns the checkpoint that a request forks the thread from, or 0 if it
// names none or the head.
func (t thread) forkPoint(c *call, p position, head *untyped.Snapshot) (int64, error) {
	at, err := p.number()
	switch {
	case err != nil || at == 0 || head != nil && at == head.ID:
		return 0, err
	case head == nil:
		return 0, notFound("checkpoint", checkpointID(at))
	case !t.assistant.Fork:
		return 0, forbidden("this assistant does not allow starting from an earlier checkpoint")
	}
	_, err = t.assistant.graph.State(c.Context(), t.ID, at)
	return at, err
}

type task struct {
	ID         string      `json:"id"`
	Name       string      `json:"name"`
	Interrupts []interrupt `json:"interrupts"`
	Error      *string     `json:"error"`
	Checkpoint any         `json:"checkpoint"`
	State      any         `json:"state"`
	Result     any         `json:"result"`
}

type interrupt struct {
	ID     string         `json:"id"`
	Value  jsontext.Value `json:"value"`
	Schema jsontext.Value `json:"response_schema,omitzero"`
	// These two are not in LangGraph's protocol.
	Deadline time.Time `json:"deadline,omitzero"`
	Reason   string    `json:"reason,omitzero"`
}

func interruptOf(q graph.Question) interrupt {
	return interrupt{q.ID, q.Value, q.Schema, q.Deadline.UTC(), q.Reason}
}

func interruptsOf(questions []graph.Question) []interrupt {
	interrupts := make([]interrupt, len(questions))
	for i, q := range questions {
		interrupts[i] = interruptOf(q)
	}
	return interrupts
}

// tasks lists what has yet to finish at s. Each question goes to the first task of its node.
func (t thread) tasks(s *untyped.Snapshot) []task {
	if s == nil {
		return nil
	}
	tasks := make([]task, len(s.Next))
	for i, name := range s.Next {
		tasks[i] = task{ID: derivedID("task", t.ID, s.ID, i), Name: name}
	}
	for _, q := range s.Interrupts {
		if i := slices.Index(s.Next, slices.Concat(q.Path, []string{q.Node})[0]); i >= 0 {
			tasks[i].Interrupts = append(tasks[i].Interrupts, interruptOf(q))
		}
	}
	return tasks
}

// showState describes a checkpoint, or an empty thread if at is nil.
func (s *server) showState(c *call, t thread, at *untyped.Snapshot) (object, error) {
	if at == nil {
		return object{
			"values": object{}, "next": []string{}, "tasks": []task{}, "metadata": object{},
			"created_at": nil, "checkpoint": nil, "parent_checkpoint": nil,
		}, nil
	}
	tasks := t.tasks(at)
	if at.Status == graph.Failed && t.Standing == worker.Broken {
		failed, err := s.Worker.Runs(c.Context(), t.ID, worker.Page{Limit: 1}, worker.Failed)
		if err != nil {
			return nil, err
		}
		for i := range tasks {
			if len(failed) > 0 && tasks[i].Interrupts == nil {
				tasks[i].Error = &failed[0].Error
			}
		}
	}
	values, err := t.assistant.valuesOf(at)
	return object{
		"values": values, "next": at.Next, "tasks": tasks, "interrupts": interruptsOf(at.Interrupts),
		"created_at": at.Time.UTC(), "checkpoint": t.checkpoint(at.ID), "parent_checkpoint": t.checkpoint(at.Parent),
		"metadata": object{
			"source": at.Source, "step": at.Step, "parents": object{},
			"thread_id": t.ID, "graph_id": t.assistant.name, "assistant_id": t.assistant.id,
		},
	}, err
}

func (s *server) getState(c *call, t thread) (any, error) {
	p := position{ID: c.PathValue("checkpoint")}
	if err := c.decode(&p); err != nil {
		return nil, err
	}
	at, err := p.number()
	if err != nil {
		return nil, err
	}
	head, err := t.head(c)
	if err != nil {
		return nil, err
	}
	return s.stateAt(c, t, head, at)
}

// stateAt describes a checkpoint, or with 0 the head.
func (s *server) stateAt(c *call, t thread, head *untyped.Snapshot, at int64) (object, error) {
	switch {
	case at == 0 || head != nil && at == head.ID:
		return s.showState(c, t, head)
	case head == nil:
		return nil, notFound("checkpoint", checkpointID(at))
	}
	state, err := t.assistant.graph.State(c.Context(), t.ID, at)
	if err != nil {
		return nil, err
	}
	return s.showState(c, t, state)
}

func (s *server) updateState(c *call, t thread) (any, error) {
	var body struct {
		position
		Values jsontext.Value `json:"values"`
		AsNode string         `json:"as_node"`
	}
	if t.assistant == nil && len(s.assistants) == 1 {
		t.assistant = s.assistants[0]
	}
	a := t.assistant
	switch err := c.decode(&body); {
	case err != nil:
		return nil, err
	case a == nil:
		return nil, invalid("the thread has no graph yet; create it with a graph_id, or run it first")
	case !a.Update:
		return nil, forbidden("this assistant does not allow updating state")
	case body.AsNode != "" && !a.Goto:
		return nil, forbidden("as_node: this assistant does not allow choosing the next node")
	case t.Standing == worker.Busy:
		return nil, worker.ErrBusy
	case !given(body.Values):
		body.Values = jsontext.Value("{}")
	}
	values, err := a.writes("values", body.Values)
	if err != nil {
		return nil, err
	}
	head, err := t.head(c)
	if err != nil {
		return nil, err
	}
	at, err := t.forkPoint(c, body.position, head)
	if err != nil {
		return nil, err
	}
	update := untyped.Call{Thread: t.ID}.At(at)
	if body.AsNode == graph.End {
		update = update.With(graph.GoingTo(graph.End))
	} else if body.AsNode != "" {
		update = update.With(graph.As(body.AsNode))
	}
	head, err = a.graph.Update(c.Context(), update, values)
	if err != nil {
		return nil, err
	}
	return object{"checkpoint": t.checkpoint(head.ID), "configurable": t.checkpoint(head.ID)}, nil
}
