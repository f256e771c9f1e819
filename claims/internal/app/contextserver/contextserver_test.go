package contextserver_test

import (
	"fmt"
	"io/fs"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/app/contextserver"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

// serve returns a server, and a function that calls its tools over MCP.
func serve(t *testing.T, folder fs.FS) (*contextserver.Server, func(tool, args string) chat.Message) {
	s, err := contextserver.New(t.Context(), claimstest.Data(t).Rulebook, folder)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	web := httptest.NewServer(s.Handler("the-context-key"))
	t.Cleanup(web.Close)
	client, err := mcp.Connect(t.Context(), mcp.Config{"context": {URL: web.URL, Headers: map[string]string{"Authorization": "Bearer the-context-key"}}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return s, func(name, args string) chat.Message {
		tools := client.Tools()
		i := slices.IndexFunc(tools, func(tool chat.Tool) bool { return tool.Name == name })
		answer, err := tools[i].Call(t.Context(), chat.ToolCall{Name: name, Args: []byte(args)})
		require.NoError(t, err)
		return answer
	}
}

func TestEveryAnswerSaysWhereItIsFrom(t *testing.T) {
	s, call := serve(t, nil)
	const provenance = ` \| source: [^|]+ \| owner: [^|]+ \| review by: \d{4}-\d\d-\d\d\]\n`
	require.Len(t, s.Files(), 7)
	for _, file := range s.Files() {
		assert.Regexp(t, `^\[`+file+`, contents`+provenance+`1\. `, call(contextserver.Read, fmt.Sprintf(`{"file":%q}`, file)).Text)
		assert.Regexp(t, `^\[`+file+`, section 2`+provenance+`## 2\. `, call(contextserver.Read, fmt.Sprintf(`{"file":%q,"section":2}`, file)).Text)
	}
	assert.Regexp(t, `^\[policy_wording.md, section 3`+provenance, call(agent.ReadWording, `{"section":3}`).Text)
	assert.Regexp(t, `^\[claims_manual.md, section 9`+provenance, call(agent.ReadManual, `{"section":9}`).Text)
	assert.Regexp(t, `^\[worked_examples.md, section 1`+provenance, call(contextserver.Search, `{"query":"parkas and scarves"}`).Text)
	assert.Equal(t, "No section has any of those words.", call(contextserver.Search, `{"query":"zzyzx"}`).Text)

	for _, bad := range [][3]string{
		{contextserver.Read, `{"file":"evals/decisions.json"}`, "the files are policy_wording.md"},
		{contextserver.Read, `{"file":"glossary.md","section":99}`, "1. People"},
		{contextserver.Search, `{"query":" "}`, "empty"},
	} {
		answer := call(bad[0], bad[1])
		assert.True(t, answer.Failed)
		assert.Contains(t, answer.Text, bad[2])
	}
}

const page = "---\nsource: Wiki\nowner: Zoë\nreview_date: 2028-01-31\n---\n# Pets\n\nAll about pets.\n\n## Cats\n\nNo cover.\n"

func folder(content string) fs.FS { return fstest.MapFS{"context/pets.md": {Data: []byte(content)}} }

func TestAFoldersOwnFilesReplaceTheBuiltInOnesHoweverTheyWereSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(page)
	require.NoError(t, err)
	for _, saved := range []string{page, "\ufeff" + strings.ReplaceAll(page, "\n", "\r\n"), utf16} {
		s, call := serve(t, folder(saved))
		assert.Equal(t, []string{"policy_wording.md", "claims_manual.md", "pets.md"}, s.Files())
		assert.Equal(t, "[pets.md, section 1 | source: Wiki | owner: Zoë | review by: 2028-01-31]\n## 1. Cats\n\nAll about pets.\n\nNo cover.",
			call(contextserver.Read, `{"file":"pets.md","section":1}`).Text)
	}
	s, _ := serve(t, fstest.MapFS{})
	assert.Len(t, s.Files(), 7)
}

func TestAFileThatCannotSayWhereItIsFromIsRefusedByName(t *testing.T) {
	for content, want := range map[string]string{
		"## Cats\n": "must begin with source",
		strings.Replace(page, "owner: Zoë\n", "", 1):   "needs a source, an owner",
		strings.Replace(page, "2028-01-31", "soon", 1): "YYYY-MM-DD",
		strings.Replace(page, "## Cats", "Cats", 1):    "no section",
		strings.Replace(page, "ë", "\xeb", 1):          "UTF-8",
	} {
		_, err := contextserver.New(t.Context(), claimstest.Data(t).Rulebook, folder(content))
		assert.ErrorContains(t, err, "context/pets.md: ")
		assert.ErrorContains(t, err, want)
	}
}
