package postgres_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/internal/sqltest"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/internal/scratchpg"
)

func BenchmarkStore(b *testing.B) {
	url := pgtest.Server(b, scratchpg.Options{Fsync: true}).URL()
	pgtest.Exec(b, url, `CREATE TABLE heads (id text PRIMARY KEY, revision bigint NOT NULL); INSERT INTO heads VALUES ('a', 0);
		CREATE TABLE log (id text, seq bigint, body bytea, PRIMARY KEY (id, seq))`)
	bare, err := pgxpool.New(b.Context(), url)
	require.NoError(b, err)
	defer bare.Close()
	sqltest.Benchmark(b, open(b, url), func(ctx context.Context, seq int64, body []byte) error {
		_, err := bare.Exec(ctx, `WITH head AS (UPDATE heads SET revision = $2 WHERE id = $1 AND revision = $2::bigint - 1 RETURNING id)
			INSERT INTO log SELECT id, $2, $3 FROM head`, "a", seq, body)
		return err
	})
}

func BenchmarkList(b *testing.B) {
	url := pgtest.URL(b)
	sqltest.BenchmarkList(b, open(b, url), func() { pgtest.Exec(b, url, `VACUUM ANALYZE`) }) // as autovacuum soon would
}
