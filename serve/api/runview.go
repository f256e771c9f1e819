package api

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/worker"
)

// A runView turns a run's events into what one caller may see of them. Both streaming
// protocols only encode what it emits, so the rules of access stand here alone.
type runView struct {
	run
	// emit gets the event at hand, the graph that it is about, and a pointer to one of
	// the types below, to a [chat.Delta] or to a [chat.Message]. It may not keep them.
	emit func(e *worker.Event, in *scope, data any)

	root scope
	// subgraphs holds, by id, those that have started and not ended.
	subgraphs map[string]*scope
	// hasValues and hasPaused mean that the top level has sent its state, and its pause.
	hasValues, hasPaused bool
	// delta is the last one, and textPrefix how the JSON of the next piece of its text will begin.
	delta      chat.Delta
	textPrefix []byte
}

// What a view emits.
type (
	attemptBegan struct{ number jsontext.Value }
	// stateReached has a checkpoint if those are recorded.
	stateReached struct {
		values     lazyObject
		checkpoint *worker.CheckpointData
	}
	nodeWrote   struct{ update lazyObject }
	taskChanged struct {
		worker.TaskData
		// values is the task's input as it starts, and its update as it ends. It may be nil.
		values     lazyObject
		interrupts []interrupt
	}
	toolStarted     struct{ chat.ToolCall }
	toolEnded       struct{ chat.Message }
	subgraphChanged struct{ status string }
	customValue     struct{ value jsontext.Value }
	runPaused       struct{ interrupts []interrupt }
)

// The statuses of a run or a subgraph in a stream.
const (
	statusStarted     = "started"
	statusRunning     = "running"
	statusCompleted   = "completed"
	statusInterrupted = "interrupted"
	statusFailed      = "failed"
)

// A lazyObject is worked out only if it is sent.
type lazyObject func() (object, error)

func (l lazyObject) MarshalJSONTo(enc *jsontext.Encoder) error {
	if l == nil {
		return enc.WriteToken(jsontext.Null)
	}
	value, err := l()
	if err != nil {
		return err
	}
	return json.MarshalEncode(enc, value)
}

// A scope is the top-level graph, or one run of a subgraph.
type scope struct {
	id, graph string
	namespace []string
	// callID is that of the tool call that runs it, if one does.
	callID string
	// sharers holds the nodes whose subgraphs share its state. What those write is told by the subgraphs.
	sharers map[string]bool
	// children holds its subgraphs that have not ended, by the index of their task.
	children map[int][]*scope

	checkpoint     *worker.CheckpointData
	values, update lazyObject
	// calls are those of the last reply. running holds the ids of those without a result.
	calls   []chat.ToolCall
	running map[string]bool
	// unmatched holds results of calls that an earlier run made, until the state shows the calls.
	unmatched []chat.Message
	// waiting holds the ends of tasks that asked a question, until the questions are known.
	waiting []waitingTask
}

type waitingTask struct {
	event worker.Event
	task  worker.TaskData
}

// scopeOf returns the scope of an event, and announces it if it is new.
func (v *runView) scopeOf(e *worker.Event) *scope {
	if len(e.Path) == 0 {
		return &v.root
	}
	if s := v.subgraphs[e.Scope]; s != nil {
		return s
	} else if v.subgraphs == nil {
		v.subgraphs = map[string]*scope{}
	}
	in, id := &v.root, ""
	for depth, level := range scopeLevels(e.Path, e.Scope) {
		if id += level.text; v.subgraphs[id] != nil {
			in = v.subgraphs[id]
			continue
		}
		sub := &scope{id: id, graph: level.node, namespace: append(slices.Clip(in.namespace), level.segment())}
		if depth == len(e.Path)-1 && e.Graph != "" {
			sub.graph = e.Graph
		}
		for i, call := range in.calls {
			if strings.HasPrefix(level.name, strconv.Itoa(i+1)+" "+call.Name+"/") { // as the tools node names its branches
				sub.callID = call.ID
			}
		}
		if in.children == nil {
			in.children, in.sharers = map[int][]*scope{}, map[string]bool{}
		}
		in.sharers[level.node] = in.sharers[level.node] || !e.Private
		in.children[level.task] = append(in.children[level.task], sub)
		v.subgraphs[id], in = sub, sub
		v.emit(e, sub, &subgraphChanged{statusStarted})
	}
	return in
}

// endSubgraphs ends those of one task, innermost first.
func (v *runView) endSubgraphs(e *worker.Event, in *scope, task int, status string) {
	for _, sub := range in.children[task] {
		v.endScope(e, sub, status)
		v.emit(e, sub, &subgraphChanged{status})
		delete(v.subgraphs, sub.id)
	}
	delete(in.children, task)
}

// endScope ends what is open within a scope. Calls that wait for approval stay open.
func (v *runView) endScope(e *worker.Event, in *scope, status string) {
	for _, task := range slices.Sorted(maps.Keys(in.children)) {
		v.endSubgraphs(e, in, task, status)
	}
	for _, call := range in.calls {
		if in.running[call.ID] && (status == statusFailed || e.ID == lastEventID && v.Status == worker.Cancelled) {
			v.emit(e, in, &toolEnded{call.Fail("the run stopped before the call had a result")})
		}
	}
}

// add takes the run's next event, with its state if it has one.
func (v *runView) add(e *worker.Event, state *untyped.State) error {
	a, in := v.assistant, v.scopeOf(e)
	switch {
	case e.Kind == worker.Tasks:
		return v.addTask(e, in)
	case e.Kind == worker.Custom:
		v.emit(e, in, &customValue{e.Data})
		return nil
	case e.Private && !a.Subgraphs:
		return nil
	}
	switch data := e.Data; e.Kind {
	case worker.Tokens:
		if err := v.decodeDelta(data); err != nil || !allows(a.Read, "messages") {
			return err
		}
		v.emit(e, in, &v.delta)
	case worker.Began:
		v.emit(e, in, &attemptBegan{data})
	case worker.Checkpoints:
		in.checkpoint = nil
		return json.Unmarshal(data, &in.checkpoint)
	case worker.Values:
		in.values, v.hasValues = func() (object, error) { return a.values(state) }, v.hasValues || in == &v.root
		v.matchResults(e, in, state)
		v.emit(e, in, &stateReached{in.values, in.checkpoint})
		in.checkpoint = nil
	case worker.Updates:
		in.update = func() (object, error) { return a.update(data) }
		v.emit(e, in, &nodeWrote{in.update})
	case worker.Messages:
		var m chat.Message
		if err := json.Unmarshal(data, &m); err != nil || !allows(a.Read, e.Of) || in.sharers[e.Node] {
			return err
		}
		v.addMessage(e, in, m)
	case worker.Paused:
		var questions []graph.Question
		if err := json.Unmarshal(data, &questions); err != nil {
			return err
		}
		v.pause(e, a.interrupts(questions))
	default: // a later version recorded it
	}
	return nil
}

func (v *runView) decodeDelta(data jsontext.Value) error {
	if quoted, ok := bytes.CutPrefix(data, v.textPrefix); ok && v.textPrefix != nil {
		var buffer [64]byte
		if text, err := jsontext.AppendUnquote(buffer[:0], quoted[:len(quoted)-1]); err == nil { // so it has no other member
			v.delta = chat.Delta{ID: v.delta.ID, Text: string(text)}
			return nil
		}
	}
	v.delta = chat.Delta{}
	err := json.Unmarshal(data, &v.delta)
	v.textPrefix, _ = jsontext.AppendQuote(append(v.textPrefix[:0], `{"id":`...), v.delta.ID) // it was read as JSON
	v.textPrefix = append(v.textPrefix, `,"text":`...)
	return err
}

var taskEndings = map[graph.Status]string{graph.Done: statusCompleted, graph.Failed: statusFailed}

func (v *runView) addTask(e *worker.Event, in *scope) error {
	var task worker.TaskData
	if err := json.Unmarshal(e.Data, &task); err != nil {
		return err
	}
	if task.Status == "" {
		v.emit(e, in, &taskChanged{TaskData: task, values: in.values})
		return nil
	}
	status, ended := taskEndings[task.Status]
	if !ended {
		status = statusInterrupted
	}
	v.endSubgraphs(e, in, task.Index, status)
	switch {
	case task.Status == graph.Interrupted && in == &v.root:
		in.waiting = append(in.waiting, waitingTask{*e, task})
	case task.Status == graph.Done:
		v.emit(e, in, &taskChanged{TaskData: task, values: in.update})
	default:
		v.emit(e, in, &taskChanged{TaskData: task})
	}
	in.update = nil
	return nil
}

func (v *runView) pause(e *worker.Event, interrupts []interrupt) {
	byNode, tasksLeft := map[string][]interrupt{}, map[string]int{}
	for _, in := range interrupts {
		byNode[in.node] = append(byNode[in.node], in)
	}
	for _, w := range v.root.waiting {
		tasksLeft[w.event.Node]++
	}
	// A question names only its node, so that node's tasks share its questions in order.
	slices.SortFunc(v.root.waiting, func(a, b waitingTask) int { return a.task.Index - b.task.Index })
	for _, w := range v.root.waiting {
		node := w.event.Node
		asked := byNode[node][:(len(byNode[node])+tasksLeft[node]-1)/tasksLeft[node]]
		byNode[node], w.event.ID = byNode[node][len(asked):], e.ID
		tasksLeft[node]--
		v.emit(&w.event, &v.root, &taskChanged{TaskData: w.task, interrupts: asked})
	}
	v.emit(e, &v.root, &runPaused{interrupts})
	v.root.waiting, v.hasPaused = nil, true
}

// addMessage also tells of the tool calls that a message begins or ends.
func (v *runView) addMessage(e *worker.Event, in *scope, m chat.Message) {
	v.emit(e, in, &m)
	switch {
	case len(m.ToolCalls) > 0:
		in.calls, in.running = m.ToolCalls, map[string]bool{}
		for _, call := range m.ToolCalls {
			in.running[call.ID] = true
			v.emit(e, in, &toolStarted{call})
		}
	case m.Role == chat.RoleTool && in.running[m.CallID]:
		delete(in.running, m.CallID)
		v.emit(e, in, &toolEnded{m})
	case m.Role == chat.RoleTool:
		in.unmatched = append(in.unmatched, m)
	}
}

// matchResults tells of the calls whose results came without them, as after an approval.
func (v *runView) matchResults(e *worker.Event, in *scope, state *untyped.State) {
	if in.unmatched == nil {
		return
	}
	channels, _ := state.Channels() // a state is an object
	calls := map[string]chat.ToolCall{}
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		if !v.assistant.chat[name] || !allows(v.assistant.Read, name) {
			continue
		}
		if messages, err := untyped.Messages(channels[name]); err == nil {
			for _, m := range messages {
				for _, call := range m.ToolCalls {
					calls[call.ID] = call
				}
			}
		}
	}
	for _, result := range in.unmatched {
		if call, ok := calls[result.CallID]; ok {
			v.emit(e, in, &toolStarted{call})
			v.emit(e, in, &toolEnded{result})
		}
	}
	in.unmatched = nil
}

// status says how the run, which has ended, went.
func (v *runView) status() string {
	switch {
	case v.Status == worker.Failed:
		return statusFailed
	case v.Status == worker.Cancelled || v.hasPaused:
		return statusInterrupted
	}
	return statusCompleted
}

// lastEventID is the ID of all that a view emits once its run has ended.
const lastEventID = 1 << 52

// end closes what the run, which has ended, left open.
func (v *runView) end(e *worker.Event) { v.endScope(e, &v.root, v.status()) }
