package worker

import (
	"context"

	"github.com/superstep-go/superstep/serve/internal/documents"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/internal/workerparts"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

func init() { workerparts.Of = func(w any) any { return w.(*Worker).parts() } }

// parts returns what package api needs beyond the public API.
func (w *Worker) parts() workerparts.Parts[Run, Event] {
	graphs := map[string]untyped.Graph{}
	for name, g := range w.graphs {
		graphs[name] = g.Graph
	}
	run := func(ctx context.Context, scan func(documents.Row) error, sql string, args ...any) error {
		return w.db.Run(ctx, query(func(row sqldb.Row) error { return scan(row) }, sql, args...))
	}
	return workerparts.Parts[Run, Event]{
		Graphs:    graphs,
		Documents: &documents.Table{Query: run, Store: w.store, Stopped: w.stopped},
		Follow: func(ctx context.Context, run Run, receive func([]Event) error) (Run, error) {
			return w.follow(ctx, run, 0, receive)
		},
		Result:  w.result,
		StateOf: stateOf,
	}
}

func stateOf(e *Event) *untyped.State {
	if e.Kind == Values && e.state == nil {
		return untyped.StateOf(e.Data)
	}
	return e.state
}
