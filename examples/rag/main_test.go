package main

import (
	"context"
	"fmt"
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
	// My laptop was stolen. What now?
	//   "Tell IT within one hour [equipment]."
	// How much holiday can I take?
	//   "28 days a year [leave]."
	// Which class are flights in, and who pays for dinner?
	//   "Economy under six hours [flights]; meals are repaid up to $60 daily [meals]."
	// one search  recall 0.50, reciprocal rank 0.67, pages read 1.0
	// researcher  recall 1.00, reciprocal rank 0.83, pages read 1.7
}

func TestOnlyTheResearcherReadsThePages(t *testing.T) {
	model := script()
	require.NoError(t, run(t.Context(), io.Discard, model))
	researcher, assistant := model.Requests()[2], model.Requests()[3]
	assert.Contains(t, fmt.Sprint(researcher.Messages), "Report a lost or stolen laptop")
	assert.NotContains(t, fmt.Sprint(assistant.Messages), "Report a lost or stolen laptop")
}

func TestScore(t *testing.T) {
	var s score
	s.add([]string{"x", "a", "b"}, []string{"a", "b", "c", "d"})
	assert.Equal(t, "recall 0.50, reciprocal rank 0.50, pages read 3.0", s.String())
	s.add(nil, []string{"a"})
	assert.Equal(t, "recall 0.25, reciprocal rank 0.25, pages read 1.5", s.String())
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(script(), nil)
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
