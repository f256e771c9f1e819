package sqlite

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/superstep-go/superstep/nodes/memory"
)

const (
	columns = `path, key, value, source, created, updated, expires`
	// visible takes a path, its end and the time.
	visible = `path >= ?1 AND path < ?2 AND (expires IS NULL OR expires > ?3)`
	// matching also takes a full-text query.
	matching = `SELECT ` + columns + `, 0
		FROM superstep_memory_terms(?5) AS found CROSS JOIN superstep_memory ON id = found.rowid WHERE ` + visible
)

func (b backend) Get(ctx context.Context, path memory.Path, key string, now time.Time) (memory.Record, error) {
	const statement = `SELECT ` + columns + `, 0 FROM superstep_memory
		WHERE path = ? AND key = ? AND (expires IS NULL OR expires > ?)`
	for r, err := range query(ctx, b.db, scanRecord, statement, path, key, now.UnixMicro()) {
		return r, err
	}
	return memory.Record{}, memory.ErrNotFound
}

func (b backend) Scan(ctx context.Context, s memory.Scan) iter.Seq2[memory.Record, error] {
	args := []any{s.Under, s.Under.End(), s.Now.UnixMicro(), s.Limit}
	var statement string
	switch {
	case s.Vector != nil:
		statement = `SELECT ` + columns + `, superstep_dot(vector, ?5) AS similarity FROM superstep_memory
			WHERE ` + visible + ` AND model = ?6 AND length(vector) = length(?5)
			ORDER BY similarity DESC, id DESC`
		args = append(args, blob(s.Vector), s.Model)
	case s.Terms != nil:
		statement = matching + ` ORDER BY bm25(superstep_memory_terms, 1, 0), id DESC`
		args = append(args, fmt.Sprintf(`scopes: "%s" AND terms: ("%s")`, scopes(s.Under), strings.Join(s.Terms, `" OR "`)))
	default: // the index has a namespace's items in order, so only those that are wanted are read
		statement = matching + ` ORDER BY found.rowid DESC`
		args = append(args, fmt.Sprintf(`scopes: "%s"`, scopes(s.Under)))
	}
	return query(ctx, b.db, scanRecord, statement+` LIMIT ?4`, args...)
}

// scopes returns a full-text token for each path. Two paths that shared a token
// would cost time, and no more: a scan compares the paths too.
func scopes(paths ...memory.Path) string {
	tokens := make([]string, len(paths))
	for i, path := range paths {
		sum := sha256.Sum256([]byte(path))
		tokens[i] = hex.EncodeToString(sum[:8])
	}
	return strings.Join(tokens, " ")
}

func (b backend) Paths(ctx context.Context, under memory.Path, now time.Time) iter.Seq2[memory.Path, error] {
	scan := func(rows *sql.Rows) (path memory.Path, err error) {
		err = rows.Scan(&path)
		return path, err
	}
	const statement = `SELECT DISTINCT path FROM superstep_memory WHERE ` + visible + ` ORDER BY path`
	return query(ctx, b.db, scan, statement, under, under.End(), now.UnixMicro())
}

func scanRecord(rows *sql.Rows) (r memory.Record, err error) {
	var created, updated int64
	var expires sql.NullInt64
	err = rows.Scan(&r.Path, &r.Key, &r.Value, &r.Source, &created, &updated, &expires, &r.Similarity)
	r.Created, r.Updated = time.UnixMicro(created), time.UnixMicro(updated)
	if expires.Valid {
		r.Expires = time.UnixMicro(expires.Int64)
	}
	return r, err
}

func query[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows) (T, error), statement string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		rows, err := db.QueryContext(ctx, statement, args...)
		if err == nil {
			defer rows.Close()
			for rows.Next() {
				if !yield(scan(rows)) {
					return
				}
			}
			err = rows.Err()
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}
