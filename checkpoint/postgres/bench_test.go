package postgres_test

import (
	"testing"

	"github.com/superstep-go/superstep/checkpoint/internal/sqltest"
	"github.com/superstep-go/superstep/internal/pgtest"
)

func BenchmarkRead(b *testing.B) { sqltest.BenchmarkRead(b, open(b, pgtest.URL(b))) }

func BenchmarkList(b *testing.B) {
	url := pgtest.URL(b)
	sqltest.BenchmarkList(b, open(b, url), func() { pgtest.Exec(b, url, `VACUUM ANALYZE`) }) // as autovacuum soon would
}
