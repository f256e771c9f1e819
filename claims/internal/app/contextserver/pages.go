package contextserver

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/superstep-go/superstep/claims/data"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/input"
)

// A page is one file, in sections.
type page struct {
	file string
	provenance
	text dataset.Text
}

// A provenance says where a page comes from, and who answers for it.
type provenance struct {
	Source     string `yaml:"source"`
	Owner      string `yaml:"owner"`
	ReviewDate string `yaml:"review_date"`
}

const (
	wordingFile = "policy_wording.md"
	manualFile  = "claims_manual.md"
)

// load reads the folder's context files, or else the built-in ones. The wording
// and the manual are the database's, and have no front matter to say whose they are.
func load(rules dataset.Rulebook, folder fs.FS) ([]page, error) {
	pages := []page{
		{wordingFile, provenance{"Policy administration system", "Underwriting", "2027-12-31"}, rules.Wording},
		{manualFile, provenance{"Claims team wiki", "Claims Operations", "2027-06-30"}, rules.Manual},
	}
	if folder == nil {
		folder = data.Files
	}
	entries, err := fs.ReadDir(folder, "context")
	if errors.Is(err, fs.ErrNotExist) {
		return load(rules, data.Files)
	} else if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := entry.Name()
		if !strings.EqualFold(path.Ext(name), ".md") || strings.HasPrefix(name, ".") {
			continue
		}
		p, err := read(folder, name)
		if err != nil {
			return nil, fmt.Errorf("context/%s: %w", name, err)
		}
		pages = append(pages, p)
	}
	return pages, nil
}

var (
	frontMatter = regexp.MustCompile(`(?s)^\s*---[ \t]*\n(.*?)\n---[ \t]*\n(.*)$`)
	title       = regexp.MustCompile(`^\s*#[ \t].*`)
	heading     = regexp.MustCompile(`(?m)^ {0,3}##[\pZ\t]+(?:\d+\.[\pZ\t]+)?(.+)$`)
)

func read(folder fs.FS, name string) (page, error) {
	p := page{file: name}
	if name == wordingFile || name == manualFile {
		return p, errors.New("this file belongs at the top of the data folder")
	}
	content, err := fs.ReadFile(folder, "context/"+name)
	if err != nil {
		return p, err
	}
	text, err := input.Text(content)
	if err != nil {
		return p, err
	}
	parts := frontMatter.FindStringSubmatch(text)
	if parts == nil {
		return p, errors.New("it must begin with source, owner and review_date, between two lines of ---")
	}
	if err := yaml.Unmarshal([]byte(parts[1]), &p.provenance); err != nil {
		return p, fmt.Errorf("its front matter: %w", err)
	}
	if _, err := time.Parse(time.DateOnly, p.ReviewDate); err != nil || p.Source == "" || p.Owner == "" {
		return p, errors.New("its front matter needs a source, an owner and a review_date written YYYY-MM-DD")
	}
	if p.text = sections(parts[2]); p.text == nil {
		return p, errors.New(`no section is headed like "## Title"`)
	}
	return p, nil
}

// sections numbers headings by their order. What comes before the first is added to it.
func sections(markdown string) (text dataset.Text) {
	bodies := heading.Split(markdown, -1)
	for i, match := range heading.FindAllStringSubmatch(markdown, -1) {
		body := strings.TrimSpace(bodies[i+1])
		if i == 0 {
			body = strings.TrimSpace(title.ReplaceAllString(bodies[0], "")) + "\n\n" + body
		}
		text = append(text, dataset.Section{Number: i + 1, Title: strings.TrimSpace(match[1]), Body: strings.TrimSpace(body)})
	}
	return text
}

// passage returns a section, or for 0 the list of them, under a line that says where it is from.
func (p page) passage(section int) (text string, err error) {
	where := "contents"
	if text = p.text.Contents(); section != 0 {
		where = fmt.Sprint("section ", section)
		text, err = p.text.Section(section)
	}
	return fmt.Sprintf("[%s, %s | source: %s | owner: %s | review by: %s]\n%s", p.file, where, p.Source, p.Owner, p.ReviewDate, text), err
}
