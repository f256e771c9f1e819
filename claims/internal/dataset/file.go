package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/input"
)

// A folder reads files and keeps the first error, so that Load reads as a list.
type folder struct {
	fs  fs.FS
	err error
}

func (f *folder) fail(file string, err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("%s: %w", file, err)
	}
}

// has refuses a file or folder in other letter case, which only some systems would find.
func (f *folder) has(file string) bool {
	dir := "."
	for name := range strings.SplitSeq(file, "/") {
		entries, _ := fs.ReadDir(f.fs, dir) // a folder that is missing has no files
		i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) })
		if i < 0 {
			return false
		}
		if dir = path.Join(dir, entries[i].Name()); entries[i].Name() != name {
			f.fail(dir, fmt.Errorf("rename it %s", name))
		}
	}
	return true
}

func (f *folder) read(file string) string {
	if !f.has(file) {
		f.fail(file, fs.ErrNotExist)
	}
	content, err := fs.ReadFile(f.fs, file)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	f.fail(file, err)
	text, err := input.Text(content)
	f.fail(file, err)
	return text
}

func (f *folder) text(file string) Text {
	text, err := parseText(input.Prose(f.read(file)))
	f.fail(file, err)
	return text
}

func (f *folder) json(file string, into any) {
	if content := f.read(file); f.err == nil {
		f.fail(file, decode([]byte(content), into))
	}
}
