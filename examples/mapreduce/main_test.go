package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
)

func Example() {
	main()
	// Output:
	// 4 bag
	// 3 late
	// 2 flight
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build()
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
