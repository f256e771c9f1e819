// Package examples_test keeps the index whole. Each example checks its own drawing.
package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheIndexListsEveryExample(t *testing.T) {
	index, err := os.ReadFile("README.md")
	require.NoError(t, err)
	var listed, folders []string
	for _, heading := range regexp.MustCompile(`(?m)^### \[(\w+)\]`).FindAllSubmatch(index, -1) {
		listed = append(listed, string(heading[1]))
	}
	programs, err := filepath.Glob("*/main.go")
	require.NoError(t, err)
	for _, program := range programs {
		folders = append(folders, filepath.Dir(program))
	}
	assert.ElementsMatch(t, folders, listed)
}
