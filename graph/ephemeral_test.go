package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type relay struct {
	Baton graph.Ephemeral[string]
	Seen  reducers.List[string]
}

func look(pass string) graph.Node[relay] {
	return do(func(s *relay) {
		if s.Seen.Append(s.Baton.Get()); pass != "" {
			s.Baton.Set(pass)
		}
	})
}

func TestAnEphemeralChannelLastsOneStep(t *testing.T) {
	b := graph.New[relay]("relay")
	b.AddNode("a", look("from a"))
	b.AddNode("b", look(""))
	b.AddNode("c", look(""))
	inSeries(b, "a", "b", "c")
	outer := graph.New[relay]("outer")
	outer.AddSubgraph("sub", compiled(t, b, graph.PauseBefore("a", "b", "c")))
	for name, g := range map[string]*graph.Graph[relay]{
		"in one call":           remembering(t, b),
		"reloaded at each step": remembering(t, b, graph.PauseBefore("a", "b", "c")),
		"in a subgraph":         remembering(t, inSeries(outer, "sub")),
	} {
		t.Run(name, func(t *testing.T) {
			result, err := g.Thread("t").Invoke(t.Context(), func(s *relay) { s.Baton.Set("from input") })
			for err == nil && result.Status == graph.Paused {
				g, err = g.With()
				require.NoError(t, err)
				result, err = g.Thread("t").Continue(t.Context())
			}
			require.NoError(t, err)
			const want = `{"Baton":"","Seen":["from input","from a",""]}`
			assert.JSONEq(t, want, jsonOf(t, result.State))
			assert.JSONEq(t, want, jsonOf(t, reloaded(t, g.Thread("t"))))
		})
	}
}

func TestOnlyAnUpdateAsANodeIsAStepForAnEphemeralChannel(t *testing.T) {
	b := graph.New[relay]("relay")
	b.AddNode("a", look("from a"))
	b.AddNode("b", look(""))
	inSeries(b, "a", "b")
	for seen, options := range map[string][]graph.UpdateOption{"from a": nil, "": {graph.As("a")}} {
		thread := threadOf(t, b, graph.PauseBefore("b"))
		require.NoError(t, errorOf(thread.Invoke(t.Context(), nil)))
		require.NoError(t, errorOf(thread.Update(t.Context(), func(s *relay) { s.Seen.Append("edit") }, options...)))
		result, err := thread.Continue(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"", "edit", seen}, result.State.Seen.Get())
		assert.JSONEq(t, jsonOf(t, result.State), jsonOf(t, reloaded(t, thread)))
	}
}
