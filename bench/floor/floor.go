// Package floor is the least that a durable step can cost: a bare commit that
// moves a thread's head, if it stands where it should, and logs 200 bytes.
package floor

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/superstep-go/superstep/bench/trial"
)

var body = []byte(trial.Text(200))

// A commit stores one step of a thread.
type commit func(ctx context.Context, thread string, step int64) error

// commits times so many steps on each thread, all threads at the same time.
func commits(ctx context.Context, lab *trial.Lab, threads []string, steps int, commit commit) (trial.Sample, error) {
	return lab.Time(len(threads)*steps, func() error {
		return trial.Together(ctx, threads, func(ctx context.Context, thread string) error {
			for step := range int64(steps) {
				if err := commit(ctx, thread, step+1); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// Postgres commits each step in a statement of its own.
func Postgres(threads, steps int) trial.Setup {
	const statement = `
		WITH head AS (UPDATE heads SET step = $2 WHERE id = $1 AND step = $2::bigint - 1 RETURNING id)
		INSERT INTO log SELECT id, $2, $3 FROM head`
	return onPostgres(threads, steps, func(_ context.Context, pool *pgxpool.Pool) commit {
		return func(ctx context.Context, thread string, step int64) error {
			tag, err := pool.Exec(ctx, statement, thread, step, body)
			if err != nil {
				return err
			}
			return trial.Expect("the number of rows logged", tag.RowsAffected(), 1)
		}
	})
}

// onPostgres sets up runs that commit in the way that begin returns. begin's context ends with the run.
func onPostgres(threads, steps int, begin func(context.Context, *pgxpool.Pool) commit) trial.Setup {
	const schema = `
		CREATE TABLE heads (id text COLLATE "C" PRIMARY KEY, step bigint NOT NULL) WITH (fillfactor = 50);
		CREATE TABLE log (id text COLLATE "C", step bigint, body bytea NOT NULL, PRIMARY KEY (id, step))`
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		url, err := lab.Database(ctx)
		if err != nil {
			return nil, err
		}
		config, err := pgxpool.ParseConfig(url)
		if err != nil {
			return nil, err
		}
		config.MaxConns = trial.PoolSize
		// A plan made while the tables are small would scan them, and raise the floor as they grow.
		config.ConnConfig.RuntimeParams["enable_seqscan"] = "off"
		pool, err := pgxpool.NewWithConfig(ctx, config)
		if err != nil {
			return nil, err
		}
		lab.Defer(func() error { pool.Close(); return nil })
		_, err = pool.Exec(ctx, schema)

		return func(ctx context.Context) (trial.Sample, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			ids := trial.IDs(threads)
			if _, err := pool.Exec(ctx, `INSERT INTO heads SELECT unnest($1::text[]), 0`, ids); err != nil {
				return trial.Sample{}, err
			}
			return commits(ctx, lab, ids, steps, begin(ctx, pool))
		}, err
	}
}
