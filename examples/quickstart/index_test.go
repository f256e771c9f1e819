package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/graph"
)

// The quickstart builds its graph inside main, so its shape is read from the source.
func TestTheIndexShowsTheGraph(t *testing.T) {
	source, err := os.ReadFile("main.go")
	require.NoError(t, err)
	b, name := graph.New[State]("claim"), regexp.MustCompile(`"\w+"|graph\.(Start|End)`)
	ends := strings.NewReplacer(`"`, "", "graph.Start", graph.Start, "graph.End", graph.End)
	for _, call := range regexp.MustCompile(`\bb\.Add(\w+)\((.*)\)`).FindAllStringSubmatch(string(source), -1) {
		names := strings.Fields(ends.Replace(strings.Join(name.FindAllString(call[2], -1), " ")))
		switch call[1] {
		case "Node":
			b.AddNode(names[0], review)
		case "Edge":
			b.AddEdge(names[0], names[1])
		case "ConditionalEdges":
			b.AddConditionalEdges(names[0], overLimit, names[1:]...)
		default:
			t.Fatalf("cannot read %s", call[0])
		}
	}
	g, err := b.Compile()
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
