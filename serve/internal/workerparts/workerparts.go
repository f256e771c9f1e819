// Package workerparts gives package api the parts of a worker that are not in its public API.
package workerparts

import (
	"context"

	"github.com/superstep-go/superstep/serve/internal/documents"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// Parts belong to one worker. Run and Event are the types of package worker, which imports this one.
type Parts[Run, Event any] struct {
	// Graphs holds the worker's graphs by name.
	Graphs map[string]untyped.Graph
	// Documents is a table in the worker's database.
	Documents *documents.Table
	// Follow and Result are the worker's methods, except that they do not encode states.
	// Follow begins at the first event.
	Follow func(ctx context.Context, run Run, receive func([]Event) error) (Run, error)
	Result func(ctx context.Context, run Run) (*untyped.Snapshot, error)
	// StateOf returns the state of a Values event from Follow, and nil for any other event.
	StateOf func(*Event) *untyped.State
}

// Of returns the [Parts] of a *worker.Worker. Package worker sets it.
var Of func(worker any) any
