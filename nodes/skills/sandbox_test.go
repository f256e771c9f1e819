//go:build unix

package skills_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/skills"
)

// runScript opts in to sh, which every Unix has.
func runScript(t *testing.T, sandbox skills.Local, source string, args ...string) (string, error) {
	sandbox.Interpreters = map[string]string{".sh": "sh"}
	return sandbox.Run(t.Context(), skills.Script{Dir: folder(t, files{"s.sh": source}), Path: "s.sh", Args: args})
}

func TestArgumentsReachAScriptAsTheyAre(t *testing.T) {
	out, err := runScript(t, skills.Local{}, `printf '[%s]' "$@"`, "$(echo a); echo b", "*", "-c")
	require.NoError(t, err)
	assert.Equal(t, "[$(echo a); echo b][*][-c]", out)
}

func TestAScriptGetsACleanEnvironmentAndAFolderThatDoesNotLast(t *testing.T) {
	t.Setenv("SHOP_API_KEY", "hunter2")
	out, err := runScript(t, skills.Local{}, `echo "$SHOP_API_KEY$(ls)"; pwd`)
	require.NoError(t, err)
	assert.Regexp(t, `^/.*skill\d+$`, out)
	assert.NoDirExists(t, out)
}

func TestAScriptIsHeldToItsLimits(t *testing.T) {
	_, err := runScript(t, skills.Local{Timeout: 50 * time.Millisecond}, "sleep 600 & wait")
	assert.ErrorContains(t, err, "stopped after 50ms")
	_, err = runScript(t, skills.Local{MaxOutput: 100}, "yes >&2")
	assert.ErrorContains(t, err, "more than 100 bytes")
	_, err = runScript(t, skills.Local{}, "echo no such unit >&2; exit 2")
	assert.ErrorContains(t, err, "(exit status 2): no such unit")
}

func TestByDefaultNoShellScriptAndNothingOutsideTheSkillRuns(t *testing.T) {
	dir := folder(t, files{"skills/haiku/s.sh": "echo hello", "outside.py": ""})
	skill := filepath.Join(dir, "skills/haiku")
	require.NoError(t, os.Symlink("../../outside.py", filepath.Join(skill, "link.py")))
	for name, want := range map[string]string{"s.sh": "only these kinds", "../../outside.py": "escapes", "link.py": "escapes"} {
		_, err := skills.Local{}.Run(t.Context(), skills.Script{Dir: skill, Path: name})
		assert.ErrorContains(t, err, want)
	}
}
