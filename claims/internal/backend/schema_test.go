package backend_test

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
)

//go:embed testdata/version1.sql
var version1 string

const firstMigration = "migrations/001_records.sql"

// release returns the first migration, and any that are to follow it.
func release(t *testing.T, later ...string) fs.FS {
	first, err := fs.ReadFile(backend.Migrations, firstMigration)
	require.NoError(t, err)
	files := fstest.MapFS{firstMigration: {Data: first}}
	for i, statements := range later {
		files[fmt.Sprintf("migrations/%03d_later.sql", i+2)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statements)}
	}
	return files
}

// firstRelease returns tables that the first release made, with a paid claim and a held one.
func firstRelease(t *testing.T, where string) *backend.Tables {
	tables := claimstest.Open(t, where).Tables
	require.NoError(t, tables.Released(release(t)).Load(t.Context(), version1))
	return tables
}

func TestAReleasedMigrationNeverChanges(t *testing.T) {
	text, err := fs.ReadFile(backend.Migrations, firstMigration)
	require.NoError(t, err)
	assert.Equal(t, "eaed1ce35f1d355d6a31c7e392cfa9868edd6633284903be1a9722442b80e5a4", fmt.Sprintf("%x", sha256.Sum256(text)), "add a migration instead")
}

func TestTheFirstReleasesRecordsAreCarriedOn(t *testing.T) {
	claimstest.OnBoth(t, func(t *testing.T, where string) {
		ctx, tables := t.Context(), firstRelease(t, where)
		b, err := tables.Open(ctx)
		require.NoError(t, err)
		r, err := b.SignOff(ctx, claimstest.Large, 2, "HND-01")
		require.NoError(t, err)
		assert.Equal(t, "Again", r.Decisions[0].Review.Note)
		standings, err := b.Standings(ctx)
		require.NoError(t, err)
		assert.Equal(t, []backend.Standing{
			{ClaimID: claimstest.Small, Status: backend.Decided, Decision: dataset.Approve, Payout: 420 * money.Dollar},
			{ClaimID: claimstest.Large, Status: backend.Decided, Decision: dataset.Approve, Payout: 1250 * money.Dollar},
		}, standings)

		settings, err := b.Settings(ctx)
		require.NoError(t, err)
		same := backend.Seed{Rulebook: b.Rulebook(), Improvement: settings.Improvement}
		same.Handlers, err = b.Handlers(ctx)
		require.NoError(t, err)
		for _, s := range standings {
			c, err := b.Case(ctx, s.ClaimID)
			require.NoError(t, err)
			same.Cases = append(same.Cases, c)
		}
		_, err = tables.Seed(ctx, same)
		assert.NoError(t, err, "the data that it was seeded with is still known as such")
	})
}

func TestALaterReleaseUpgradesTheTablesWhollyOrNotAtAll(t *testing.T) {
	const addColumn = "ALTER TABLE superstep_claims.payments ADD COLUMN reference text;"
	claimstest.OnBoth(t, func(t *testing.T, where string) {
		ctx, tables := t.Context(), firstRelease(t, where)
		first := tables.Released(release(t))
		_, err := tables.Released(release(t, addColumn, "Not SQL;")).Open(ctx)
		require.Error(t, err)
		_, err = first.Open(ctx)
		require.NoError(t, err)

		b, err := tables.Released(release(t, addColumn)).Open(ctx)
		require.NoError(t, err)
		r, err := b.Record(ctx, claimstest.Small)
		require.NoError(t, err)
		assert.Equal(t, 420*money.Dollar, r.Payment.Amount)

		_, err = first.Open(ctx)
		assert.ErrorContains(t, err, "upgrade the program")
	})
}
