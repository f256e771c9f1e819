//go:build unix

package proof_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
)

// The owner wakes while its heir is still in the node, when the thread is at the
// very revision that the owner knows; or else after the heir has finished.
func TestNoWriteOfAnOwnerFrozenPastItsLeaseLands(t *testing.T) {
	url := pgtest.URL(t)
	store := openStore(t, url)
	execute(t, store.Pool(), ledgerTable)
	for _, way := range []string{"result", "once", "hook"} {
		for _, when := range []string{"during", "after"} {
			t.Run(way+"/"+when, func(t *testing.T) {
				t.Parallel()
				ctx, w := t.Context(), startWorker(t, "owner", url, "owner")
				for round := range size(1, 17) {
					id := fmt.Sprint(way, " ", when, " ", round)
					w.order(t, id)
					require.Equal(t, "holding", w.report(t))
					require.NoError(t, w.Process.Signal(syscall.SIGSTOP))

					wake := func() {
						before := must(checkpoint.Export(ctx, store, id))
						w.order(t, "go on")
						require.NoError(t, w.Process.Signal(syscall.SIGCONT))
						assert.Equal(t, "lease lost", w.report(t))
						after, err := checkpoint.Export(ctx, store, id)
						assert.NoError(t, err)
						assert.Equal(t, before, after)
					}
					hold := func() {}
					if when == "during" {
						hold, wake = wake, hold
					}
					_, err := signing(store, "heir", hold).Thread(id).Recover(ctx, graph.WaitIfBusy())
					require.NoError(t, err)
					wake()

					require.Equal(t, []string{"heir"}, must(signing(store, "", nil).Thread(id).State(ctx)).State.Lines.Get())
					require.NotContains(t, column[string](t, store.Pool(), `SELECT task FROM ledger`), "owner")
				}
			})
		}
	}
}
