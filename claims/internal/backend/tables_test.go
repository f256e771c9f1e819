package backend_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
)

func TestRacingToSeedFillsTheDatabaseOnce(t *testing.T) {
	claimstest.OnBoth(t, func(t *testing.T, where string) {
		seed := backend.SeedOf("here", claimstest.Data(t))
		var all []*backend.Tables
		for range 4 {
			all = append(all, claimstest.Open(t, where).Tables)
		}
		var race errgroup.Group
		for _, tables := range all {
			race.Go(func() error {
				_, err := tables.Seed(t.Context(), seed)
				return err
			})
		}
		require.NoError(t, race.Wait())

		b, err := all[0].Open(t.Context())
		require.NoError(t, err)
		assert.Equal(t, seed.Rulebook, b.Rulebook())
		records, err := b.List(t.Context())
		require.NoError(t, err)
		require.Len(t, records, 26)
		assert.Equal(t, seed.Cases[0].Claim, records[0].Claim, "the oldest comes first")
	})
}

func TestOtherDataIsRefusedUntilTheTablesAreEmptied(t *testing.T) {
	claimstest.OnBoth(t, func(t *testing.T, where string) {
		ctx, tables := t.Context(), claimstest.Open(t, where).Tables
		require.NoError(t, tables.Empty(ctx))
		seed := backend.SeedOf("here", claimstest.Data(t))
		_, err := tables.Seed(ctx, seed)
		require.NoError(t, err)

		seed.Source = "a copy"
		_, err = tables.Seed(ctx, seed)
		require.NoError(t, err)

		seed.Cases = seed.Cases[1:]
		_, err = tables.Seed(ctx, seed)
		assert.EqualError(t, err, "the database was seeded with here, which differs from a copy")

		require.NoError(t, tables.Empty(ctx))
		b, err := tables.Open(ctx)
		require.NoError(t, err)
		assert.Nil(t, b)
		_, err = tables.Seed(ctx, seed)
		assert.NoError(t, err)
	})
}
