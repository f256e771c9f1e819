package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/batch"
)

// maxSeq is the largest Seq that fits in an entry's key.
const maxSeq int64 = 1<<32 - 1

// serialOf is the serial of the thread whose id is the first argument.
const serialOf = `(SELECT serial FROM superstep_threads WHERE id = ?1)`

const deleteEntries = `DELETE FROM superstep_entries
	WHERE key BETWEEN ` + serialOf + ` << 32 AND (` + serialOf + ` << 32 | 0xffffffff)`

// write makes a change that grants nothing.
func (s *Store) write(ctx context.Context, fn func(executor) error) error {
	_, err := s.writer.do(ctx, grantless(fn))
	return err
}

func grantless(fn func(executor) error) change {
	return func(tx executor) (checkpoint.Grant, error) { return checkpoint.Grant{}, fn(tx) }
}

// fenced runs an update that matches no row unless a lease is held.
func fenced(tx executor, query string, args ...any) error {
	result, err := tx.Exec(query, args...)
	if err != nil {
		return err
	}
	n, err := result.RowsAffected()
	if err == nil && n == 0 {
		return checkpoint.ErrLeaseLost
	}
	return err
}

// Acquire implements [checkpoint.Store].
func (s *Store) Acquire(ctx context.Context, claim checkpoint.Claim) (checkpoint.Grant, error) {
	return s.writer.do(ctx, func(tx executor) (checkpoint.Grant, error) { return acquire(tx, claim) })
}

func acquire(tx executor, c checkpoint.Claim) (checkpoint.Grant, error) {
	var (
		now    = time.Now()
		g      = checkpoint.Grant{Thread: checkpoint.Thread{ID: c.Thread}}
		free   bool
		wakeAt sql.NullInt64
	)
	err := tx.QueryRow(`
		SELECT token IS ?2 OR expires <= ?3, incarnation, graph, version, revision, base, status, wake_at,
			?4 <> '' AND EXISTS (SELECT 1 FROM superstep_requests r WHERE r.thread = t.serial AND r.id = ?4)
		FROM superstep_threads t WHERE id = ?1`, c.Thread, c.Token[:], now.UnixMicro(), c.Request,
	).Scan(&free, &g.Incarnation, &g.Graph, &g.Version, &g.Revision, &g.Base, &g.Status, &wakeAt, &g.Repeated)
	g.WakeAt = timeOf(wakeAt)

	switch missing := errors.Is(err, sql.ErrNoRows); {
	case missing && !c.Create:
		return checkpoint.Grant{}, checkpoint.ErrNotFound
	case missing:
		g.Incarnation, g.Graph, g.Status = c.Token, c.Graph, checkpoint.Empty
		err = create(tx, c.Lease, c.Graph)
	case err == nil && !free:
		return checkpoint.Grant{}, checkpoint.ErrBusy
	case err == nil:
		_, err = tx.Exec(`UPDATE superstep_threads SET token = ?2, expires = ?3 WHERE id = ?1`,
			c.Thread, c.Token[:], now.Add(c.TTL).UnixMicro())
	}
	return g, err
}

// create makes a thread under a lease, unless there is one.
func create(tx executor, lease checkpoint.Lease, graph string) error {
	now := time.Now()
	_, err := tx.Exec(`
		INSERT INTO superstep_threads (id, graph, incarnation, token, expires, created, updated)
		VALUES (?1, ?2, ?3, ?3, ?4, ?5, ?5) ON CONFLICT (id) DO NOTHING`,
		lease.Thread, graph, lease.Token[:], now.Add(lease.TTL).UnixMicro(), now.UnixMicro())
	return err
}

// take gives a commit its lease, if it asks for it and may have it.
func take(tx executor, c *checkpoint.Commit) (err error) {
	switch {
	case c.Create:
		err = create(tx, c.Lease, c.Graph)
	case c.Take:
		_, err = tx.Exec(`UPDATE superstep_threads SET token = ?2 WHERE id = ?1 AND incarnation = ?3 AND revision = ?4 AND expires <= ?5`,
			c.Thread, c.Token[:], c.Incarnation[:], c.Revision, time.Now().UnixMicro())
	}
	return err
}

// Renew implements [checkpoint.Store].
func (s *Store) Renew(ctx context.Context, lease checkpoint.Lease) error {
	return s.write(ctx, func(tx executor) error { return renew(tx, lease) })
}

func renew(tx executor, lease checkpoint.Lease) error {
	return fenced(tx, `UPDATE superstep_threads SET expires = ?3 WHERE id = ?1 AND token = ?2`,
		lease.Thread, lease.Token[:], time.Now().Add(lease.TTL).UnixMicro())
}

// Append implements [checkpoint.Store]. Hooks get a *[sql.Tx]. A Seq must be
// below 2³².
func (s *Store) Append(ctx context.Context, c checkpoint.Commit) error {
	for _, e := range c.Entries {
		if e.Seq < 0 || e.Seq > maxSeq {
			return fmt.Errorf("sqlite: entry %d of thread %q is outside the limit of %d entries", e.Seq, c.Thread, maxSeq)
		}
	}
	switch {
	case batch.Fits(&c):
		own := batch.Detach(&c)
		return s.write(ctx, func(tx executor) error { return apply(tx, own) })
	case len(c.Hooks) > 0:
		return s.appendWithHooks(ctx, &c)
	default:
		_, err := s.writer.alone(ctx, grantless(func(tx executor) error { return apply(tx, &c) }))
		return err
	}
}

func apply(tx executor, c *checkpoint.Commit) error {
	if err := take(tx, c); err != nil {
		return err
	}
	if err := advance(tx, c); err != nil {
		return err
	}
	if c.Reset {
		if _, err := tx.Exec(deleteEntries, c.Thread); err != nil {
			return err
		}
	}
	for _, e := range c.Entries {
		if _, err := tx.Exec(`INSERT INTO superstep_entries VALUES (`+serialOf+` << 32 | ?2, coalesce(?3, x''))`, c.Thread, e.Seq, e.Body); err != nil {
			return err
		}
	}
	for _, id := range c.Requests {
		if _, err := tx.Exec(`INSERT INTO superstep_requests VALUES (`+serialOf+`, ?2) ON CONFLICT DO NOTHING`, c.Thread, id); err != nil {
			return err
		}
	}
	return mergeMetadata(tx, c.Thread, c.Metadata)
}

// advance checks the fence and updates the thread's row.
func advance(tx executor, c *checkpoint.Commit) error {
	now, revision := time.Now(), c.Revision
	if n := len(c.Entries); n > 0 {
		revision = c.Entries[n-1].Seq
	}
	var wakeAt, updated any
	if len(c.Entries) > 0 && !c.Reset {
		updated = now.UnixMicro()
	}
	if !c.WakeAt.IsZero() {
		wakeAt = c.WakeAt.UnixMicro()
	}
	args := []any{
		c.Thread, c.Token[:], c.Revision, revision, c.Base, c.Version,
		updated, now.Add(c.TTL).UnixMicro(), string(c.Status), wakeAt,
	}
	const (
		update = `UPDATE superstep_threads SET revision = ?4, base = ?5, version = ?6, updated = coalesce(?7, updated)`
		fence  = ` WHERE id = ?1 AND token = ?2 AND revision = ?3`
	)
	if c.Release {
		return fenced(tx, update+`, token = NULL, expires = 0, status = ?9, wake_at = ?10`+fence, args...)
	}
	// SQLite rewrites the index of each column that is assigned, changed or
	// not, and most steps change neither status nor wake_at.
	err := fenced(tx, update+`, expires = ?8`+fence+` AND +status = ?9 AND +wake_at IS ?10`, args...)
	if errors.Is(err, checkpoint.ErrLeaseLost) {
		err = fenced(tx, update+`, expires = ?8, status = ?9, wake_at = ?10`+fence, args...)
	}
	return err
}

// Delete implements [checkpoint.Store].
func (s *Store) Delete(ctx context.Context, lease checkpoint.Lease) error {
	return s.write(ctx, func(tx executor) error {
		if err := renew(tx, lease); err != nil {
			return err
		}
		for _, query := range []string{
			deleteEntries,
			`DELETE FROM superstep_requests WHERE thread = ` + serialOf,
			`DELETE FROM superstep_metadata WHERE thread = ` + serialOf,
			`DELETE FROM superstep_threads WHERE id = ?1`,
		} {
			if _, err := tx.Exec(query, lease.Thread); err != nil {
				return err
			}
		}
		return nil
	})
}

// SetMetadata implements [checkpoint.Store].
func (s *Store) SetMetadata(ctx context.Context, thread string, metadata map[string]string) error {
	metadata = maps.Clone(metadata)
	return s.write(ctx, func(tx executor) error {
		var found bool
		if err := tx.QueryRow(`SELECT `+serialOf+` IS NOT NULL`, thread).Scan(&found); err != nil {
			return err
		}
		if !found {
			return checkpoint.ErrNotFound
		}
		return mergeMetadata(tx, thread, metadata)
	})
}

func mergeMetadata(tx executor, thread string, metadata map[string]string) (err error) {
	for key, value := range metadata {
		if value == "" {
			_, err = tx.Exec(`DELETE FROM superstep_metadata WHERE thread = `+serialOf+` AND key = ?2`, thread, key)
		} else {
			_, err = tx.Exec(`REPLACE INTO superstep_metadata VALUES (`+serialOf+`, ?2, ?3)`, thread, key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// PutTopology implements [checkpoint.Store].
func (s *Store) PutTopology(ctx context.Context, version string, body []byte) error {
	body = bytes.Clone(body)
	return s.write(ctx, func(tx executor) error {
		_, err := tx.Exec(`INSERT INTO superstep_topologies VALUES (?1, coalesce(?2, x'')) ON CONFLICT DO NOTHING`, version, body)
		return err
	})
}
