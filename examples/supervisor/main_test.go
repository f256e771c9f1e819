package main

import (
	"context"
	"io"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/nodes/chat"
)

func Example() {
	if err := run(context.Background(), os.Stdout, script()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// supervisor  "First the figures."
	// analyst     "We sold 412 teapots last month."
	// supervisor  "Now the words."
	// writer      "412 kitchens can't be wrong."
	// supervisor  "Your slogan: 412 kitchens can't be wrong."
}

func TestTheWriterSeesTheAnalystsWorkButNotItsTools(t *testing.T) {
	model := script()
	require.NoError(t, run(t.Context(), io.Discard, model))
	writer := model.Requests()[4]
	assert.Empty(t, writer.Tools)
	assert.True(t, slices.ContainsFunc(writer.Messages, func(m chat.Message) bool { return m.Name == "sales" && m.Text == "412" }))
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(script())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
