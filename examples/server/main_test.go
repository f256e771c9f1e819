package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/examples/internal/indextest"
)

// serve starts the server. send sends it a request under a host name, or its own if that is empty.
func serve(t *testing.T, path string) (send func(host, route, body string) (int, string), stop func() (output string)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var out strings.Builder
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, &out, listener, path, offline); listener.Close() }()

	send = func(host, route, body string) (int, string) {
		method, path, _ := strings.Cut(route, " ")
		req, err := http.NewRequest(method, "http://"+listener.Addr().String()+path, strings.NewReader(body))
		require.NoError(t, err)
		req.Host = host
		res, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer res.Body.Close()
		reply, err := io.ReadAll(res.Body)
		require.NoError(t, err)
		return res.StatusCode, string(reply)
	}
	return send, func() string {
		cancel()
		require.NoError(t, <-ended)
		return out.String()
	}
}

func TestARefundWaitsForApprovalAcrossARestart(t *testing.T) {
	const thread = "0f8fad5b-d9cb-469f-a165-70867728950e"
	path := filepath.Join(t.TempDir(), "server.db")
	send, stop := serve(t, path)
	_, reply := send("", "POST /threads/"+thread+"/runs/stream",
		`{"assistant_id":"agent","if_not_exists":"create","input":{"messages":"Please refund order 1042."}}`)
	assert.Contains(t, reply, "__interrupt__")
	assert.Regexp(t, `API +http://127.0.0.1:\d+ .*\nInspector +http://.*/inspector/\n`, stop())

	send, stop = serve(t, path)
	defer stop()
	_, reply = send("", "POST /threads/"+thread+"/runs/wait", `{"assistant_id":"agent","command":{"resume":{"decisions":[{"type":"approve"}]}}}`)
	assert.Contains(t, reply, "Done. Order 1042 is refunded.")
	_, page := send("", "GET /inspector/", "")
	assert.Contains(t, page, thread)
	for _, route := range []string{"GET /inspector/", "GET /threads/" + thread} {
		status, _ := send("rebound.example", route, "")
		assert.Contains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, status, route)
	}
}

func TestTheDemonstrationEndsByItself(t *testing.T) {
	var out strings.Builder
	require.NoError(t, demonstrate(t.Context(), &out, offline))
	assert.Regexp(t, `(?s)waits for approval.*the agent says "Done. Order 1042 is refunded."`, out.String())
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(offline, checkpoint.NewMemory())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
