package api

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/serve/worker"
)

// A commandHandler carries out a command of the event protocol. It returns the run
// that it started, or else its result.
type commandHandler func(c *call, params jsontext.Value) (any, error)

var commands = map[string]struct {
	handle commandHandler
	// missing is the protocol's code for a 404 or a 409.
	missing string
}{
	"run.start":             {startRunCommand, "no_such_run"},
	"input.respond":         {respondCommand, "no_such_interrupt"},
	"state.get":             {getStateCommand, "no_such_namespace"},
	"state.listCheckpoints": {listCheckpointsCommand, "no_such_checkpoint"},
	"agent.getTree":         {getTreeCommand, "no_such_run"},
}

var unsupportedCommands = []string{"input.inject", "state.fork", "subscription.subscribe", "subscription.unsubscribe", "subscription.reconnect"}

// runCommand answers a refusal with a 200, as the protocol has it. Only a 429 keeps
// its status, so that the client tries again.
func runCommand(c *call) (any, error) {
	var body struct {
		ID     *uint64        `json:"id"`
		Method string         `json:"method"`
		Params jsontext.Value `json:"params"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if body.ID == nil {
		return nil, invalid("id: is required")
	} else if !given(body.Params) {
		body.Params = jsontext.Value("{}")
	}
	refusal := func(code, message string) (any, error) {
		return object{"type": "error", "id": body.ID, "error": code, "message": message}, nil
	}
	command, known := commands[body.Method]
	if slices.Contains(unsupportedCommands, body.Method) {
		return refusal("not_supported", unsupported(body.Method).Error())
	} else if !known {
		return refusal("unknown_command", "there is no command "+body.Method)
	}
	result, err := command.handle(c, body.Params)
	if err != nil {
		switch shown := c.explain(err); shown.status {
		case http.StatusTooManyRequests:
			return nil, shown
		case http.StatusForbidden:
			return refusal("permission_denied", shown.Detail)
		case http.StatusNotFound, http.StatusConflict:
			return refusal(command.missing, shown.Detail)
		case http.StatusUnprocessableEntity:
			return refusal("invalid_argument", shown.Detail)
		default:
			return refusal("unknown_error", shown.Detail)
		}
	}
	response := object{"type": "success", "id": body.ID, "result": result}
	if r, ok := result.(run); ok {
		response["result"] = object{"run_id": r.ID}
		response["meta"] = object{"thread_id": r.Thread, "applied_through_seq": r.Turn << seqBits}
	}
	return response, nil
}

// protocolModes make a run record all that any subscription may ask for.
var protocolModes = []string{"values", "updates", "messages-tuple", "custom", "tools", "checkpoints", "tasks", "lifecycle"}

func (c *call) startForProtocol(b *runRequest) (run, error) {
	b.StreamMode, b.StreamSubgraphs = protocolModes, true
	s, err := c.newSubmission(c.PathValue("thread"), b)
	if err != nil {
		return run{}, err
	}
	return c.submit(s)
}

// startRunCommand takes input that names no channel as the answer to the open question, if there is one.
func startRunCommand(c *call, params jsontext.Value) (any, error) {
	b, err := decodeLooseRequest("params", params)
	if err != nil {
		return nil, err
	}
	b.IfNotExists = cmp.Or(b.IfNotExists, "create")
	t, err := c.thread(ActionRead, c.PathValue("thread"))
	if err == nil && given(b.Input) && t.Standing == worker.Waiting && t.assistant != nil && !t.assistant.isInput(b.Input) {
		b.Command.Resume, b.Input = b.Input, nil
	}
	return c.startForProtocol(b)
}

// isInput reports whether a value is empty, or an object that names a channel.
func (a *assistant) isInput(value jsontext.Value) bool {
	var members map[string]jsontext.Value
	return json.Unmarshal(value, &members) == nil && (len(members) == 0 ||
		slices.ContainsFunc(slices.Collect(maps.Keys(members)), func(name string) bool { return hasChannel(a.topology, name) }))
}

func respondCommand(c *call, params jsontext.Value) (any, error) {
	type response struct {
		ID    string         `json:"interrupt_id"`
		Value jsontext.Value `json:"response"`
	}
	var p struct {
		response
		command
		Responses []response                `json:"responses"`
		Config    runConfig                 `json:"config"`
		Metadata  map[string]jsontext.Value `json:"metadata"`
	}
	if err := decodeError("params", json.Unmarshal(params, &p)); err != nil {
		return nil, err
	} else if len(p.Responses) == 0 {
		p.Responses = []response{p.response}
	}
	t, err := c.thread(ActionAnswer, c.PathValue("thread"))
	if err != nil {
		return nil, err
	} else if t.assistant == nil {
		return nil, refuse(http.StatusConflict, "the thread is not waiting for an answer")
	}
	byID := map[string]any{}
	for _, r := range p.Responses {
		if r.ID == "" {
			return nil, invalid("params.interrupt_id: is required")
		} else if !isInterruptID(r.ID) {
			return nil, refuse(http.StatusConflict, "the interrupt %q is not open", r.ID)
		}
		byID[r.ID] = r.Value
	}
	b := &runRequest{Assistant: t.Graph, Command: p.command, Config: p.Config, Metadata: p.Metadata}
	if b.Command.Resume, err = marshal(byID); err != nil {
		return nil, err
	}
	runs, err := c.server.Worker.Runs(c.Context(), t.ID, worker.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	for _, stored := range runs {
		last := run{Run: stored}
		// The thread still shows the question until the run that answers it has begun.
		for _, id := range last.answeredInterrupts() {
			if _, again := byID[id]; again && !last.Status.Ended() && t.assistant.Resume {
				return nil, refuse(http.StatusConflict, "the interrupt %q has been answered", id)
			}
		}
		if b.settings, err = t.settingsOf(c, last); err != nil {
			return nil, err
		}
	}
	return c.startForProtocol(b)
}

// settingsOf returns the named assistant of one of the thread's runs, if it had one that still exists.
func (t thread) settingsOf(c *call, r run) (*settings, error) {
	named, err := c.loadSettings(t.Owner, r.notes().Assistant)
	if isNotFound(err) || err == nil && named.Graph != t.Graph {
		return nil, nil
	}
	return named, err
}

func getStateCommand(c *call, params jsontext.Value) (any, error) {
	var p struct {
		Namespace []string `json:"namespace"`
		Keys      []string `json:"keys"`
	}
	t, err := c.thread(ActionRead, c.PathValue("thread"))
	if err := errors.Join(err, decodeError("params", json.Unmarshal(params, &p))); err != nil {
		return nil, err
	}
	state, err := t.state(c, position{Namespace: joinNamespace(p.Namespace)}, false)
	if err != nil {
		return nil, err
	}
	values := state["values"].(object)
	maps.DeleteFunc(values, func(name string, _ any) bool { return p.Keys != nil && !slices.Contains(p.Keys, name) })
	result := object{"values": values}
	if at, ok := state["checkpoint"].(object); ok {
		result["checkpoint"] = object{"id": at["checkpoint_id"], "ns": at["checkpoint_ns"]}
	}
	return result, nil
}

func listCheckpointsCommand(c *call, params jsontext.Value) (any, error) {
	var p struct {
		page
		Namespace []string `json:"namespace"`
		Before    string   `json:"before"`
	}
	t, err := c.thread(ActionRead, c.PathValue("thread"))
	if err := errors.Join(err, decodeError("params", json.Unmarshal(params, &p))); err != nil {
		return nil, err
	}
	wanted, err := c.pageOf(p.page)
	if err != nil {
		return nil, err
	}
	var summaries []object
	for state, err := range t.history(c, joinNamespace(p.Namespace), position{ID: p.Before}) {
		if err != nil {
			return nil, err
		}
		metadata := state["metadata"].(object)
		summaries = append(summaries, object{
			"id": state["checkpoint"].(object)["checkpoint_id"], "timestamp": state["created_at"].(time.Time), "step": metadata["step"], "metadata": metadata,
		})
		if len(summaries) == wanted.Limit {
			break
		}
	}
	return object{"checkpoints": summaries}, nil
}

var treeStatuses = map[worker.Standing]string{
	worker.Idle: statusCompleted, worker.Busy: statusRunning, worker.Waiting: statusInterrupted, worker.Broken: statusFailed,
}

// getTreeCommand describes the thread's graph, and the subgraphs that its present step has begun.
func getTreeCommand(c *call, _ jsontext.Value) (any, error) {
	t, err := c.thread(ActionRead, c.PathValue("thread"))
	if err != nil {
		return nil, err
	}
	head, err := t.head(c)
	if err != nil {
		return nil, err
	} else if head == nil {
		return nil, refuse(http.StatusNotFound, "the thread has not run yet")
	}
	var children []object
	for _, sub := range head.Subgraphs {
		status := statusCompleted
		if slices.Contains(head.Next, sub.Node) {
			status = treeStatuses[t.Standing]
		}
		children = append(children, object{"namespace": []string{levelOf(sub, head.Step).segment()}, "status": status, "graph_name": sub.Graph})
	}
	return object{"tree": object{"namespace": []string{}, "status": treeStatuses[t.Standing], "graph_name": t.Graph, "children": children}}, nil
}
