package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/internal/lease"
)

// A Topology describes a compiled graph, so that tools can draw and check it.
type Topology struct {
	Name string `json:"name"`
	// Schema is the version of its state.
	Schema   int       `json:"schema,omitzero"`
	Channels []Channel `json:"channels"`
	Nodes    []Node    `json:"nodes"`
	Edges    []Edge    `json:"edges"`
	// OnCancel names the node that a cancelled run goes to, if there is one.
	OnCancel string `json:"on_cancel,omitzero"`
}

// A Channel describes one field of a graph's state.
type Channel struct {
	Name string `json:"name"`
	// Kind is the operation that an ordinary write to it makes.
	Kind OpKind `json:"kind"`
	// Value and Input are the JSON Schemas of what it holds and of what it
	// takes as input.
	Value jsontext.Value `json:"value"`
	Input jsontext.Value `json:"input"`
}

// A Node describes one node of a graph.
type Node struct {
	Name      string      `json:"name"`
	Deferred  bool        `json:"deferred,omitzero"`
	Subgraphs []*Topology `json:"subgraphs,omitzero"`
}

// An Edge is a way from one node to another.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Conditional edges are chosen as the graph runs.
	Conditional bool `json:"conditional,omitzero"`
	// Join marks one of several edges that must all be taken.
	Join bool `json:"join,omitzero"`
}

// The names of a graph's entry and exit.
const (
	Start = "__start__"
	End   = "__end__"
)

// SaveTopology stores t, unless it is there, and returns its version. It is for the runtime.
func SaveTopology(ctx context.Context, store Store, t *Topology) (string, error) {
	body, err := json.Marshal(t)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(body)
	version := hex.EncodeToString(sum[:8])
	if err := lease.Retry(ctx, func() error { return store.PutTopology(ctx, version, body) }); err != nil {
		return "", fmt.Errorf("saving the graph's topology: %w", err)
	}
	return version, nil
}

// LoadTopology returns the topology that a [Thread.Version] stands for.
func LoadTopology(ctx context.Context, store Store, version string) (*Topology, error) {
	t := new(Topology)
	err := lease.Retry(ctx, func() error {
		body, err := store.Topology(ctx, version)
		if err != nil {
			return err
		}
		return json.Unmarshal(body, t)
	})
	if err != nil {
		return nil, fmt.Errorf("topology %q: %w", version, err)
	}
	return t, nil
}
