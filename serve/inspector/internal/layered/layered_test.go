package layered_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/superstep-go/superstep/serve/inspector/internal/layered"
)

const height = 30

func TestNothingOverlapsAndEveryEdgeJoinsItsNodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		widths := rapid.SliceOfN(rapid.Float64Range(40, 200), 2, 12).Draw(t, "widths")
		node := rapid.IntRange(0, len(widths)-1)
		edges := rapid.SliceOfDistinct(rapid.Custom(func(t *rapid.T) layered.Edge {
			return layered.Edge{From: node.Draw(t, "from"), To: node.Draw(t, "to")}
		}), rapid.ID).Draw(t, "edges")
		l := layered.Arrange(widths, height, edges, rapid.Bool().Draw(t, "exit"))

		touches := func(p layered.Point, i int) bool {
			return math.Abs(p.X-l.Centres[i].X) <= widths[i]/2 && math.Abs(p.Y-l.Centres[i].Y) <= height/2
		}
		for i, c := range l.Centres {
			require.True(t, c.X > widths[i]/2 && c.X < l.Size.X-widths[i]/2 && c.Y < l.Size.Y, "node %d is outside", i)
			for j, other := range l.Centres[:i] {
				require.True(t, c.Y != other.Y || math.Abs(c.X-other.X) > (widths[i]+widths[j])/2, "nodes %d and %d overlap", i, j)
			}
		}
		for i, e := range edges {
			for j, p := range l.Routes[i] {
				for n := range widths {
					require.Equal(t, j == 0 && n == e.From || j == len(l.Routes[i])-1 && n == e.To, touches(p, n), "edge %v, point %d, node %d", e, j, n)
				}
			}
			require.Equal(t, e.From == e.To, l.Routes[i] == nil)
		}
	})
}

// joining takes the ends of each edge in turn.
func joining(ends ...int) (edges []layered.Edge) {
	for pair := range slices.Chunk(ends, 2) {
		edges = append(edges, layered.Edge{From: pair[0], To: pair[1]})
	}
	return edges
}

func TestAChainIsStraightWhateverPassesIt(t *testing.T) {
	l := layered.Arrange([]float64{70, 100, 100, 100, 70}, height, joining(0, 1, 1, 2, 2, 3, 3, 4, 1, 4, 3, 1), true)
	for _, c := range l.Centres {
		assert.InDelta(t, l.Centres[0].X, c.X, 0.5)
	}
}

func TestEdgesThatNeedNotCrossDoNot(t *testing.T) {
	l := layered.Arrange([]float64{70, 70, 70, 70, 70, 70}, height, joining(0, 1, 0, 2, 1, 4, 2, 3, 3, 5, 4, 5), true)
	assert.Equal(t, l.Centres[1].X < l.Centres[2].X, l.Centres[4].X < l.Centres[3].X)
}

func TestWithoutAnExitTheLastNodeStaysBesideItsSibling(t *testing.T) {
	l := layered.Arrange([]float64{70, 70, 70}, height, joining(0, 1, 0, 2), false)
	assert.Equal(t, l.Centres[1].Y, l.Centres[2].Y)
}
