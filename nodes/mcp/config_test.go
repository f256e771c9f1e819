package mcp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/superstep-go/superstep/nodes/mcp"
)

func read(t *testing.T, dir, text string) (mcp.Config, error) {
	path := filepath.Join(dir, "mcp.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return mcp.ReadConfig(path)
}

func TestAConfigReadsTheSameHoweverItIsSaved(t *testing.T) {
	t.Setenv("TICKETS_TOKEN", token+"\r")
	t.Setenv("DOCS_DIR", "")
	data, err := os.ReadFile("testdata/mcp.json")
	require.NoError(t, err)
	clean, dir := string(data), t.TempDir()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)

	want := mcp.Config{
		"files": {
			Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-filesystem", "résumés"}, Dir: dir,
			Env: map[string]string{"LOG_LEVEL": "warn"}, Tools: []string{"read_text_file", "list_directory"},
		},
		"tickets": {
			URL: "https://tickets.example.com/mcp", Headers: map[string]string{"Authorization": "Bearer " + token},
			Prefix: "tickets_", Timeout: 30 * time.Second, Secrets: []string{token},
		},
	}
	for name, text := range map[string]string{
		"clean":    clean,
		"Notepad":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":   wide,
		"VS Code":  strings.NewReplacer("mcpServers", "servers", "${T", "${env:T", `"30s"`, `"30s", // slow`).Replace(clean) + "// end",
		"any case": strings.NewReplacer("mcpServers", "mcp_servers", `"url"`, `"URL"`, `"http"`, `"Streamable-HTTP"`).Replace(clean),
		"disabled": strings.Replace(clean, `"files":`, `"old": {"odd": 1, "type": "sse", "url": "${UNSET}", "disabled": true}, "files":`, 1),
	} {
		got, err := read(t, dir, text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestAMistakeInAConfigIsNamedAndNoCredentialIs(t *testing.T) {
	for server, cause := range map[string]string{
		`{}`:                                                          `server "s": it needs either a "command" or a "url"`,
		`{"command": "x", "url": "http://x"}`:                         `either a "command" or a "url"`,
		`{"command": "x", "allowedTools": []}`:                        `"allowedTools" is not one of`,
		`{"command": "x", "args": "SECRET"}`:                          `"args" must be an array`,
		`{"command": "x", "env": {"PORT": 80}}`:                       `"env/PORT" must be a string`,
		`{"command": "x", "timeout": 60}`:                             `"timeout" must have a unit`,
		`{"command": "x", "tools": [], "Tools": []}`:                  `duplicate`,
		`{"command": "x", "headers": {"a": "b"}}`:                     `"headers" go with a "url"`,
		`{"command": "${SUPERSTEP_UNSET}"}`:                           `variable "SUPERSTEP_UNSET" is not set`,
		`{"url": "example.com/mcp?key=SECRET"}`:                       `not of the form http(s)://host/path`,
		`{"url": "http://x", "type": "sse"}`:                          `its type is "sse"`,
		`{"command": "x", "env": {"KEY": SECRET}}`:                    `not valid JSON: line 1, column`,
		`{"command": "x", "cwd": "C:\Users\SECRET"}`:                  `not valid JSON: line 1, column`,
		`{"url": "http://x", "headers": {"A": "Bearer\u00a0SECRET"}}`: `header "A" holds an invisible character`,
		`"SECRET"`: `must be a JSON object`,
	} {
		_, err := read(t, t.TempDir(), `{"mcpServers": {"s": `+strings.ReplaceAll(server, "SECRET", token)+`}}`)
		require.ErrorContains(t, err, cause, server)
		assert.NotContains(t, err.Error(), token)
	}
	_, err := read(t, t.TempDir(), `{"files": {"command": "x"}}`)
	assert.ErrorContains(t, err, `under one of "mcpServers" and "servers"`)
}
