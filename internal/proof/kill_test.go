package proof_test

import (
	"bufio"
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
)

// shortLease is how long a test waits for a dead or frozen worker's thread.
const shortLease = 400 * time.Millisecond

// payer runs payrolls in two lanes, each going on where the last worker of that name
// was killed. It reports each run of a task.
func payer(ctx context.Context, store *postgres.Store, name string, orders *bufio.Scanner) error {
	g := newPayroll(store, store.Pool(), func() { fmt.Println("began") })
	ended := make(chan error)
	for _, lane := range []string{name + "a", name + "b"} {
		go func() {
			metadata := map[string]string{"lane": lane}
			begun, err := store.List(ctx, checkpoint.Filter{Metadata: metadata})
			for n := max(len(begun), 1); err == nil; n++ {
				err = runPayroll(ctx, g.Thread(fmt.Sprint(lane, n)), func() {}, graph.WithLeaseTTL(shortLease), graph.WithMetadata(metadata))
			}
			ended <- err
		}()
	}
	go func() {
		orders.Scan()
		ended <- orders.Err()
	}()
	return <-ended
}

func TestKilledWorkersLoseNoStepAndDoubleNoPayment(t *testing.T) {
	const workers = 4
	url := pgtest.URL(t)
	store, kills := openStore(t, url), size(24, 1000)
	execute(t, store.Pool(), worldTables+";"+ledgerTable)

	t.Run("workers", func(t *testing.T) {
		for n := range uint64(workers) {
			t.Run(strconv.FormatUint(n, 10), func(t *testing.T) {
				t.Parallel()
				chance := random(n)
				for range kills / workers {
					w := startWorker(t, "payer", url, fmt.Sprint("w", n))
					for range 1 + chance.IntN(24) {
						require.Equal(t, "began", w.report(t))
					}
					time.Sleep(time.Duration(chance.IntN(3000)) * time.Microsecond) // picks the instant
					w.kill()
					require.Equal(t, -1, w.ProcessState.ExitCode(), "it ended before it was killed")
				}
			})
		}
	})

	g := newPayroll(store, store.Pool(), func() {})
	for row, err := range g.Threads(t.Context(), checkpoint.Filter{Status: []graph.Status{graph.Running, graph.Failed}}) {
		require.NoError(t, err)
		require.NoError(t, runPayroll(t.Context(), g.Thread(row.ID), func() {}))
	}
	t.Log(kills, "kills")
	audit(t, store, store.Pool())
}
