package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// A program is a compiled graph without its type. It never changes.
type program struct {
	config
	name   string
	layout *layout
	nodes  []node // in byte order of name, Start among them
	byName map[string]schedule.Node
	start  schedule.Node
	wiring schedule.Topology
	edges  []checkpoint.Edge
}

type node struct {
	nodeSpec
	policy
	routes []route
}

func (n *node) routesTo(target schedule.Node) bool {
	return slices.ContainsFunc(n.routes, func(r route) bool { return slices.Contains(r.targets, target) })
}

type route struct {
	choose  routeFunc
	names   []string
	targets []schedule.Node // of names
}

// A compiler builds a program and collects what is wrong with it.
type compiler struct {
	*program
	mistakes []error
}

func (c *compiler) mistake(format string, args ...any) {
	c.mistakes = append(c.mistakes, fmt.Errorf(format, args...))
}

func (c *compiler) check(err error) {
	if err != nil {
		c.mistakes = append(c.mistakes, err)
	}
}

func compile[S any](b blueprint, options []Option) (*Graph[S], error) {
	c := compiler{
		program:  &program{name: b.name, layout: b.layout, byName: map[string]schedule.Node{}},
		mistakes: slices.Clone(b.layout.mistakes),
	}
	c.check(checkpoint.CheckID("graph name", b.name))
	for _, o := range options {
		o.configure(&c.config)
	}
	c.addNodes(b.nodes)
	for _, e := range b.edges {
		c.addEdge(e)
	}
	if !slices.ContainsFunc(b.edges, func(e edgeSpec) bool { return slices.Contains(e.from, Start) }) {
		c.mistake("there is no entry; add an edge from graph.Start")
	}
	c.check(c.resolve(c.program))
	c.checkChanges()
	if len(c.mistakes) > 0 {
		return nil, &Error{Graph: b.name, Err: errors.Join(c.mistakes...)}
	}
	return &Graph[S]{program: c.program, blueprint: b, options: slices.Clone(options)}, nil
}

func (c *compiler) addNodes(specs []nodeSpec) {
	c.nodes = []node{{nodeSpec: nodeSpec{name: Start}}}
	seen := map[string]bool{}
	for _, spec := range specs {
		c.check(checkpoint.CheckID("node name", spec.name))
		switch {
		case spec.name == Start || spec.name == End:
			c.mistake("the node name %q is reserved", spec.name)
		case seen[spec.name]:
			c.mistake("node %q is added twice", spec.name)
		default:
			seen[spec.name] = true
			c.nodes = append(c.nodes, c.newNode(spec))
		}
	}
	slices.SortFunc(c.nodes, func(a, b node) int { return strings.Compare(a.name, b.name) })
	c.wiring.Nodes = make([]schedule.Wiring, len(c.nodes))
	var id schedule.Node
	for _, n := range c.nodes {
		c.byName[n.name] = id
		c.wiring.Nodes[id].Deferred = n.deferred
		id++
	}
	c.start = c.byName[Start]
	for _, n := range c.nodes {
		for _, to := range n.goesTo {
			c.target(fmt.Sprintf("node %q", n.name), to)
			c.edges = append(c.edges, checkpoint.Edge{From: n.name, To: to, Conditional: true})
		}
	}
}

func (c *compiler) newNode(spec nodeSpec) node {
	n := node{nodeSpec: spec}
	for _, o := range slices.Concat(c.nodeDefaults, spec.options) {
		if err := o.apply(&n.policy, c.layout); err != nil {
			c.mistake("node %q: %w", n.name, err)
		}
	}
	if spec.run == nil {
		c.mistake("node %q has no function", n.name)
	}
	if err := spec.arg.plan.Err; err != nil {
		c.mistake("the argument of node %q: %w", n.name, err)
	}
	if n.cache != nil {
		n.run = n.cache.around(n.run)
	}
	return n
}

// target looks up the node that something leads to. ok is false for End.
func (c *compiler) target(what, name string) (id schedule.Node, ok bool) {
	id, ok = c.byName[name]
	if name == Start {
		c.mistake("%s leads to graph.Start", what)
	} else if !ok && name != End {
		c.mistake("%s leads to %w %q", what, ErrUnknownNode, name)
	}
	return id, ok
}

func (c *compiler) addEdge(e edgeSpec) {
	var from []schedule.Node
	for _, name := range e.from {
		if id, ok := c.byName[name]; ok {
			from = append(from, id)
		} else if name == End {
			c.mistake("an edge leaves graph.End")
		} else {
			c.mistake("an edge leaves %w %q", ErrUnknownNode, name)
		}
	}
	slices.Sort(from)
	from = slices.Compact(from)

	what := fmt.Sprintf("the edge from %q", strings.Join(e.from, ", "))
	r := route{choose: e.choose}
	for _, name := range e.to {
		if id, ok := c.target(what, name); ok {
			r.names, r.targets = append(r.names, name), append(r.targets, id)
		}
		for _, source := range from {
			c.edges = append(c.edges, checkpoint.Edge{From: c.nodes[source].name, To: name, Conditional: e.conditional, Join: len(from) > 1})
		}
	}
	switch {
	case len(e.from) == 0:
		c.mistake("the join into %q has no sources", e.to[0])
	case e.conditional && e.choose == nil:
		c.mistake("%s has no route function", what)
	case len(e.to) == 0:
		c.mistake("%s has no targets; list the nodes that its route may choose", what)
	case len(from) == 0:
	case e.conditional:
		c.nodes[from[0]].routes = append(c.nodes[from[0]].routes, r)
	case len(r.targets) == 0:
	case len(from) == 1:
		c.wiring.Nodes[from[0]].Edges = append(c.wiring.Nodes[from[0]].Edges, r.targets[0])
	default:
		c.wiring.AddJoin(schedule.Join{From: from, To: r.targets[0]})
	}
}

// lookup finds a node that can be run.
func (p *program) lookup(name string) (schedule.Node, error) {
	if id, ok := p.byName[name]; ok && id != p.start {
		return id, nil
	}
	return 0, unknownNode(name)
}

func (p *program) names(nodes []schedule.Node) []string {
	if len(nodes) == 0 {
		return nil
	}
	names := make([]string, len(nodes))
	for i, id := range nodes {
		names[i] = p.nodes[id].name
	}
	return names
}

func (p *program) topology() *checkpoint.Topology {
	t := &checkpoint.Topology{Name: p.name, Schema: p.schema}
	listed := map[checkpoint.Edge]bool{}
	for _, e := range p.edges {
		if !listed[e] {
			t.Edges, listed[e] = append(t.Edges, e), true
		}
	}
	for i := range p.layout.fields {
		f := &p.layout.fields[i]
		value, input := f.schemas()
		t.Channels = append(t.Channels, checkpoint.Channel{Name: f.name, Kind: f.kind, Value: value.Clone(), Input: input.Clone()})
	}
	for i := range p.nodes {
		if n := &p.nodes[i]; n.name != Start {
			described := checkpoint.Node{Name: n.name, Deferred: n.deferred}
			for _, sub := range n.calls {
				described.Subgraphs = append(described.Subgraphs, sub.topology())
			}
			t.Nodes = append(t.Nodes, described)
		}
	}
	return t
}
