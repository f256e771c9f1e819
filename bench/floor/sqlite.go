package floor

import (
	"context"
	"database/sql"
	"errors"

	_ "modernc.org/sqlite" // the driver that superstep uses

	"github.com/superstep-go/superstep/bench/trial"
)

// SQLite commits each step of one thread with prepared statements, and flushes it to disk.
func SQLite(steps int) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		path, err := lab.File()
		if err != nil {
			return nil, err
		}
		db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
		if err != nil {
			return nil, err
		}
		lab.Defer(db.Close)
		db.SetMaxOpenConns(1)
		if _, err := db.ExecContext(ctx, `
			CREATE TABLE heads (id TEXT PRIMARY KEY, step INTEGER NOT NULL);
			CREATE TABLE log (id TEXT NOT NULL, step INTEGER NOT NULL, body BLOB NOT NULL)`); err != nil {
			return nil, err
		}
		commit, err := prepare(ctx, db)

		return func(ctx context.Context) (trial.Sample, error) {
			ids := trial.IDs(1)
			if _, err := db.ExecContext(ctx, `INSERT INTO heads VALUES (?, 0)`, ids[0]); err != nil {
				return trial.Sample{}, err
			}
			sample, err := commits(ctx, lab, ids, steps, commit)
			if err != nil {
				return sample, err
			}
			var head int
			if err := db.QueryRowContext(ctx, `SELECT step FROM heads WHERE id = ?`, ids[0]).Scan(&head); err != nil {
				return sample, err
			}
			return sample, trial.Expect("the head", head, steps)
		}, err
	}
}

// prepare returns a commit whose statements take no context, for which the driver would start a goroutine.
func prepare(ctx context.Context, db *sql.DB) (commit, error) {
	var errs []error
	statement := func(query string) func(args ...any) error {
		prepared, err := db.PrepareContext(ctx, query)
		errs = append(errs, err)
		return func(args ...any) error {
			_, err := prepared.Exec(args...)
			return err
		}
	}
	begin, end := statement(`BEGIN IMMEDIATE`), statement(`COMMIT`)
	move := statement(`UPDATE heads SET step = ?2 WHERE id = ?1 AND step = ?2 - 1`)
	log := statement(`INSERT INTO log VALUES (?, ?, ?)`)
	return func(_ context.Context, thread string, step int64) error {
		return errors.Join(begin(), move(thread, step), log(thread, step, body), end())
	}, errors.Join(errs...)
}
