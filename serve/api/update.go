package api

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/worker"
)

// A stateUpdate is a write to a thread from outside its nodes.
type stateUpdate struct {
	Values jsontext.Value `json:"values"`
	AsNode string         `json:"as_node"`
	// goingTo, if set, names the next nodes.
	goingTo []string
}

func updateState(c *call, t thread) (any, error) {
	var body struct {
		position
		stateUpdate
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	t, err := c.withGraph(ActionUpdate, t)
	if err != nil {
		return nil, err
	} else if t.Standing == worker.Busy {
		return nil, worker.ErrBusy
	}
	head, err := t.head(c)
	if err != nil {
		return nil, err
	}
	at, err := body.number()
	if err == nil {
		at, err = t.forkPoint(c, at, head)
	}
	if err == nil {
		head, err = t.update(c, "", at, body.stateUpdate)
	}
	if err != nil {
		return nil, err
	}
	return object{"checkpoint": t.checkpoint(head.ID), "configurable": t.checkpoint(head.ID)}, nil
}

// withGraph gives a thread that has no graph the only one that is served.
func (c *call) withGraph(action Action, t thread) (thread, error) {
	if t.assistant != nil {
		return t, nil
	}
	var err error
	if t.Graph, err = c.server.onlyGraph(); err != nil {
		return t, err
	}
	return c.authorize(action, t.Thread)
}

func (s *server) onlyGraph() (string, error) {
	if len(s.assistants) > 1 {
		return "", invalid("the thread has no graph yet; create it with a graph_id, or run it first")
	}
	return s.assistants[0].name, nil
}

// update writes at a checkpoint, or at the head if that is 0. prefix begins the name
// of each of the update's fields in the request.
func (t thread) update(c *call, prefix string, at int64, u stateUpdate) (*untyped.Snapshot, error) {
	a := t.assistant
	switch {
	case !a.Update:
		return nil, notGranted("updating state", "Update")
	case u.options() != nil && !a.Goto:
		return nil, notGranted(prefix+"as_node: choosing the next node", "Goto")
	case at != 0 && !a.Fork:
		return nil, notGranted("starting from an earlier checkpoint", "Fork")
	case !given(u.Values):
		u.Values = jsontext.Value("{}")
	}
	values, err := a.input(prefix+"values", u.Values, func() (*untyped.Snapshot, error) {
		if at != 0 {
			return t.at(c, at)
		}
		return t.head(c)
	})
	if err != nil {
		return nil, err
	} else if err := a.graph.CheckInput(values); err != nil {
		return nil, invalid("%svalues: %v", prefix, err)
	}
	head, err := a.graph.Update(c.Context(), untyped.Call{Thread: t.ID}.At(at), values, u.options()...)
	switch {
	case errors.Is(err, graph.ErrUnknownNode) && u.goingTo != nil:
		return nil, invalid("%scommand.goto: the graph lacks one of the nodes %q", prefix, u.goingTo)
	case errors.Is(err, graph.ErrUnknownNode) && u.AsNode != "":
		return nil, invalid("%sas_node: the graph has no node %q", prefix, u.AsNode)
	case errors.Is(err, graph.ErrAmbiguousUpdate):
		return nil, invalid("%sas_node: is required, since several nodes ran last", prefix)
	}
	return head, err
}
