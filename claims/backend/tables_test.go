package backend_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/claims/backend"
	"github.com/superstep-go/superstep/claims/dataset"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/internal/pgtest"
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

// BenchmarkClaim has 25 agents take claims from waiting to paid. With
// -benchtime 1000x and 10000x it shows whether the cost grows with the queue.
func BenchmarkClaim(b *testing.B) {
	for name, where := range map[string]func(testing.TB) string{"sqlite": claimstest.File, "postgres": pgtest.URL} {
		b.Run(name, func(b *testing.B) {
			d, ctx := claimstest.Data(b), b.Context()
			cases := make([]dataset.Case, b.N)
			for i := range cases {
				c := d.Queue()[0]
				c.Claim.ID, c.Policy.ID, c.Customer.ID = fmt.Sprint("CLM-", i), fmt.Sprint("POL-", i), fmt.Sprint("CUS-", i)
				cases[i] = c
			}
			o := claimstest.Seed(b, claimstest.Open(b, where(b)), d, cases...)
			var agents errgroup.Group
			agents.SetLimit(25)
			b.ResetTimer()
			for _, c := range cases {
				agents.Go(func() error {
					id := c.Claim.ID
					_, _ = o.TakeUp(ctx, id) // Pay fails if any of these did
					_, _ = o.History(ctx, id)
					_, _ = o.Calculate(ctx, id, expense(420_00))
					_, _ = o.Decide(ctx, id, verdict(dataset.Approve, 420_00))
					_, err := o.Pay(ctx, id, 420_00)
					return err
				})
			}
			require.NoError(b, agents.Wait())
		})
	}
}
