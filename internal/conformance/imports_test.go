package conformance_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// "go mod tidy" in a user's module downloads all of these, those of the tests too.
func TestTheCoreAndItsTestsNeedOnlySmallModules(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-test", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}",
		"../../checkpoint", "../../graph", "../../reducers")
	modules, err := list.Output()
	require.NoError(t, err)
	assert.Equal(t, []string{
		"github.com/go-json-experiment/json",
		"github.com/google/uuid",
		"github.com/stretchr/testify",
		"github.com/superstep-go/superstep",
		"go.uber.org/goleak",
		"go.yaml.in/yaml/v3",
		"pgregory.net/rapid",
	}, slices.Compact(slices.Sorted(strings.FieldsSeq(string(modules)))))
}
