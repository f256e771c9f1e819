package graph

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/superstep-go/superstep/checkpoint"
)

// Mermaid draws the graph as a Mermaid flowchart. Conditional edges are dotted,
// joins are thick, and subgraphs are boxes.
func (g *Graph[S]) Mermaid() string { return Mermaid(g.topology(), nil) }

// Mermaid draws the thread's graph, with the nodes that have yet to finish marked.
func (t *Thread[S]) Mermaid(ctx context.Context) (string, error) {
	if t.graph.store == nil {
		return "", t.wrap(ErrNoCheckpointer)
	}
	l, err := t.load(ctx)
	if err != nil {
		return "", t.wrap(err)
	}
	return Mermaid(t.graph.topology(), l.Head), nil
}

// Mermaid draws a stored topology. If at is not nil, the nodes that have yet to
// finish there are marked.
func Mermaid(t *checkpoint.Topology, at *checkpoint.Checkpoint) string {
	var d drawing
	d.WriteString("flowchart TD\n")
	var heads []*checkpoint.Checkpoint
	if at != nil {
		heads = append(heads, at)
	}
	d.graph(t, heads, "  ")
	if len(d.marked) > 0 {
		fmt.Fprintf(&d, "  classDef next fill:#fde68a,stroke:#b45309,stroke-width:2px,color:#000\n  class %s next\n", strings.Join(d.marked, ","))
	}
	return d.String()
}

type drawing struct {
	strings.Builder
	count  int
	marked []string
}

// newID returns an identifier. Names appear only as labels.
func (d *drawing) newID() string {
	d.count++
	return fmt.Sprint("n", d.count)
}

func (d *drawing) graph(t *checkpoint.Topology, heads []*checkpoint.Checkpoint, indent string) {
	ids := map[string]string{Start: d.newID()}
	fmt.Fprintf(d, "%s%s([start])\n", indent, ids[Start])
	for _, n := range t.Nodes {
		ids[n.Name] = d.node(n, heads, indent)
	}
	if slices.ContainsFunc(t.Edges, func(e checkpoint.Edge) bool { return e.To == End }) {
		ids[End] = d.newID()
		fmt.Fprintf(d, "%s%s([\"end\"])\n", indent, ids[End])
	}
	for _, e := range t.Edges {
		arrow := "-->"
		if e.Conditional {
			arrow = "-.->"
		} else if e.Join {
			arrow = "==>"
		}
		fmt.Fprintf(d, "%s%s %s %s\n", indent, ids[e.From], arrow, ids[e.To])
	}
}

func (d *drawing) node(n checkpoint.Node, heads []*checkpoint.Checkpoint, indent string) string {
	id, label := d.newID(), mermaidText(n.Name)
	if n.Deferred {
		label += " (deferred)"
	}
	next, inside := false, map[string][]*checkpoint.Checkpoint{}
	for _, head := range heads {
		for i, task := range head.Tasks {
			if log := head.TaskLog(i); task.Node == n.Name && log.Finished() == nil {
				next = true
				for _, call := range log.Calls {
					name := call.Start().Call.Graph
					inside[name] = append(inside[name], call)
				}
			}
		}
	}
	if next && (len(inside) == 0 || len(n.Subgraphs) == 0) {
		d.marked = append(d.marked, id)
	}
	if len(n.Subgraphs) == 0 {
		fmt.Fprintf(d, "%s%s[\"%s\"]\n", indent, id, label)
		return id
	}
	fmt.Fprintf(d, "%ssubgraph %s[\"%s\"]\n", indent, id, label)
	for _, sub := range n.Subgraphs {
		d.graph(sub, inside[sub.Name], indent+"  ")
	}
	fmt.Fprintf(d, "%send\n", indent)
	return id
}

// mermaidText writes as entities all that Mermaid, Markdown or HTML could act on.
func mermaidText(name string) string {
	var b strings.Builder
	runes, plain := []rune(name), " _-"
	if strings.Contains(name, "direction") {
		plain = "_-" // Mermaid obeys "direction TB" even inside quotes
	}
	word := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		if word(i) || strings.ContainsRune(plain, r) && word(i-1) && word(i+1) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
