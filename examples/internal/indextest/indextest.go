// Package indextest keeps the drawings in examples/README.md true.
package indextest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// AssertDrawn checks that the index shows g under the heading of the example whose
// test is running. If UPDATE_INDEX is set, it redraws g there instead.
func AssertDrawn(t *testing.T, g interface{ Mermaid() string }) {
	t.Helper()
	const path = "../README.md"
	dir, err := os.Getwd()
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)

	name, index := filepath.Base(dir), string(data)
	section := regexp.MustCompile(`(?m)^### \[` + regexp.QuoteMeta(name) + "\\].*\n(?:[^#\n].*\n|\n)*?```mermaid\n([^`]*)```")
	at := section.FindStringSubmatchIndex(index)
	require.NotNil(t, at, "examples/README.md needs a heading \"### [%s](%[1]s)\" with a mermaid block under it", name)
	if os.Getenv("UPDATE_INDEX") != "" {
		require.NoError(t, os.WriteFile(path, []byte(index[:at[2]]+g.Mermaid()+index[at[3]:]), 0o644))
		return
	}
	require.Equal(t, g.Mermaid(), index[at[2]:at[3]], "to redraw it: UPDATE_INDEX=1 go test ./examples/%s", name)
}
