package subject

import (
	"context"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/bench/trial"
	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

// archivedSteps makes 100 checkpoints a thread, with that of the input.
const archivedSteps = 99

// Archive times everyday calls on a database that already holds so many
// checkpoints: running a thread, reading an old one's history, listing the
// newest and looking for any to recover.
func Archive(checkpoints int) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		store, err := Postgres(ctx, lab)
		if err != nil {
			return nil, err
		}
		g, err := loop(archivedSteps, increment, count).Compile(graph.WithCheckpointer(store))
		if err != nil {
			return nil, err
		}
		old := trial.IDs(checkpoints / (archivedSteps + 1))
		return func(ctx context.Context) (trial.Sample, error) {
			return lab.Time(1, func() error { return visit(ctx, g, old[len(old)/2], min(len(old), 50)) })
		}, fill(ctx, g, old)
	}
}

// fill runs the first thread and gives the others its log. It writes through
// the store, where [checkpoint.Copy] would decode and encode every record.
func fill(ctx context.Context, g *graph.Graph[counter], ids []string) error {
	if _, err := g.Thread(ids[0]).Invoke(ctx, nil); err != nil {
		return err
	}
	store := g.Checkpointer()
	row, entries, err := store.Read(ctx, checkpoint.Span{Thread: ids[0], From: 1})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	for _, id := range ids[1:] {
		group.Go(func() error {
			lease := checkpoint.Lease{Thread: id, Token: uuid.New(), TTL: time.Minute}
			if _, err := store.Acquire(ctx, checkpoint.Claim{Lease: lease, Create: true, Graph: row.Graph}); err != nil {
				return err
			}
			return store.Append(ctx, checkpoint.Commit{
				Lease: lease, Entries: entries, Base: row.Base, Status: row.Status, Version: row.Version, Release: true,
			})
		})
	}
	return group.Wait()
}

func visit(ctx context.Context, g *graph.Graph[counter], old string, page int) error {
	if err := invoke(ctx, g, nil, countIs(archivedSteps)); err != nil {
		return err
	}
	checkpoints := 0
	for _, err := range g.Thread(old).History(ctx) {
		if err != nil {
			return err
		}
		checkpoints++
	}
	if err := trial.Expect("the length of the history", checkpoints, archivedSteps+1); err != nil {
		return err
	}
	newest, err := g.Checkpointer().List(ctx, checkpoint.Filter{Graph: g.Name(), Limit: page})
	if err != nil {
		return err
	}
	if err := trial.Expect("the number of threads listed", len(newest), page); err != nil {
		return err
	}
	recovered, err := g.Recover(ctx)
	if err != nil {
		return err
	}
	return trial.Expect("the number of threads recovered", len(recovered), 0)
}
