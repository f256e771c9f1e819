package floor

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/superstep-go/superstep/bench/trial"
)

type request struct {
	thread string
	step   int64
	done   chan error
}

// Grouped merges the steps that are waiting into one statement, one at a time.
func Grouped(threads, steps int) trial.Setup {
	return onPostgres(threads, steps, func(ctx context.Context, pool *pgxpool.Pool) commit {
		queue := make(chan request, threads)
		go serve(ctx, pool, queue)
		return func(ctx context.Context, thread string, step int64) error {
			done := make(chan error, 1)
			queue <- request{thread, step, done}
			select {
			case err := <-done:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}

func serve(ctx context.Context, pool *pgxpool.Pool, queue <-chan request) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-queue:
			group := []request{first}
			for len(queue) > 0 {
				group = append(group, <-queue)
			}
			err := commitAll(ctx, pool, group)
			for _, r := range group {
				r.done <- err
			}
		}
	}
}

func commitAll(ctx context.Context, pool *pgxpool.Pool, group []request) error {
	const statement = `
		WITH moved AS (
			UPDATE heads SET step = c.step FROM unnest($1::text[], $2::bigint[], $3::bytea[]) c (id, step, body)
			WHERE heads.id = c.id AND heads.id = ANY ($1) AND heads.step = c.step - 1 RETURNING c.*)
		INSERT INTO log SELECT * FROM moved`
	threads, steps, bodies := make([]string, len(group)), make([]int64, len(group)), make([][]byte, len(group))
	for i, r := range group {
		threads[i], steps[i], bodies[i] = r.thread, r.step, body
	}
	tag, err := pool.Exec(ctx, statement, threads, steps, bodies)
	if err != nil {
		return err
	}
	return trial.Expect("the number of rows logged", int(tag.RowsAffected()), len(group))
}
