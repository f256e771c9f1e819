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
	"github.com/superstep-go/superstep/examples/internal/tempdb"
)

func Example() {
	if err := run(context.Background(), os.Stdout, script()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ada-monday  "I am vegetarian." -> "I will remember that."
	// ada-friday  "What shall I cook?" -> "Lentil curry, as you are vegetarian."
	// bo-friday   "What shall I cook?" -> "Is there anything that you don't eat?"
}

func TestAMemoryCrossesThreadsButNotUsers(t *testing.T) {
	model := script()
	require.NoError(t, run(t.Context(), io.Discard, model))
	ada, bo := model.Requests()[3].Messages, model.Requests()[5].Messages
	require.Len(t, ada, 3, "the question, the search and its result: nothing of Monday's thread")
	assert.Contains(t, ada[2].Text, "Diet: vegetarian.")
	assert.Equal(t, "The call succeeded and returned no result.", bo[2].Text)
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	db, err := tempdb.Open(t.Context())
	require.NoError(t, err)
	defer db.Close()
	g, err := build(t.Context(), script(), db)
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
