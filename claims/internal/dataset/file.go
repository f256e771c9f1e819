package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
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

// has refuses a name in other letter case, which only some systems would find.
func (f *folder) has(file string) bool {
	dir, name := path.Split(file)
	entries, _ := fs.ReadDir(f.fs, path.Clean(dir)) // a folder that is missing has no files
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			if entry.Name() != name {
				f.fail(dir+entry.Name(), fmt.Errorf("rename it %s", name))
			}
			return true
		}
	}
	return false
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
