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
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

func Example() {
	if err := run(context.Background(), os.Stdout, script()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// plan    ["Book a train" "Book a hotel"]
	// did     "Book a train: The line is closed."
	// plan    ["Book a bus" "Book a hotel"]
	// did     "Book a bus: Booked."
	// plan    ["Book a hotel"]
	// did     "Book a hotel: Booked."
	// plan    []
	// answer  "No trains run, so you have a bus and a hotel."
}

func TestThePlannerLearnsOfTheSetback(t *testing.T) {
	model := script()
	require.NoError(t, run(t.Context(), io.Discard, model))
	worker, planner := model.Requests()[2], model.Requests()[3]
	assert.Contains(t, worker.Messages[2].Text, "the line is closed")
	assert.Contains(t, planner.Messages[0].Text, "Book a train: The line is closed.")
}

func TestAPlannerThatNeverFinishesIsStopped(t *testing.T) {
	stuck := chat.NewModel("stuck", func(context.Context, chat.Request) (chat.Message, error) {
		return chat.Assistant(`{"steps":["Think"],"answer":""}`), nil
	})
	assert.ErrorIs(t, run(t.Context(), io.Discard, stuck), graph.ErrStepLimit)
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(script())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
