package main

import (
	"context"
	"errors"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
)

func Example() {
	err := errors.Join(os.Unsetenv("OPENAI_BASE_URL"), os.Unsetenv("OPENROUTER_API_KEY"))
	if err := errors.Join(err, run(context.Background(), "scripted")); err != nil {
		log.Fatal(err)
	}
	// Output:
	// user       "How many words are in: to be or not to be"
	// assistant  calls `word_count{"input":"to be or not to be"}`
	// tool       "6"
	// assistant  "Six."
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build("none", nil)
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
