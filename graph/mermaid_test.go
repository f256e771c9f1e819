package graph_test

import (
	"context"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
)

func TestMermaidShowsKindsOfEdgeSubgraphsAndWhereAThreadStands(t *testing.T) {
	b := around(compiled(t, lone(ask("q"))))
	b.AddNode("done", say("done"))
	b.AddNode("last", say("last"), graph.Deferred())
	b.AddJoin([]string{"done", "sub"}, "last")
	b.AddConditionalEdges("last", func(context.Context, *sheet) (string, error) { return graph.End, nil }, "done", graph.End)
	g := remembering(t, sideBySide(b, "done"))
	const want = `flowchart TD
  n1([start])
  n2["done"]
  n3["last (deferred)"]
  subgraph n4["sub"]
    n5([start])
    n6["only"]
    n5 --> n6
  end
  n7(["end"])
  n1 --> n4
  n2 ==> n3
  n4 ==> n3
  n3 -.-> n2
  n3 -.-> n7
  n1 --> n2
`
	assert.Equal(t, want, g.Mermaid())

	succeeds(t)(g.Thread("t").Invoke(t.Context(), nil))
	standing, err := g.Thread("t").Mermaid(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `^`+regexp.QuoteMeta(want)+`  classDef next .*\n  class n6 next\n$`, standing)
}

var oddNames = []string{
	"end", "subgraph", "n1", `say "hi"`, "a --> b", "a]b)c}", "<b>bold</b>", "<img src=x>", "`code`", "**bold**", "_it_", "snake_case",
	"%% comment", "%%{init: {}}%%", "#quot;", "&amp;", "a;b", "a|b", `back\slash`, `a\nb`, " padded ", "1. item", "- item", "# title",
	"fa:fa-car", "$$x^2$$", "http://example.com", "direction TB", "style a:#f00;", "click here", "日本語", "🙂", "e\u0301", "\ufb02\u00b0\u00b0x\u00b6\u00df",
}

func TestMermaidKeepsAnyNameAsText(t *testing.T) {
	label, entity := regexp.MustCompile(`^  n2\["((?:[\pL\pN _-]|#\d+;)+)"\]$`), regexp.MustCompile(`#\d+;`)
	for _, name := range oddNames {
		lines := strings.Split(compiled(t, inSeries(sketch(name), name)).Mermaid(), "\n")
		require.Len(t, lines, 5, name)
		match := label.FindStringSubmatch(lines[2])
		require.NotNil(t, match, lines[2])
		assert.Equal(t, name, entity.ReplaceAllStringFunc(match[1], func(e string) string { return html.UnescapeString("&" + e) }))
		// Mermaid takes any line with these words for a statement, quoted or not.
		assert.NotRegexp(t, `direction\s+(TB|TD|BT|RL|LR)`, lines[2])
	}
}
