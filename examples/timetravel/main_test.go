package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
)

func Example() {
	main()
	// Output:
	// checkpoint 6 after 5: rate 75, total 750, next []
	// checkpoint 5 after 2: rate 75, total   0, next [bill]
	// checkpoint 3 after 2: rate 90, total 900, next []
	// checkpoint 2 after 1: rate 90, total   0, next [bill]
	// checkpoint 1 after 0: rate  0, total   0, next [rate]
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build()
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
