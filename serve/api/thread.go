package api

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/worker"
)

// A thread is one of the caller's, with its assistant, which is nil until it has one.
type thread struct {
	worker.Thread
	assistant *assistant
}

// threadOf returns the caller's thread. One of a graph that is not served is not found.
func (s *server) threadOf(c *call, id string) (thread, error) {
	row, err := s.Worker.Thread(c.Context(), id)
	if err != nil {
		return thread{}, err
	}
	t, served := s.serve(row)
	if row.Owner != c.caller || !served {
		return thread{}, notFound("thread", id)
	}
	return t, nil
}

func (s *server) serve(row worker.Thread) (_ thread, served bool) {
	a, err := s.assistant(row.Graph)
	return thread{row, a}, err == nil || row.Graph == ""
}

func (s *server) withThread(handle func(*call, thread) (any, error)) endpoint {
	return func(c *call) (any, error) {
		t, err := s.threadOf(c, c.PathValue("thread"))
		if err != nil {
			return nil, err
		}
		return handle(c, t)
	}
}

// head returns the thread as it stands, or nil if it has no checkpoint.
func (t thread) head(c *call) (*untyped.Snapshot, error) {
	if t.assistant == nil {
		return nil, nil
	}
	head, err := t.assistant.graph.State(c.Context(), t.ID, 0)
	if errors.Is(err, graph.ErrEmptyThread) {
		return nil, nil
	}
	return head, err
}

var threadStatuses = map[worker.Standing]string{
	worker.Idle: "idle", worker.Busy: "busy", worker.Waiting: "interrupted", worker.Broken: "error",
}

// keyOf returns the key under which m has the value given in the named field.
func keyOf[K comparable](m map[K]string, field, value string) (key K, _ error) {
	for k, v := range m {
		if v == value {
			return k, nil
		}
	}
	if value == "" {
		return key, nil
	}
	return key, invalid("%s: must be one of %q", field, slices.Sorted(maps.Values(m)))
}

// show describes the thread as it stands at head, which may be nil.
func (t thread) show(head *untyped.Snapshot) (object, error) {
	metadata, interrupts := object{}, object{}
	for name, value := range t.Metadata {
		metadata[name] = value
	}
	if t.assistant != nil {
		metadata["graph_id"], metadata["assistant_id"] = t.assistant.name, t.assistant.id
	}
	for _, task := range t.tasks(head) {
		if len(task.Interrupts) > 0 {
			interrupts[task.ID] = task.Interrupts
		}
	}
	values, err := t.assistant.valuesOf(head)
	return object{
		"thread_id": t.ID, "status": threadStatuses[t.Standing], "metadata": metadata, "config": object{},
		"created_at": t.Created.UTC(), "updated_at": t.Updated.UTC(), "state_updated_at": t.Updated.UTC(),
		"values": values, "interrupts": interrupts,
	}, err
}

func (s *server) getThread(c *call, t thread) (any, error) {
	head, err := t.head(c)
	if err != nil {
		return nil, err
	}
	return t.show(head)
}

// takeGraph removes the keys that name an assistant from metadata, since a thread's
// graph is not the caller's to relabel, and returns that assistant's name.
func (s *server) takeGraph(metadata map[string]jsontext.Value) (name string, _ error) {
	for _, key := range []string{"graph_id", "assistant_id"} {
		value := metadata[key]
		if delete(metadata, key); !given(value) {
			continue
		}
		if err := json.Unmarshal(value, &name); err != nil {
			return "", misfit("metadata."+key, err)
		}
		a, err := s.assistant(name)
		if err != nil {
			return "", err
		}
		name = a.name
	}
	return name, nil
}

// checkThreadID keeps callers from taking ids that the host may have plans for.
func checkThreadID(id string) error {
	if len(id) != len(uuid.Nil.String()) || uuid.Validate(id) != nil {
		return invalid("thread_id: must be a UUID")
	}
	return nil
}

func (s *server) createThread(c *call) (any, error) {
	var body struct {
		ID         string                    `json:"thread_id"`
		Metadata   map[string]jsontext.Value `json:"metadata"`
		IfExists   string                    `json:"if_exists"`
		Supersteps []jsontext.Value          `json:"supersteps"`
		TTL        jsontext.Value            `json:"ttl"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if body.ID == "" {
		body.ID = uuid.Must(uuid.NewV7()).String()
	}
	reuse, err := keyOf(map[bool]string{false: "raise", true: "do_nothing"}, "if_exists", body.IfExists)
	switch {
	case err != nil:
		return nil, err
	case len(body.Supersteps) > 0:
		return nil, unsupported("supersteps")
	case given(body.TTL):
		return nil, unsupported("a thread's ttl")
	}
	if err := checkThreadID(body.ID); err != nil {
		return nil, err
	}
	name, err := s.takeGraph(body.Metadata)
	if err != nil {
		return nil, err
	}
	row, err := s.Worker.CreateThread(c.Context(), worker.Thread{ID: body.ID, Owner: c.caller, Graph: name, Metadata: body.Metadata})
	if errors.Is(err, worker.ErrExists) && reuse {
		if t, err := s.threadOf(c, body.ID); err == nil {
			return s.getThread(c, t)
		}
	}
	if err != nil {
		return nil, err
	}
	t, _ := s.serve(row)
	return t.show(nil)
}

func (s *server) patchThread(c *call, t thread) (any, error) {
	var body struct {
		Metadata map[string]jsontext.Value `json:"metadata"`
		TTL      jsontext.Value            `json:"ttl"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if given(body.TTL) {
		return nil, unsupported("a thread's ttl")
	}
	_, err := s.takeGraph(body.Metadata)
	if err == nil {
		err = s.Worker.SetMetadata(c.Context(), t.ID, body.Metadata)
	}
	if err != nil {
		return nil, err
	}
	return s.withThread(s.getThread)(c)
}

func (s *server) deleteThread(c *call, t thread) (any, error) {
	return nil, s.Worker.DeleteThread(c.Context(), t.ID)
}

func (s *server) copyThread(c *call, t thread) (_ any, err error) {
	if t.assistant != nil && !t.assistant.Fork {
		return nil, forbidden("this assistant does not allow copying a thread")
	}
	t.Thread, err = s.Worker.CopyThread(c.Context(), t.ID, uuid.Must(uuid.NewV7()).String())
	if err != nil {
		return nil, err
	}
	return s.getThread(c, t)
}
