package mcp_test

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/mcp"
)

// reference finds the protocol's reference server, which is written in TypeScript:
//
//	npm install --global @modelcontextprotocol/server-everything
func reference(t *testing.T) string {
	program, err := exec.LookPath("mcp-server-everything")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("skipped:", err)
	}
	require.NoError(t, err)
	return program
}

func checkReference(t *testing.T, tools toolbox) {
	assert.Contains(t, string(tools["get-sum"].Schema), `"required":["a","b"]`)
	assert.Contains(t, tools.call(t, "get-sum", `{"a": 2, "b": 40}`).Text, "42")
	assert.True(t, tools.call(t, "get-sum", `{"a": "two"}`).Failed)
	long := strings.Repeat("é🙂", 20_000)
	assert.Contains(t, tools.call(t, "echo", `{"message": "`+long+`"}`).Text, long)
	assert.Contains(t, tools.call(t, "get-structured-content", `{"location": "Chicago"}`).Text, `"temperature":`)
	assert.Contains(t, tools.call(t, "get-resource-links", `{"count": 1}`).Text, "](demo://")
	assert.Contains(t, tools.call(t, "get-resource-reference", `{"resourceType": "Blob"}`).Text, "base64 blob")

	image := tools.call(t, "get-tiny-image", `{}`)
	require.Len(t, image.Parts, 1)
	assert.Equal(t, "image/png", http.DetectContentType(image.Parts[0].Data))
}

func TestTheReferenceServerOverStdio(t *testing.T) {
	t.Setenv("REFERENCE", reference(t))
	t.Setenv("SERVICE_TOKEN", `a "quoted" `+token)
	config, err := read(t, t.TempDir(), `{"mcpServers": {"reference": {"command": "${REFERENCE}", "env": {"LOGIN": "${SERVICE_TOKEN}"}}}}`)
	require.NoError(t, err)
	tools := connect(t, config["reference"])
	checkReference(t, tools)

	env := tools.call(t, "get-env", `{}`).Text
	assert.Contains(t, env, `"LOGIN": "[REDACTED]"`)
	assert.NotContains(t, env, "SERVICE_TOKEN")
}

func TestTheReferenceServerOverHTTP(t *testing.T) {
	// Given a port it would listen on every interface, so it gets a socket file.
	dir := t.TempDir()
	cmd := exec.Command(reference(t), "streamableHttp")
	cmd.Dir, cmd.Env = dir, []string{"PORT=socket", "PATH=" + os.Getenv("PATH")}
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, err := bufio.NewReader(log).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "listening")

	checkReference(t, connect(t, mcp.Server{URL: "http://localhost/mcp", HTTPClient: &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, "socket"))
		},
	}}}))
}
