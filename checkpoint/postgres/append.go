package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/batch"
)

// moveThread does what step_v2 does to a thread that exists. The functions are there to keep a plan
// behind a pooler. Calling one costs a tenth of a step or more, so a direct connection prepares this.
const moveThread = `WITH moved AS (
	UPDATE superstep.threads SET
		revision = $5, base = $6, status = $7, wake_at = $8, awaits = NULL, version = $9, updated = now(),
		token = CASE WHEN $3 IS NOT NULL THEN $2 END,
		expires = coalesce(clock_timestamp() + $3, '-infinity')
	WHERE id = $1 AND revision = $4 AND (token = $2 OR incarnation = $10 AND expires <= clock_timestamp())
	RETURNING serial) `

var (
	appendStep = &statement{
		name: "superstep_step", namesTables: true, writes: true,
		sql:    `SELECT WHERE superstep.step_v2($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, true) IS NOT NULL`,
		direct: moveThread + `INSERT INTO superstep.entries SELECT serial, $5, $12 FROM moved`,
		params: append(appendOne.params[:11:11], pgtype.ByteaOID),
	}
	appendEntries = &statement{
		name: "superstep_entries", namesTables: true, writes: true,
		sql:    `SELECT WHERE superstep.append_v2($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, NULL, NULL, $12, $13, NULL) IS NOT NULL`,
		direct: moveThread + `INSERT INTO superstep.entries SELECT serial, unnest($12), unnest($13) FROM moved`,
		params: append(appendOne.params[:11:11], pgtype.Int8ArrayOID, pgtype.ByteaArrayOID),
	}
	appendFirstStep = &statement{
		name: "superstep_first_step", namesTables: true, writes: true, sql: appendStep.sql, params: appendStep.params,
		direct: `WITH made AS (
				INSERT INTO superstep.threads (id, incarnation, token, expires, revision, base, status, wake_at, version, graph)
				SELECT $1, $2, $2, clock_timestamp() + $3, $5, $6, $7, $8, $9, $11
				WHERE NOT EXISTS (SELECT FROM superstep.threads WHERE id = $1)
					AND NOT EXISTS (SELECT FROM superstep.deletions WHERE id_hash = hashtextextended($1, 0))
				ON CONFLICT (id) DO NOTHING RETURNING serial)
			INSERT INTO superstep.entries SELECT serial, $5, $12 FROM made`,
	}
	appendOne = &statement{
		name: "superstep_append", writes: true,
		sql: `SELECT WHERE superstep.append_v2($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16) IS NOT NULL`,
		params: []uint32{
			pgtype.TextOID, pgtype.UUIDOID, pgtype.IntervalOID, pgtype.Int8OID, pgtype.Int8OID, pgtype.Int8OID,
			pgtype.TextOID, pgtype.TimestamptzOID, pgtype.TextOID, pgtype.UUIDOID, pgtype.TextOID, pgtype.JSONBOID,
			pgtype.JSONBOID, pgtype.Int8ArrayOID, pgtype.ByteaArrayOID, pgtype.TextArrayOID,
		},
	}
	appendLarge = &statement{
		writes: true, lane: largeLane,
		sql: `SELECT WHERE superstep.append_large_v1(
			$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24) IS NOT NULL`,
		params: slices.Concat(appendOne.params, []uint32{
			pgtype.BoolOID, pgtype.Int8OID, pgtype.ByteaOID,
			pgtype.TextArrayOID, pgtype.TextArrayOID, pgtype.TimestamptzArrayOID, pgtype.ByteaArrayOID, pgtype.BoolArrayOID,
		}),
	}
	appendMany = &statement{
		name: "superstep_append_many", writes: true,
		sql: `SELECT superstep.append_many_v2($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)`,
		params: []uint32{
			pgtype.TextArrayOID, pgtype.UUIDArrayOID, pgtype.IntervalArrayOID, pgtype.Int8ArrayOID, pgtype.Int8ArrayOID, pgtype.Int8ArrayOID,
			pgtype.TextArrayOID, pgtype.TimestamptzArrayOID, pgtype.TextArrayOID, pgtype.UUIDArrayOID, pgtype.TextArrayOID, pgtype.JSONBArrayOID,
			pgtype.JSONBArrayOID, pgtype.Int4ArrayOID, pgtype.Int8ArrayOID, pgtype.ByteaArrayOID, pgtype.Int4ArrayOID, pgtype.TextArrayOID,
		},
	}
)

const (
	// largeCommit is the size above which a commit may take long to send and to write.
	largeCommit = 1 << 20
	// maxCommit leaves room for the rest in the protocol's largest message, of 1 GiB.
	maxCommit = 1_000_000_000
)

// Append implements [checkpoint.Store]. Without hooks it is one round trip.
// Hooks get a [pgx.Tx].
func (s *Store) Append(ctx context.Context, c checkpoint.Commit) (err error) {
	switch size := batch.Size(&c); {
	case size > maxCommit:
		err = fmt.Errorf("postgres: a commit of %d bytes is %w of %d", size, checkpoint.ErrTooLarge, maxCommit)
	case batch.Fits(&c) && c.Take:
		_, err = s.starts.Do(ctx, &c)
	case batch.Fits(&c):
		_, err = s.commits.Do(ctx, &c)
	case len(c.Hooks) > 0:
		err = s.appendWithHooks(ctx, &c)
	default:
		_, err = s.appendOne(ctx, &c)
	}
	return err
}

func (s *Store) appendOne(ctx context.Context, c *checkpoint.Commit) (struct{}, error) {
	st, args := appendCall(c)
	return struct{}{}, s.query(ctx, appendTimeout(c), st, args, nil)
}

func (s *Store) appendMany(ctx context.Context, commits []*checkpoint.Commit) ([]batch.Result[struct{}], error) {
	var serials pgtype.FlatArray[int64]
	err := s.query(ctx, appendTimeout(commits...), appendMany, appendManyArgs(commits), into(&serials))
	results := make([]batch.Result[struct{}], len(commits))
	for i, serial := range serials {
		results[i].Settled = serial != 0
	}
	return batchResults(results, err)
}

// startMany is appendMany for commits that begin runs. Like claims, they wait
// while the commits of running threads have a backlog.
func (s *Store) startMany(ctx context.Context, commits []*checkpoint.Commit) ([]batch.Result[struct{}], error) {
	s.commits.WaitForRoom()
	return s.appendMany(ctx, commits)
}

// sendTime allows for a link that carries 100 kB a second.
func sendTime(bytes int) time.Duration { return time.Duration(bytes) * (time.Second / 100_000) }

func appendTimeout(commits ...*checkpoint.Commit) time.Duration {
	timeout := callTimeout
	for _, c := range commits {
		timeout += sendTime(batch.Size(c))
		if c.Reset {
			timeout += bulkTimeout
		}
	}
	return timeout
}

// appendCall picks the statement for a commit. Most have entries and nothing
// more, and one entry is spared the cost of arrays.
func appendCall(c *checkpoint.Commit) (*statement, []any) {
	args := append(make([]any, 0, len(appendOne.params)),
		c.Thread, token(c.Lease), ttl(c.Lease, c.Release), c.Revision, nextRevision(c), c.Base,
		string(c.Status), timestamp(c.WakeAt), c.Version, taking(c), creating(c))
	large := c.Reset || len(c.Signals) > 0 || batch.Size(c) > largeCommit
	var (
		entries entryColumns
		largest checkpoint.Entry
	)
	switch n := len(c.Entries); {
	case large || n == 0 || len(c.Metadata) > 0 || len(c.Requests) > 0 || changesInbox(c):
	case n == 1 && !c.Create:
		return appendStep, append(args, notNull(c.Entries[0].Body))
	case n == 1 && !c.Release:
		return appendFirstStep, append(args, notNull(c.Entries[0].Body))
	case !c.Create:
		entries.add(c.Entries)
		return appendEntries, append(args, entries.seqs, entries.bodies)
	}
	rest := c.Entries
	if large {
		largest, rest = splitLargest(rest)
	}
	entries.add(rest)
	args = append(args, metadataPatch(c.Metadata), inboxChange(c), entries.seqs, entries.bodies, pgtype.FlatArray[string](c.Requests))
	if large {
		signals := signalColumnsOf(c.Signals)
		return appendLarge, append(args, c.Reset, largest.Seq, largest.Body,
			signals.ids, signals.names, signals.sent, signals.bodies, signals.consumed)
	}
	return appendOne, args
}

// splitLargest takes out the largest entry. That has a nil body if there is none.
func splitLargest(entries []checkpoint.Entry) (largest checkpoint.Entry, rest []checkpoint.Entry) {
	at := -1
	for i, e := range entries {
		if len(e.Body) > len(largest.Body) {
			at, largest = i, e
		}
	}
	if at < 0 {
		return largest, entries
	}
	return largest, slices.Concat(entries[:at], entries[at+1:])
}

func appendManyArgs(commits []*checkpoint.Commit) []any {
	var (
		n                  = len(commits)
		leases             = newLeaseColumns(n)
		from, to, base     = column[int64](n), column[int64](n), column[int64](n)
		status, version    = column[string](n), column[string](n)
		wakeAt             = column[pgtype.Timestamptz](n)
		take               = column[pgtype.UUID](n)
		graphs             pgtype.FlatArray[pgtype.Text] // NULL unless some commit creates
		inboxes            pgtype.FlatArray[[]byte]      // NULL unless some commit changes one
		metadata           = column[[]byte](n)
		entries            = entryColumns{column[int64](n)[:0], column[[]byte](n)[:0]}
		requests           pgtype.FlatArray[string]
		entryOf, requestOf pgtype.FlatArray[int]
	)
	for i, c := range commits {
		leases.add(c.Lease, c.Release)
		from[i], to[i], base[i], take[i] = c.Revision, nextRevision(c), c.Base, taking(c)
		status[i], wakeAt[i], version[i], metadata[i] = string(c.Status), timestamp(c.WakeAt), c.Version, metadataPatch(c.Metadata)
		if c.Create {
			graphs = append(append(graphs, column[pgtype.Text](i-len(graphs))...), creating(c))
		}
		if changesInbox(c) {
			inboxes = append(append(inboxes, column[[]byte](i-len(inboxes))...), inboxChange(c))
		}
		entries.add(c.Entries)
		for range c.Entries {
			entryOf = append(entryOf, i+1)
		}
		for _, id := range c.Requests {
			requestOf, requests = append(requestOf, i+1), append(requests, id)
		}
	}
	return append(leases.args(), from, to, base, status, wakeAt, version, take, graphs, metadata, inboxes,
		entryOf, entries.seqs, entries.bodies, requestOf, requests)
}

func column[T any](n int) pgtype.FlatArray[T] { return make(pgtype.FlatArray[T], n) }

type entryColumns struct {
	seqs   pgtype.FlatArray[int64]
	bodies pgtype.FlatArray[[]byte]
}

func (c *entryColumns) add(entries []checkpoint.Entry) {
	for _, e := range entries {
		c.seqs, c.bodies = append(c.seqs, e.Seq), append(c.bodies, notNull(e.Body))
	}
}

func notNull(body []byte) []byte {
	if body == nil {
		return []byte{}
	}
	return body
}

func nextRevision(c *checkpoint.Commit) int64 {
	if len(c.Entries) == 0 {
		return c.Revision
	}
	return c.Entries[len(c.Entries)-1].Seq
}

// taking is NULL unless the commit is to take its lease.
func taking(c *checkpoint.Commit) pgtype.UUID {
	return pgtype.UUID{Bytes: c.Incarnation, Valid: c.Take}
}

// creating is NULL unless the commit is to make its thread.
func creating(c *checkpoint.Commit) pgtype.Text { return pgtype.Text{String: c.Graph, Valid: c.Create} }

// timestamp is NULL for the zero time.
func timestamp(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()}
}

// metadataPatch has null for each key to remove, and is NULL if nothing changes.
// pgx's own encoder escapes some characters, which a SQL_ASCII database then refuses.
func metadataPatch(metadata map[string]string) []byte {
	if len(metadata) == 0 {
		return nil
	}
	patch := make(map[string]*string, len(metadata))
	for k, v := range metadata {
		if patch[k] = &v; v == "" {
			patch[k] = nil
		}
	}
	data, _ := json.Marshal(patch, jsontext.AllowInvalidUTF8(true)) // nothing else in it can fail
	return data
}
