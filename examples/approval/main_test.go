package main

import (
	"errors"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/examples/internal/indextest"
)

// TestMain lets the test binary stand in for the program that demonstrate starts.
func TestMain(m *testing.M) {
	if os.Getenv("BE_APPROVAL") != "" {
		main()
		return
	}
	if err := errors.Join(os.Setenv("BE_APPROVAL", "1"), os.Setenv("GORACE", "atexit_sleep_ms=0")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func Example() {
	if err := demonstrate("order", "approve", "order", "reject"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// $ approval orders.db order
	// asking the supplier for a quote
	// waiting: "Buy a laptop for $1800?"
	// $ approval orders.db approve
	// done: bought for $1800
	// $ approval orders.db order
	// asking the supplier for a quote
	// waiting: "Buy a laptop for $1800?"
	// $ approval orders.db reject
	// done: rejected
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(checkpoint.NewMemory())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
