package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize limits each file that may be put before a model.
const maxFileSize = 256 << 10

var errTooLarge = fmt.Errorf("it is larger than %d KiB", maxFileSize>>10)

// readText reads a text file in dir, which neither name nor a link can leave.
func readText(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() { // opening a pipe would block
		return "", errors.New("it is not a file")
	}
	file, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()

	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxFileSize:
		return "", errTooLarge
	case !utf8.Valid(data) || slices.Contains(data, 0): // as UTF-16 has without its mark
		return "", errors.New("it is not UTF-8 text")
	}
	return lineEnds.Replace(string(data)), nil
}

// spelled returns a slash-separated name as it is spelled in dir, whatever its letter
// case, so that a folder that works on macOS or Windows works on Linux too.
func spelled(dir, name string) string {
	found := ""
	for part := range strings.SplitSeq(name, "/") {
		entries, _ := os.ReadDir(filepath.Join(dir, found)) // whoever opens the name meets any error again
		i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), part) })
		if i >= 0 {
			part = entries[i].Name()
		}
		found = path.Join(found, part)
	}
	return found
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// The opening --- is left to YAML, so that its errors count lines as an editor does.
var frontMatter = regexp.MustCompile(`(?ms)\A(\s*^---[ \t]*\n.*?)^---[ \t]*$(.*)`)

// readDocument reads a Markdown file, decodes each key of its front matter into the
// field of that name, and returns the body. Other keys are an error if strict is set.
func readDocument(dir, name string, fields map[string]any, strict bool) (body string, err error) {
	text, err := readText(dir, name)
	if err != nil {
		return "", err
	}
	parts := frontMatter.FindStringSubmatch(text)
	if parts == nil {
		return "", errors.New("it must begin with YAML front matter, between two lines of ---")
	}
	var values map[string]yaml.Node
	front := strings.ReplaceAll(parts[1], "\u00a0", " ") // text copied from a page has no-break spaces
	if err := yaml.Unmarshal([]byte(front), &values); err != nil {
		return "", fmt.Errorf("its front matter is not valid (indent with spaces, and quote a value that has a colon): %w", err)
	}
	seen := map[string]bool{}
	for written, value := range values {
		key := strings.ToLower(strings.TrimSpace(written))
		field, known := fields[key]
		switch {
		case seen[key]:
			return "", fmt.Errorf("it has the key %q twice", key)
		case known:
			if err := value.Decode(field); err != nil {
				return "", fmt.Errorf("%s: %w", key, err)
			}
		case strict:
			return "", fmt.Errorf("line %d: the key %q is not one of: %s", value.Line, written, keysOf(fields))
		}
		seen[key] = true
	}
	if body = strings.TrimSpace(parts[2]); body == "" {
		return "", errors.New("it has no instructions after its front matter")
	}
	return body, nil
}

// line is a value whose spacing does not matter.
type line string

func (l *line) UnmarshalText(text []byte) error {
	*l = line(strings.Join(strings.Fields(string(text)), " "))
	return nil
}

// names is a YAML list, or one string with commas or spaces between the names.
type names []string

func (n *names) UnmarshalYAML(node *yaml.Node) error {
	list := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		if err := node.Decode(&list); err != nil {
			return err
		}
	}
	*n = strings.Fields(strings.ReplaceAll(strings.Join(list, " "), ",", " "))
	return nil
}

var validName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// checkHeading applies the agentskills.io rules for a name and a description.
func checkHeading(name, description string) error {
	switch {
	case !validName.MatchString(name) || len(name) > 64:
		return fmt.Errorf("its name %q must be 1 to 64 lower-case letters, digits and single hyphens", name)
	case description == "":
		return errors.New("it has no description, by which a model would know when to use it")
	case utf8.RuneCountInString(description) > 1024:
		return errors.New("its description is longer than 1,024 characters")
	}
	return nil
}
