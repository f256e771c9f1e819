package main

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
)

func Example() {
	if err := run(context.Background(), os.Stdout, script()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// progress  1 of 2
	// progress  2 of 2
	// finished  gather, in step 1
	// token     "North "
	// token     "grew; "
	// token     "south "
	// token     "slipped."
	// finished  write, in step 2
	// result    "North grew; south slipped."
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(script())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
