package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// An assistant is a graph as it is served. It answers to its name as well as its id.
type assistant struct {
	Access
	id, name string
	graph    untyped.Graph
	topology *checkpoint.Topology
	// chat holds the names of the channels of messages.
	chat    map[string]bool
	created time.Time
}

// withAccess returns the assistant as one caller may use it, or nil for nil.
func (a *assistant) withAccess(access Access) *assistant {
	if a == nil {
		return nil
	}
	limited := *a
	limited.Access = access
	return &limited
}

func newAssistants(access map[string]Access, graphs map[string]untyped.Graph) (all []*assistant, _ error) {
	now := time.Now().UTC()
	for _, name := range slices.Sorted(maps.Keys(access)) {
		g, ok := graphs[name]
		if !ok {
			return nil, fmt.Errorf("assistant %q: the worker has no graph of that name", name)
		}
		a := &assistant{
			Access: access[name], id: derivedID("assistant", name), name: name,
			graph: g, topology: g.Topology(), created: now,
		}
		if err := a.check(a.topology); err != nil {
			return nil, fmt.Errorf("assistant %q: %w", name, err)
		}
		a.chat = untyped.ChatChannels(a.topology)
		all = append(all, a)
	}
	return all, nil
}

// derivedID returns a UUID that depends only on its parts.
func derivedID(parts ...any) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendln([]byte("superstep:"), parts...)).String()
}

// assistant returns the served graph with this id or name, or nil.
func (s *server) assistant(idOrName string) *assistant {
	for _, a := range s.assistants {
		if a.id == idOrName || a.name == idOrName {
			return a
		}
	}
	return nil
}

func withAssistant(handle func(*call, *assistant) (any, error)) endpoint {
	return func(c *call) (any, error) {
		a, _, err := c.settings(c.PathValue("assistant"))
		if err != nil {
			return nil, err
		}
		return handle(c, a)
	}
}

func getDrawing(c *call, a *assistant) (any, error) {
	if xray := c.URL.Query().Get("xray"); xray != "" && !strings.EqualFold(xray, "false") && xray != "0" {
		return nil, unsupported("xray")
	}
	nodes := []object{{"id": graph.Start, "type": "schema", "data": graph.Start}}
	var edges []object
	leads := map[string]bool{}
	for _, e := range a.topology.Edges {
		edges, leads[e.From] = append(edges, object{"source": e.From, "target": e.To, "conditional": e.Conditional}), true
	}
	for _, n := range a.topology.Nodes {
		nodes = append(nodes, object{"id": n.Name, "type": "runnable", "data": object{"name": n.Name}})
		if !leads[n.Name] {
			edges = append(edges, object{"source": n.Name, "target": graph.End, "conditional": false})
		}
	}
	return object{"nodes": append(nodes, object{"id": graph.End, "type": "schema", "data": graph.End}), "edges": edges}, nil
}

func getSchemas(_ *call, a *assistant) (any, error) { return a.schemas(a.topology), nil }

// getSubgraphs gives the schemas of the subgraphs, by the nodes that lead down to them.
func getSubgraphs(c *call, a *assistant) (any, error) {
	found, only, recurse := object{}, c.PathValue("namespace"), c.flag("recurse")
	var walk func(prefix string, t *checkpoint.Topology)
	walk = func(prefix string, t *checkpoint.Topology) {
		for _, n := range t.Nodes {
			for _, sub := range n.Subgraphs {
				path := prefix + n.Name
				if path == only || only == "" && prefix == "" || recurse && (only == "" || strings.HasPrefix(path, only+"|")) {
					found[path] = a.schemas(sub)
				}
				walk(path+"|", sub)
			}
		}
	}
	walk("", a.topology)
	return found, nil
}

func (a *assistant) schemas(t *checkpoint.Topology) object {
	schema := func(allowed []string, of func(checkpoint.Channel) jsontext.Value) object {
		properties := object{}
		for _, c := range t.Channels {
			if allows(allowed, c.Name) && untyped.IsChat(c) {
				properties[c.Name] = messagesSchema
			} else if allows(allowed, c.Name) {
				properties[c.Name] = of(c)
			}
		}
		return object{"type": "object", "properties": properties, "additionalProperties": false}
	}
	state := schema(a.Read, func(c checkpoint.Channel) jsontext.Value { return c.Value })
	return object{
		"graph_id":     a.name,
		"input_schema": schema(a.Write, func(c checkpoint.Channel) jsontext.Value { return c.Input }),
		"state_schema": state, "output_schema": state, "config_schema": nil, "context_schema": nil,
	}
}
