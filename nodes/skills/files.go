package skills

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/superstep-go/superstep/nodes/chat"
)

// FileTools returns list_files, read_file and write_file, which work on text files
// of up to 256 KiB in the folder dir. They go through [os.Root], so that no path or
// link leads out of it.
func FileTools(dir string) []chat.Tool {
	w := workspace(dir)
	return []chat.Tool{
		chat.NewTool("list_files", "Lists a folder of the workspace.", w.list).AsPure(),
		chat.NewTool("read_file", "Reads a text file in the workspace.", w.read).AsPure(),
		chat.NewTool("write_file", "Creates or replaces a text file in the workspace.", w.write),
	}
}

type workspace string

type (
	pathArgs struct {
		Path string `json:"path" jsonschema:"a path relative to the workspace, which is itself ."`
	}
	writeArgs struct {
		Path    string `json:"path" jsonschema:"a path relative to the workspace"`
		Content string `json:"content"`
	}
)

const maxListed = 1000

func (w workspace) list(_ context.Context, a pathArgs) (string, error) {
	root, err := os.OpenRoot(string(w))
	if err != nil {
		return "", err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(filepath.Clean(a.Path)))
	if err != nil {
		return "", refusal(a.Path, err)
	}
	if len(entries) > maxListed {
		return "", chat.Refuse("the folder has more than %d entries", maxListed)
	}
	var b strings.Builder
	for _, entry := range entries {
		b.WriteString(strings.ToValidUTF8(entry.Name(), "\uFFFD"))
		if entry.IsDir() {
			b.WriteByte('/')
		}
		b.WriteByte('\n')
	}
	return b.String(), nil
}

func (w workspace) read(_ context.Context, a pathArgs) (string, error) {
	text, err := readText(string(w), a.Path)
	return text, refusal(a.Path, err)
}

func (w workspace) write(_ context.Context, a writeArgs) (string, error) {
	if len(a.Content) > maxFileSize {
		return "", refusal(a.Path, errTooLarge)
	}
	root, err := os.OpenRoot(string(w))
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(a.Path), 0o700); err != nil {
		return "", refusal(a.Path, err)
	}
	return "Wrote " + a.Path + ".", refusal(a.Path, root.WriteFile(a.Path, []byte(a.Content), 0o600))
}

// refusal tells the model why it cannot have a file, but not where the folder is.
func refusal(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return refusal(name, pathErr.Err)
	}
	return chat.Refuse("%q: %v", name, err)
}
