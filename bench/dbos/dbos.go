// Package dbos is the side of DBOS Transact in the durable workloads.
package dbos

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/superstep-go/superstep/bench/trial"
)

// Module is the path of DBOS's Go module.
const Module = "github.com/dbos-inc/dbos-transact-golang"

// launch starts DBOS on a new database, with one workflow.
func launch[P, R any](ctx context.Context, lab *trial.Lab, workflow dbos.Workflow[P, R]) (dbos.Context, error) {
	url, err := lab.Database(ctx)
	if err != nil {
		return nil, err
	}
	engine, err := dbos.NewContext(ctx, dbos.Config{
		AppName:     "bench",
		DatabaseURL: fmt.Sprintf("%s&pool_max_conns=%d", url, trial.PoolSize),
		Logger:      slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	lab.Defer(func() error { return dbos.Shutdown(engine, 10*time.Second) })
	dbos.RegisterWorkflow(engine, workflow)
	return engine, dbos.Launch(engine)
}

func countTo(ctx dbos.Context, steps int) (count int, err error) {
	for count < steps && err == nil {
		count, err = dbos.RunAsStep(ctx, func(context.Context) (int, error) { return count + 1, nil })
	}
	return count, err
}

// Steps is W4 and W5: workflows that all count to steps at the same time.
func Steps(workflows, steps int) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		engine, err := launch(ctx, lab, countTo)
		return func(ctx context.Context) (trial.Sample, error) {
			ids := trial.IDs(workflows)
			sample, err := lab.Time(workflows*steps, func() error {
				return trial.Together(ctx, ids, func(_ context.Context, id string) error {
					handle, err := dbos.RunWorkflow(engine, countTo, steps, dbos.WithWorkflowID(id))
					if err != nil {
						return err
					}
					return expectResult(handle, steps)
				})
			})
			if err != nil {
				return sample, err
			}
			return sample, trial.Together(ctx, ids, func(_ context.Context, id string) error {
				stored, err := dbos.GetWorkflowSteps(engine, id)
				if err != nil {
					return err
				}
				return trial.Expect("the number of stored steps", len(stored), steps)
			})
		}, err
	}
}

// Pause is W7: one workflow after another waits for a message, and is sent it.
// That it has come to its wait is signalled in memory, at no cost to DBOS.
func Pause(workflows int) trial.Setup {
	const topic = "approval"
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		asked := make(chan struct{}, 1)
		ask := func(ctx dbos.Context, _ string) (string, error) {
			asked <- struct{}{}
			return dbos.Recv[string](ctx, topic, time.Minute)
		}
		engine, err := launch(ctx, lab, ask)
		return func(ctx context.Context) (trial.Sample, error) {
			return lab.Repeat(workflows, 1, func() error {
				handle, err := dbos.RunWorkflow(engine, ask, "approve?")
				if err != nil {
					return err
				}
				select {
				case <-asked:
				case <-ctx.Done():
					return ctx.Err()
				}
				if err := dbos.Send(engine, handle.GetWorkflowID(), "yes", topic); err != nil {
					return err
				}
				return expectResult(handle, "yes")
			})
		}, err
	}
}

func expectResult[R comparable](handle dbos.WorkflowHandle[R], want R) error {
	got, err := handle.GetResult()
	if err != nil {
		return err
	}
	return trial.Expect("the workflow's result", got, want)
}
