// Package subject is superstep's side of each workload, written as a user would
// write it: on the public API, with default settings.
package subject

import (
	"context"
	"fmt"

	"github.com/superstep-go/superstep/bench/trial"
	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
)

// A Store opens an empty checkpointer.
type Store func(ctx context.Context, lab *trial.Lab) (checkpoint.Store, error)

// Postgres is a [Store] in a new database.
func Postgres(ctx context.Context, lab *trial.Lab) (checkpoint.Store, error) {
	store, _, err := openPostgres(ctx, lab)
	return store, err
}

// SQLite is a [Store] in a new file.
func SQLite(ctx context.Context, lab *trial.Lab) (checkpoint.Store, error) {
	path, err := lab.File()
	if err != nil {
		return nil, err
	}
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	lab.Defer(store.Close)
	return store, nil
}

func openPostgres(ctx context.Context, lab *trial.Lab) (store *postgres.Store, url string, err error) {
	if url, err = lab.Database(ctx); err != nil {
		return nil, "", err
	}
	if store, err = postgres.Open(ctx, fmt.Sprintf("%s&pool_max_conns=%d", url, trial.PoolSize)); err != nil {
		return nil, "", err
	}
	lab.Defer(store.Close)
	return store, url, nil
}

// A run is a [trial.Run] of a compiled graph.
type run[S any] func(ctx context.Context, lab *trial.Lab, g *graph.Graph[S]) (trial.Sample, error)

// compiled sets up runs of one graph. A nil open stands for no checkpointer.
func compiled[S any](b *graph.Builder[S], open Store, run run[S]) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		var options []graph.Option
		if open != nil {
			store, err := open(ctx, lab)
			if err != nil {
				return nil, err
			}
			options = append(options, graph.WithCheckpointer(store))
		}
		g, err := b.Compile(options...)
		return func(ctx context.Context) (trial.Sample, error) { return run(ctx, lab, g) }, err
	}
}

// invoke runs g, on a new thread if it has a checkpointer, and checks its final state.
func invoke[S any](ctx context.Context, g *graph.Graph[S], input func(*S), check func(*S) error) error {
	var result *graph.Snapshot[S]
	var err error
	if g.Checkpointer() == nil {
		result, err = g.Invoke(ctx, input)
	} else {
		result, err = g.Thread(trial.IDs(1)[0]).Invoke(ctx, input)
	}
	if err != nil {
		return err
	}
	return check(result.State)
}

// reread checks what the store holds for each thread, through a copy of g that has never run them.
func reread[S any](ctx context.Context, g *graph.Graph[S], ids []string, check func(*graph.Snapshot[S]) error) error {
	fresh, err := g.With()
	if err != nil {
		return err
	}
	for _, id := range ids {
		stored, err := fresh.Thread(id).State(ctx)
		if err != nil {
			return err
		}
		if err := trial.Expect("the stored status", stored.Status, graph.Done); err != nil {
			return err
		}
		if err := check(stored); err != nil {
			return err
		}
	}
	return nil
}
