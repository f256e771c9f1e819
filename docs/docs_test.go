// Package docs_test keeps the manual true: its Go code is code that compiles, and
// its links lead somewhere.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var repository = os.DirFS("..")

// read returns the contents of the repository's files that end in suffix.
func read(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (d.Name() == ".git" || d.Name() == "node_modules" || d.Name() == "testdata"):
			return fs.SkipDir
		case d.IsDir() || !strings.HasSuffix(name, suffix):
			return nil
		}
		data, err := fs.ReadFile(repository, name)
		files[name] = string(data)
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

func withoutSpacing(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestGoCodeIsAnExcerptOfCompiledCode(t *testing.T) {
	var all strings.Builder
	for _, code := range read(t, ".go") {
		all.WriteString(withoutSpacing(code) + "\n")
	}
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```")
	for name, page := range read(t, ".md") {
		for _, block := range blocks.FindAllStringSubmatch(page, -1) {
			if !strings.Contains(all.String(), withoutSpacing(block[1])) {
				t.Errorf("%s has Go code that is in no Go file:\n%s", name, block[1])
			}
		}
	}
}

func TestLinksLeadToFiles(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	links := regexp.MustCompile(`\]\(([^)#:\s]+)(?:#[^)]*)?\)`)
	for name, page := range read(t, ".md") {
		for _, link := range links.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			_, err := fs.Stat(repository, path.Join(path.Dir(name), link[1]))
			assert.NoError(t, err, "a link in %s", name)
		}
	}
}
