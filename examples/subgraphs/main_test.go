package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
)

func Example() {
	main()
	// Output:
	// charge in [pay] asks "Which card?"
	// ["charged 3500 cents to Visa" "packed" "posted"]
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build()
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
