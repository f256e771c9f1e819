package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/app"
	appoffice "github.com/superstep-go/superstep/claims/internal/app/office"
	"github.com/superstep-go/superstep/claims/internal/app/platform"
	"github.com/superstep-go/superstep/claims/internal/app/recall"
	"github.com/superstep-go/superstep/claims/internal/app/signin"
	"github.com/superstep-go/superstep/claims/internal/baseline"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/firm"
)

type serveCmd struct {
	Addr     string        `placeholder:"HOST:PORT" default:"127.0.0.1:8080" help:"Where to listen (default: ${default}). Beyond loopback it needs an identity provider."`
	URL      string        `placeholder:"URL" help:"Where browsers reach it, if not at --addr, such as https://claims.example.com."`
	MaxSpend float64       `placeholder:"DOLLARS" default:"1" help:"What each dispatch, each evaluation, and the copilot in all may spend (default: ${default})."`
	Think    time.Duration `placeholder:"TIME" help:"How long the offline baseline takes over each claim, such as 1s."`
	offlineFlag
	Platform platform.Flags `embed:""`
}

func (c serveCmd) Run(ctx context.Context, s *sources) error {
	provider := signin.Provider{
		Issuer: os.Getenv("OIDC_ISSUER"), ClientID: os.Getenv("OIDC_CLIENT_ID"), ClientSecret: os.Getenv("OIDC_CLIENT_SECRET"),
		SupabaseURL: os.Getenv("SUPABASE_URL"), SupabaseKey: os.Getenv("SUPABASE_PUBLISHABLE_KEY"),
	}
	method, err := provider.Method()
	if err != nil {
		return fmt.Errorf("%w; the variables are in claims/app/README.md", err)
	}
	listener, origin, err := c.listen(method)
	if err != nil {
		return err
	}
	defer listener.Close()

	o, err := s.openToScore(ctx, modelFlags{Offline: c.Offline, MaxSpend: c.MaxSpend})
	if err != nil {
		return err
	}
	defer o.Close()
	if o.firm.OnWait = nil; c.Think > 0 {
		if !o.team.Offline {
			return errors.New("--think is for the offline baseline; add --offline")
		}
		o.team.Agent, o.team.Screener = baseline.Thinking(c.Think)
		o.firm.Models = func(agent.Version, float64) (firm.Team, error) { return o.team, nil }
	}
	o.introduce()

	memory, err := o.Memory(ctx)
	if err != nil {
		return err
	}
	parts := platform.Config{Flags: c.Platform, Backend: o.Backend, Memory: recall.In(memory)}
	if s.Data != "" {
		parts.Data = os.DirFS(s.Data)
	}
	p, err := platform.Start(ctx, parts)
	if err != nil {
		return err
	}
	defer p.Close()
	application, err := app.New(ctx, app.Config{
		Office: appoffice.Config{Firm: o.firm, MaxSpend: c.MaxSpend}, Memory: memory, Platform: p,
		SignIn: signin.Config{Provider: provider, Handlers: o.firm.Data.Handlers, URL: origin, OnLink: printLink},
	})
	if err != nil {
		return err
	}
	defer application.Close()
	stderr.Linef("UnderCover is at %s, with sign-in by %s. Ctrl-C stops it.", origin, method)
	return serve(ctx, listener, application)
}

func printLink(h dataset.Handler, link string) {
	stdout.Linef("Sign in once as %s, %s:\n  %s", h.Name, h.Role, link)
}

// listen returns the listener, and the origin at which browsers reach it.
func (c serveCmd) listen(method signin.Method) (net.Listener, string, error) {
	addr, err := net.ResolveTCPAddr("tcp", c.Addr)
	if err != nil {
		return nil, "", fmt.Errorf("--addr: %w", err)
	}
	public, err := url.Parse(c.URL)
	switch {
	case err != nil || c.URL != "" && (public.Scheme != "http" && public.Scheme != "https" || public.Host == "" || len(public.Path) > 1):
		return nil, "", errors.New("--url must be a scheme and a host, such as https://claims.example.com")
	case !addr.IP.IsLoopback() && method == signin.Links:
		return nil, "", fmt.Errorf("--addr: %s is not a loopback address, so it needs an identity provider: set OIDC_ISSUER or SUPABASE_URL", c.Addr)
	case !addr.IP.IsLoopback() && c.URL == "":
		return nil, "", errors.New("beyond loopback, --url must say where browsers reach the server")
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, "", fmt.Errorf("--addr: %w", err)
	}
	if c.URL == "" {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return listener, public.Scheme + "://" + public.Host, nil
}

// serve answers requests until ctx ends, which cancels those under way.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
