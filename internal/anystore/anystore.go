// Package anystore opens the store that a user names by a path or a URL.
package anystore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
)

// A Store is a [*sqlite.Store] or a [*postgres.Store].
type Store interface {
	checkpoint.Store
	io.Closer
}

// notPath matches what was meant as a connection string. Taking it for a path
// would make a file whose name holds a password.
var notPath = regexp.MustCompile(`://|^(?i:postgres(ql)?|sqlite3?|file):|^[a-z_]+ ?=`)

// Open opens a postgres:// URL, or else the SQLite file at a path, and creates
// what is missing. The name says which database it is, and holds no password.
func Open(ctx context.Context, where string) (store Store, name string, err error) {
	return open(ctx, where, postgres.Open, sqlite.Open)
}

// OpenReadOnly is [Open] for a store that exists. It creates and changes nothing.
func OpenReadOnly(ctx context.Context, where string) (store Store, name string, err error) {
	return open(ctx, where, postgres.OpenReadOnly, sqlite.OpenReadOnly)
}

type opener[S Store] func(context.Context, string) (S, error)

func open(ctx context.Context, where string, server opener[*postgres.Store], file opener[*sqlite.Store]) (Store, string, error) {
	switch url := strings.TrimSpace(where); {
	case strings.HasPrefix(url, "postgres://"), strings.HasPrefix(url, "postgresql://"):
		store, err := server(ctx, url)
		if err != nil {
			return nil, "", err
		}
		config := store.Pool().Config().ConnConfig
		return store, fmt.Sprintf("Postgres at %s:%d/%s", config.Host, config.Port, config.Database), nil
	case notPath.MatchString(url):
		return nil, "", errors.New("want the path of a SQLite file, or a URL that begins with postgres://")
	}
	store, err := file(ctx, where)
	if err != nil {
		return nil, "", err
	}
	return store, "SQLite file " + where, nil
}
