// Package workerparts gives package api the parts of a worker that are not in its public API.
package workerparts

import (
	"github.com/superstep-go/superstep/serve/internal/documents"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// Parts belong to one worker.
type Parts struct {
	// Graphs holds the worker's graphs by name.
	Graphs map[string]untyped.Graph
	// Documents is a table in the worker's database.
	Documents *documents.Table
}

// Of returns the parts of a *worker.Worker. Package worker sets it.
var Of func(worker any) Parts
