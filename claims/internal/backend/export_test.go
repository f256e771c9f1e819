package backend

import (
	"context"
	"io/fs"
)

var Migrations fs.FS = migrations

// Released returns the tables as a release with other migrations would see them.
func (t *Tables) Released(migrations fs.FS) *Tables { return &Tables{t.conn, t.db, migrations} }

// Load makes the tables, and runs statements on them.
func (t *Tables) Load(ctx context.Context, statements string) error {
	err := t.upgrade(ctx)
	if err == nil {
		_, err = t.exec(ctx, statements)
	}
	return err
}
