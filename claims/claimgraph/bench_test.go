package claimgraph_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/claims/agent"
	"github.com/superstep-go/superstep/claims/baseline"
	"github.com/superstep-go/superstep/claims/claimgraph"
	"github.com/superstep-go/superstep/claims/dataset"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/internal/pgtest"
)

// BenchmarkClaim has 25 agents work a queue of b.N claims. With -benchtime 1000x
// and then 10000x, it shows whether a claim's cost grows with the queue.
func BenchmarkClaim(b *testing.B) {
	for name, where := range map[string]func(testing.TB) string{"sqlite": claimstest.File, "postgres": pgtest.URL} {
		b.Run(name, func(b *testing.B) {
			d, db := claimstest.Data(b), claimstest.Open(b, where(b))
			queue, cases := d.Queue(), make([]dataset.Case, b.N)
			for i := range cases {
				c := queue[i%len(queue)]
				c.Claim.ID, c.Policy.ID, c.Customer.ID = fmt.Sprint("CLM-", i), fmt.Sprint("POL-", i), fmt.Sprint("CUS-", i)
				cases[i] = c
			}
			runner, err := claimgraph.New(claimgraph.Config{
				Backend: claimstest.Seed(b, db, d, cases...), Store: db.Store, Agent: baseline.Agent(), Screener: baseline.Screener(),
				Instructions: agent.Instructions + "\n" + baseline.CheckHistory,
			})
			require.NoError(b, err)

			b.ResetTimer()
			ids, err := runner.Unfinished(b.Context())
			require.NoError(b, err)
			var agents errgroup.Group
			agents.SetLimit(25)
			for _, id := range ids {
				agents.Go(func() error {
					_, err := runner.Work(b.Context(), id)
					return err
				})
			}
			require.NoError(b, agents.Wait())
		})
	}
}
