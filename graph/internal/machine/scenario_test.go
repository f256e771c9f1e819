package machine_test

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/internal/conformance"
)

// This file plays the conformance scenarios against the machine alone. Nodes are
// interpreted as data, one after another, and nothing is stored.

type (
	values = conformance.Values
	update = conformance.Update
)

func TestTheMachinePlaysEveryScenario(t *testing.T) {
	scenarios, err := conformance.All()
	require.NoError(t, err)
	scenarios = slices.DeleteFunc(scenarios, func(s conformance.Scenario) bool { return s.Wart != "" })
	require.Len(t, scenarios, 379)
	for _, s := range scenarios {
		p := &player{t: t, runs: map[string]int{}}
		p.top = p.newRun(&s.Graph)
		for i, a := range s.Script {
			before := len(p.history)
			p.limit = cmp.Or(a.Limit, 100)
			require.Equal(t, a.Expect.Outcome, p.act(a), "%s, action %d", s.Name, i)
			require.Equal(t, a.Expect.History, append([]conformance.Entry{}, p.history[before:]...), "%s, action %d", s.Name, i)
			if a.Expect.Next != nil {
				require.ElementsMatch(t, a.Expect.Next, p.top.machine.Next(), "%s, action %d", s.Name, i)
			}
		}
	}
}

// A player plays one scenario.
type player struct {
	t     *testing.T
	top   *run
	limit int
	runs  map[string]int
	// history has the top-level checkpoints, and plans what the machine said of each.
	history []conformance.Entry
	plans   []*checkpoint.Checkpoint
	head    int
}

// A run is one run of a graph or a subgraph.
type run struct {
	spec    *conformance.Graph
	graph   machine.Graph
	machine machine.Machine
	values  values
	tasks   map[int32]*progress
}

// A progress is what a task keeps from one execution to the next.
type progress struct {
	asking   string
	answers  []string
	children map[int]*run
}

type sentValues struct{}

func (sentValues) Encode(arg any) (jsontext.Value, error) { return json.Marshal(arg) }

func (sentValues) Decode(data jsontext.Value) (any, error) {
	v := new(values)
	return v, json.Unmarshal(data, v)
}

func (*player) newRun(spec *conformance.Graph) *run {
	r := &run{spec: spec}
	g := &r.graph
	g.Nodes, g.ByName = []machine.Wiring{{Name: checkpoint.Start}}, map[string]machine.Node{}
	for _, n := range spec.Nodes {
		g.Nodes = append(g.Nodes, machine.Wiring{Name: n.Name, Deferred: n.Defer, Arg: sentValues{}})
	}
	slices.SortFunc(g.Nodes, func(a, b machine.Wiring) int { return strings.Compare(a.Name, b.Name) })
	for i, n := range g.Nodes {
		g.ByName[n.Name] = machine.Node(i)
	}
	for _, e := range spec.Edges {
		if from := &g.Nodes[r.node(e[0])]; e[1] != "END" {
			from.Edges = append(from.Edges, r.node(e[1]))
		}
	}
	for _, j := range spec.Joins {
		if join := (machine.Join{To: r.node(j.To)}); j.To != "END" {
			for _, from := range slices.Sorted(slices.Values(j.From)) {
				join.From = append(join.From, r.node(from))
			}
			g.AddJoin(join)
		}
	}
	g.Start = r.node("START")
	r.machine.Init(g)
	return r
}

func (r *run) node(name string) machine.Node { return r.graph.ByName[conformance.NodeName(name)] }

func (p *player) act(a conformance.Action) string {
	r := p.top
	if a.At != nil {
		p.head, r.values, r.tasks = *a.At, p.history[*a.At].Values, nil
		require.NoError(p.t, r.machine.Load(p.plans[p.head]))
	}
	switch {
	case a.Do == "update":
		return p.update(a)
	case a.Do == "invoke":
		if p.plans != nil {
			r.machine.Clear(p.plans[p.head])
		}
		require.NoError(p.t, p.input(r, machine.Change{Source: checkpoint.FromInput}, r.graph.Start, a.Input, nil))
	case p.plans == nil:
		return "error:empty_thread"
	case a.Answer != nil && len(r.asking()) > 1:
		return "error:ambiguous_resume"
	default:
		for _, task := range r.asking() {
			if answer, ok := a.Answers[task.asking]; ok || a.Answer != nil {
				task.asking, task.answers = "", append(task.answers, *cmp.Or(a.Answer, &answer))
			}
		}
		p.resume(r)
	}
	switch state, err := p.drive(r); {
	case errors.Is(err, fault.ErrConflict):
		return "error:conflict"
	case errors.Is(err, fault.ErrStepLimit):
		return "error:limit"
	case err != nil:
		return "error:node"
	default:
		return string(state.Status())
	}
}

func (p *player) update(a conformance.Action) string {
	r, change := p.top, machine.Change{Source: checkpoint.FromUpdate, Amends: a.As == "" && p.plans != nil}
	as, jumps := cmp.Or(conformance.NodeName(a.As), checkpoint.Start), (*machine.Jumps)(nil)
	if change.Amends {
		if as, jumps = p.plans[p.head].By, r.machine.KeepTasks(p.plans[p.head], false); as == "" {
			return "error:ambiguous_update"
		}
	}
	node, known := r.graph.ByName[as]
	if !known {
		return "error:unknown_node"
	}
	if r.merge() != nil {
		r.machine.ForgetOutcomes()
	}
	require.NoError(p.t, p.input(r, change, node, a.Update, jumps))
	return "updated"
}

// asking lists the tasks with an open question, at any depth.
func (r *run) asking() (tasks []*progress) {
	for i, task := range r.tasks {
		if r.machine.Tasks[i].State == machine.Done {
			continue
		}
		if task.asking != "" {
			tasks = append(tasks, task)
		}
		for _, child := range task.children {
			tasks = append(tasks, child.asking()...)
		}
	}
	return tasks
}

func (p *player) setLimits(r *run, from int32) {
	breakpoints := make([]machine.Breakpoint, len(r.graph.Nodes))
	for i, n := range r.graph.Nodes {
		breakpoints[i] = machine.Breakpoint{Before: slices.Contains(r.spec.Before, n.Name), After: slices.Contains(r.spec.After, n.Name)}
	}
	r.machine.Limit(machine.Limits{Steps: p.limit, Breakpoints: breakpoints}, from)
}

// resume goes on past any breakpoint.
func (p *player) resume(r *run) {
	require.NoError(p.t, r.machine.Restore(new(checkpoint.Checkpoint), nil))
	p.setLimits(r, r.machine.Steps)
}

func (p *player) input(r *run, change machine.Change, as machine.Node, u update, jumps *machine.Jumps) error {
	p.setLimits(r, r.machine.Steps+1)
	if r.values = applied(r.values, u); jumps == nil {
		jumps = r.jumps(as, r.values, conformance.Jump{})
	}
	change.Input = machine.Task{Node: as, Outcome: machine.Outcome{State: machine.Done, Jumps: jumps}}
	return p.advance(r, change)
}

func (p *player) advance(r *run, change machine.Change) error {
	if err := r.machine.Advance(&change); err != nil {
		return err
	}
	if r.tasks = nil; r != p.top {
		return nil
	}
	plan, err := r.machine.Plan(&change)
	entry := conformance.Entry{Step: int(r.machine.Steps), Parent: p.head, Source: string(change.Source), Next: append([]string{}, r.machine.Next()...), Values: r.values}
	if slices.Sort(entry.Next); p.plans == nil {
		entry.Parent = -1
	}
	p.head, p.history, p.plans = len(p.plans), append(p.history, entry), append(p.plans, &checkpoint.Checkpoint{Plan: plan})
	return err
}

// drive is the loop of the engine's driver.
func (p *player) drive(r *run) (machine.State, error) {
	for m := &r.machine; ; {
		switch ready := m.Ready(); ready.Action {
		case machine.Run:
			for _, i := range m.Runnable() {
				m.Step(i, p.runTask(r, i))
			}
		case machine.Commit:
			if err := r.merge(); err != nil {
				return machine.Failed, err
			}
			require.NoError(p.t, p.advance(r, machine.Change{Source: checkpoint.FromLoop}))
		case machine.Stop:
			for _, t := range m.Tasks {
				ready.Err = errors.Join(ready.Err, t.Err())
			}
			return ready.State, ready.Err
		}
	}
}

// merge applies the finished tasks' writes, unless they conflict.
func (r *run) merge() error {
	var all, overwrites update
	set := map[string]bool{}
	for _, t := range r.machine.Tasks {
		u, _ := t.Value.(update)
		for channel, replaced := range map[string]bool{
			"last": u.Last != nil, "n": u.N != nil, "arg": u.Arg != nil,
			"log": slices.Contains(u.Overwrite, "log"), "sum": slices.Contains(u.Overwrite, "sum"), "tags": slices.Contains(u.Overwrite, "tags"),
		} {
			if replaced && set[channel] {
				return fault.ErrConflict
			}
			set[channel] = set[channel] || replaced
		}
		all.Add(u)
		for _, channel := range u.Overwrite {
			overwrites.Add(map[string]update{"log": {Log: u.Log}, "sum": {Sum: u.Sum}, "tags": {Tags: u.Tags}}[channel])
		}
	}
	overwrites.Overwrite = all.Overwrite
	r.values = applied(applied(r.values, all), overwrites)
	return nil
}

func applied(v values, u update) values {
	var s conformance.State
	update{Log: v.Log, Sum: &v.Sum, Tags: v.Tags, Last: &v.Last, N: &v.N, Arg: &v.Arg}.Write(&s)
	u.Write(&s)
	if v = s.Values(); len(v.Log) == 0 {
		v.Log = nil
	}
	return v
}

// jumps returns a node's own jump, followed by those that its routes choose on v.
func (r *run) jumps(node machine.Node, v values, own conformance.Jump) *machine.Jumps {
	all, seen := []conformance.Jump{own}, conformance.Sight{Values: v}
	for _, route := range r.spec.Routes {
		if r.node(route.From) == node {
			all = append(all, seen.FillJump(map[bool]conformance.Jump{true: route.Then, false: route.Else}[seen.Holds(route.If)]))
		}
	}
	j := &machine.Jumps{Jumped: len(own.To)+len(own.Send) > 0}
	for _, jump := range all {
		for _, to := range jump.To {
			if to != "END" {
				j.Gotos = append(j.Gotos, r.node(to))
			}
		}
		for _, send := range jump.Send {
			j.Sends = append(j.Sends, machine.Task{Node: r.node(send.Node), Arg: &send.State})
		}
	}
	return j
}

var errScripted, errFatal = errors.New("scripted"), errors.New("fatal")

func (p *player) runTask(r *run, i int32) (o machine.Outcome) {
	t := r.machine.Tasks[i]
	n := r.spec.Nodes[slices.IndexFunc(r.spec.Nodes, func(n conformance.Node) bool { return r.node(n.Name) == t.Node })]
	if r.tasks == nil {
		r.tasks = map[int32]*progress{}
	}
	task := cmp.Or(r.tasks[i], &progress{children: map[int]*run{}})
	if r.tasks[i] = task; task.asking != "" {
		return machine.Outcome{State: machine.Waiting}
	}
	sent, _ := t.Arg.(*values)
	var did result
	for range max(n.Attempts, 1) {
		if did, o = p.execute(n, task, conformance.Sight{Values: *cmp.Or(sent, &r.values)}); !errors.Is(o.Err(), errScripted) {
			break
		}
	}
	if o.State == machine.Done && did.toParent {
		data, err := json.Marshal(did)
		require.NoError(p.t, err)
		o.Jumps = &machine.Jumps{Command: &checkpoint.Outcome{Writes: []checkpoint.Op{{Value: data}}}}
	} else if o.State == machine.Done {
		o.Value, o.Jumps = did.Update, r.jumps(t.Node, applied(r.values, did.Update), did.Jump)
	}
	return o
}

// A result is what a node's ops add up to.
type result struct {
	Update   update
	Jump     conformance.Jump
	toParent bool
}

func (p *player) execute(n conformance.Node, task *progress, seen conformance.Sight) (did result, _ machine.Outcome) {
	counter, asked := strings.TrimSuffix(n.Name+":"+seen.Arg, ":"), 0
	p.runs[counter]++
	for i, op := range n.Ops {
		switch text := seen.Fill(op.Text); {
		case !seen.Holds(op.If):
		case op.Op == "log":
			did.Update.Add(update{Log: []string{text}})
		case op.Op == "write":
			did.Update.Add(seen.FillUpdate(op.Update))
		case op.Op == "inc":
			did.Update.Add(update{N: new(seen.N + 1)})
		case op.Op == "ask" && asked == len(task.answers):
			task.asking = text
			return did, machine.Outcome{State: machine.Waiting}
		case op.Op == "ask":
			seen.Answer, asked = task.answers[asked], asked+1
			did.Update.Add(update{Log: []string{text + "=" + seen.Answer}})
		case op.Op == "fail" && (op.Times == nil || p.runs[counter] <= *op.Times):
			return did, machine.Failure(map[bool]error{true: errFatal, false: errScripted}[op.Fatal])
		case op.Op == "goto":
			more := seen.FillJump(op.Jump)
			did.Jump.To, did.Jump.Send, did.toParent = append(did.Jump.To, more.To...), append(did.Jump.Send, more.Send...), did.toParent || op.Parent
		case op.Op == "sub":
			child, state, err := p.call(task, i, op.Graph, seen.Values)
			if state != machine.Done {
				return did, machine.Outcome{State: state, Value: err}
			} else if command := child.machine.Command; command != nil {
				did = result{}
				require.NoError(p.t, json.Unmarshal(command.Writes[0].Value, &did))
				return did, machine.Outcome{State: machine.Done}
			}
			did.Update.Add(update{Log: child.values.Log, Sum: &child.values.Sum, Tags: maps.Clone(child.values.Tags)})
		}
	}
	return did, machine.Outcome{State: machine.Done}
}

func (p *player) call(task *progress, op int, spec *conformance.Graph, seen values) (*run, machine.State, error) {
	child := task.children[op]
	if child != nil {
		p.resume(child)
	} else {
		child = p.newRun(spec)
		task.children[op] = child
		input := update{Last: &seen.Last, N: &seen.N, Arg: &seen.Arg}
		require.NoError(p.t, p.input(child, machine.Change{Source: checkpoint.FromInput}, child.graph.Start, input, nil))
	}
	state, err := p.drive(child)
	return child, state, err
}
