package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

// dataSource checks what SQLite would only call "unable to open", or would not
// mention until the first write, and picks the options to open the file with.
func dataSource(ctx context.Context, path string, readOnly bool) (string, error) {
	if path == "" || path == ":memory:" {
		return "", errors.New("a file name is needed; checkpoint.NewMemory keeps threads in memory")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	writable := true
	switch {
	case errors.Is(err, fs.ErrNotExist) && !readOnly:
		_, err = os.Stat(filepath.Dir(path))
	case err == nil && info.IsDir():
		err = errors.New("it is a directory")
	case err == nil:
		writable, err = mayWrite(ctx, path)
	}
	if err != nil {
		return "", err
	}

	options := url.Values{"_pragma": {fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds())}}
	if !readOnly {
		if !writable {
			return "", fmt.Errorf("the file is read-only: %w", fs.ErrPermission)
		}
		options.Set("_txlock", "immediate")
		// Without fullfsync, macOS leaves a commit in the drive's cache.
		options["_pragma"] = append(options["_pragma"], "synchronous(FULL)", "fullfsync(1)", "foreign_keys(1)")
		return uri(path, options), nil
	}

	// A connection that cannot write leaves behind any -wal and -shm files that it
	// makes, and a writer may then be unable to use them. One that can write would
	// fold a crashed writer's into the database.
	options.Add("_pragma", "query_only(1)")
	switch {
	case hasLog(path):
		options.Set("mode", "ro")
	case writable:
		options.Set("mode", "rw")
	case info.Mode()&0o222 == 0:
		options.Set("mode", "ro")
		options.Set("immutable", "1")
	default:
		return "", fmt.Errorf("%w: a file that only others may write can be read only while one of them has it open; read a copy", fs.ErrPermission)
	}
	return uri(path, options), nil
}

// uri escapes the path so that none of it is taken for an option.
func uri(path string, options url.Values) string {
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	return u.String()
}

// mayWrite asks SQLite, since closing a file that was opened by other means drops
// all of this process's locks on it.
func mayWrite(ctx context.Context, path string) (bool, error) {
	connector, err := sqlite.NewConnector(uri(path, url.Values{"mode": {"rw"}}))
	if err != nil {
		return false, err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return false, err
	}
	readOnly, err := conn.(interface{ IsReadOnly(string) (bool, error) }).IsReadOnly("main")
	return !readOnly, errors.Join(err, conn.Close())
}

// hasLog reports whether the file's -wal exists. It lies beside a link's target.
func hasLog(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		_, err = os.Stat(path + "-wal")
	}
	return err == nil
}
