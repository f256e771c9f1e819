package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/graph/graphtest"
)

func unreachable(context.Context, string) (float64, error) {
	return 0, errors.New("a replay must not call the bank")
}

func TestTheRecordedRefundGoesTheSameWayToday(t *testing.T) {
	g, err := desk{limit: 100, exchangeRate: unreachable}.build()
	require.NoError(t, err)

	trace := graphtest.Replay(t, g, "testdata/refund.json")
	trace.AssertPath(t, "convert", "approve")
	trace.AssertPauses(t, "approve")
}

// With the limit raised, the recorded refund would no longer wait for a person.
// Verify returns the divergence at which Replay would fail its test.
func Example_divergence() {
	ctx := context.Background()
	var recording bytes.Buffer
	if err := record(ctx, &recording); err != nil {
		log.Fatal(err)
	}
	file, err := dumpfile.Read(&recording)
	if err != nil {
		log.Fatal(err)
	}
	g, err := desk{limit: 500, exchangeRate: unreachable}.build()
	if err != nil {
		log.Fatal(err)
	}
	_, err = graphtest.Verify(ctx, g, &file.Dump)
	fmt.Println(err)
	// Output:
	// the replay diverges at step 1, node "convert": it chooses no node; in the recording, "approve"
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := desk{}.build()
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
