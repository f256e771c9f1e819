// Package tempdb gives an example a SQLite store that leaves nothing behind. A real
// program calls sqlite.Open with a path of its own.
package tempdb

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
)

// A Store is a SQLite store in a temporary folder.
type Store struct {
	*sqlite.Store
	dir string
}

// Open returns an empty store.
func Open(ctx context.Context) (*Store, error) {
	dir, err := os.MkdirTemp("", "superstep-example")
	if err != nil {
		return nil, err
	}
	store, err := sqlite.Open(ctx, filepath.Join(dir, "example.db"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Store{store, dir}, nil
}

// Close closes the store and deletes it.
func (s *Store) Close() error { return errors.Join(s.Store.Close(), os.RemoveAll(s.dir)) }
