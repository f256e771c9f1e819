package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/superstep-go/superstep/examples/fitness/toolserver"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

func (a *app) outbox() string { return filepath.Join(a.Data, "outbox") }

// connect returns the tools of the servers in mcp.json. Unless FITNESS_MCP_URL says
// where the server "fitness" is, it starts one for this run alone.
func (a *app) connect(ctx context.Context) (_ []chat.Tool, disconnect func(), _ error) {
	config, err := mcp.ReadConfig(filepath.Join(a.Team, "mcp.json"))
	if err != nil {
		return nil, nil, err
	}
	stop := func() {}
	if entry, ok := config["fitness"]; ok && entry.URL == ownServer && os.Getenv("FITNESS_MCP_URL") == "" {
		token := rand.Text()
		handler, err := toolserver.Handler(a.outbox(), mcp.BearerToken(token))
		if err != nil {
			return nil, nil, err
		}
		server := httptest.NewServer(handler)
		entry.URL, entry.Headers = server.URL, map[string]string{"Authorization": "Bearer " + token}
		config["fitness"], stop = entry, server.Close
	}
	client, err := mcp.Connect(ctx, config)
	if err != nil {
		stop()
		return nil, nil, err
	}
	return client.Tools(), func() { client.Close(); stop() }, nil
}

// ownServer is the URL that the built-in mcp.json falls back on.
const ownServer = "http://127.0.0.1:8765/mcp"

type toolsCommand struct {
	Addr     string `required:"" placeholder:"127.0.0.1:8765" help:"Where to listen."`
	Issuer   string `and:"oauth" help:"Require an OAuth bearer token from this issuer."`
	Resource string `and:"oauth" help:"The server's public URL, which must be a token's audience."`
}

func (c toolsCommand) Run(ctx context.Context, a *app) error {
	addr, err := net.ResolveTCPAddr("tcp", c.Addr)
	if err != nil {
		return err
	}
	if c.Issuer == "" && !addr.IP.IsLoopback() {
		return errors.New("without --issuer anyone could send email, so --addr must be a loopback address such as 127.0.0.1:8765")
	}
	handler, err := toolserver.Handler(a.outbox(), mcp.Anyone)
	if err == nil && c.Issuer != "" {
		handler, err = toolserver.RequireOAuth(ctx, c.Issuer, c.Resource, handler)
	}
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return err
	}
	a.out.Linef("Serving http://%s/mcp. Emails go to %s.", listener.Addr(), a.outbox())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
