package sqlite_test

import (
	"testing"

	"github.com/superstep-go/superstep/checkpoint/internal/sqltest"
)

func BenchmarkRead(b *testing.B) { sqltest.BenchmarkRead(b, open(b, newPath(b))) }

func BenchmarkList(b *testing.B) { sqltest.BenchmarkList(b, open(b, newPath(b)), nil) }
