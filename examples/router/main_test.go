package main

import (
	"context"
	"io"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
)

func Example() {
	if err := run(context.Background(), os.Stdout, script()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// "Where is my invoice?" -> billing: "Under Account > Billing."
	// "The app crashes as it starts." -> technical: "Please update to version 4.2."
	// "Will it rain?" -> other: "I can help only with bills and with the app."
}

func TestEachQuestionReachesItsSpecialist(t *testing.T) {
	model := script()
	require.NoError(t, run(t.Context(), io.Discard, model))
	assert.Contains(t, model.Requests()[1].System, "questions on bills")
	assert.Contains(t, model.Requests()[3].System, "problems with the app")
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(script())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
