package subject

import (
	"context"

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

// fill runs the first thread and copies it to the others.
func fill(ctx context.Context, g *graph.Graph[counter], ids []string) error {
	if _, err := g.Thread(ids[0]).Invoke(ctx, nil); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(trial.PoolSize)
	for _, id := range ids[1:] {
		group.Go(func() error { return checkpoint.Copy(ctx, g.Checkpointer(), ids[0], id) })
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
