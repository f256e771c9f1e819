package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
)

func Example() {
	main()
	// Output:
	// ["car $120" "flight $310" "hotel $360" "luggage $45"]
	// $835 in all; the dearest item is $360
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build()
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
