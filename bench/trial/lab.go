package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// PoolSize is how many connections each side may have.
const PoolSize = 10

// A Lab hands out the databases of one workload, and clears up after it.
type Lab struct {
	// Server returns the URL of a Postgres superuser. It is called only if a database is needed.
	Server func() (string, error)
	// Distance, if set, is added to each round trip to Postgres.
	Distance time.Duration

	roundTrips atomic.Int64
	closers    []func() error
}

// Defer has [Lab.Close] call closer.
func (l *Lab) Defer(closer func() error) { l.closers = append(l.closers, closer) }

// Close releases all that was made in the lab, newest first.
func (l *Lab) Close() error {
	var errs []error
	for _, closer := range slices.Backward(l.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// File returns the path of a file that does not exist yet.
func (l *Lab) File() (string, error) {
	dir, err := os.MkdirTemp("", "superstep-bench-")
	if err != nil {
		return "", err
	}
	l.Defer(func() error { return os.RemoveAll(dir) })
	return filepath.Join(dir, "bench.db"), nil
}

// Database returns the URL of a new Postgres database. It is dropped with the
// lab, so that vacuuming it does not slow a later workload.
func (l *Lab) Database(ctx context.Context) (string, error) {
	server, err := l.Server()
	if err != nil {
		return "", err
	}
	address, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	name := "bench_" + strings.ToLower(rand.Text())
	if err := Query(ctx, server, "CREATE DATABASE "+name); err != nil {
		return "", err
	}
	l.Defer(func() error {
		return Query(context.WithoutCancel(ctx), server, "DROP DATABASE "+name+" WITH (FORCE)")
	})
	address.Path = name
	if l.Distance > 0 {
		address.Host, err = l.proxy(address.Host)
	}
	return address.String(), err
}

// Query runs one statement on a connection of its own, and scans its row if there is a dest.
func Query(ctx context.Context, url, sql string, dest ...any) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if len(dest) > 0 {
		return conn.QueryRow(ctx, sql).Scan(dest...)
	}
	_, err = conn.Exec(ctx, sql)
	return err
}

// Weigh adds Storage to the samples of a chat. It weighs every table and index
// after the first run, when the database at url holds that one chat.
func Weigh(url string, turns int, chat Run) Run {
	const query = `SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables`
	var bytes int64
	return func(ctx context.Context) (Sample, error) {
		sample, err := chat(ctx)
		if err == nil && bytes == 0 {
			err = Query(ctx, url, query, &bytes)
		}
		sample.Storage = float64(bytes) / float64(2*turns*MessageBytes)
		return sample, err
	}
}
