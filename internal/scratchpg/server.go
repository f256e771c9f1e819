// Package scratchpg runs throwaway Postgres servers and poolers on loopback,
// for tests and benchmarks. Each is stopped and its files are removed when it
// is closed or when the process that started it ends, even by a kill.
package scratchpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
)

// ErrNotInstalled means that this machine lacks a program that is needed.
var ErrNotInstalled = errors.New("not installed")

// Options configure a [Server].
type Options struct {
	// Fsync makes commits wait for the disk, as they do in production. Without
	// it they still survive [Server.Stop], though not a loss of power.
	Fsync bool
	// MaxConnections is 200 unless set.
	MaxConnections int
}

// A Server is a Postgres server that trusts every local client.
type Server struct {
	*sandbox
	pgCtl string
	opts  Options
}

// Start creates a cluster and returns once it accepts connections.
func Start(ctx context.Context, opts Options) (*Server, error) {
	return start(ctx, opts, "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale")
}

// Standby starts a read-only replica that follows s.
func (s *Server) Standby(ctx context.Context) (*Server, error) {
	return start(ctx, s.opts, "pg_basebackup", "--dbname="+s.URL(), "--write-recovery-conf", "--checkpoint=fast")
}

// start takes the command that makes the cluster's files.
func start(ctx context.Context, opts Options, program string, args ...string) (*Server, error) {
	pgCtl, err := findProgram("pg_ctl")
	if err == nil {
		pgCtl, err = filepath.EvalSymlinks(pgCtl) // the other programs are beside it
	}
	if err != nil {
		return nil, err
	}
	box, err := newSandbox(pgCtl, "stop", "--mode=immediate", "--pgdata=data")
	if err != nil {
		return nil, err
	}
	s := &Server{sandbox: box, pgCtl: pgCtl, opts: opts}
	err = s.run(ctx, filepath.Join(filepath.Dir(pgCtl), program), append(args, "--pgdata=data", "--no-sync")...)
	if err == nil {
		err = s.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// URL names the server's default database, as its superuser.
func (s *Server) URL() string { return s.url("postgres", "postgres") }

// Stop stops the server in immediate mode, which is a crash to its clients and
// to its data. The files stay, for [Server.Start].
func (s *Server) Stop(ctx context.Context) error {
	return s.run(ctx, s.pgCtl, "stop", "--mode=immediate", "--pgdata=data")
}

// Start starts a stopped server at the same URL and waits for it to recover.
func (s *Server) Start(ctx context.Context) error {
	return s.run(ctx, s.pgCtl, "start", "--wait", "--pgdata=data", "--log="+logFile, fmt.Sprintf(
		"--options=-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=%t -c max_connections=%d",
		s.port, s.opts.Fsync, cmp.Or(s.opts.MaxConnections, 200)))
}

// Promote makes a standby a primary, and waits until it is one.
func (s *Server) Promote(ctx context.Context) error {
	return s.run(ctx, s.pgCtl, "promote", "--wait", "--pgdata=data")
}

// Restart is [Server.Stop] and then [Server.Start].
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.Start(ctx)
}
