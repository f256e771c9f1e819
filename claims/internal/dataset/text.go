package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Text is a Markdown document in numbered sections: the wording or the manual.
type Text []Section

// A Section is the part of a [Text] under one "## N. Title" heading.
type Section struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Body   string `json:"body"`
}

// Section returns section n with its heading.
func (t Text) Section(n int) (string, error) {
	if n < 1 || n > len(t) {
		return "", fmt.Errorf("there is no section %d; the sections are:\n%s", n, t.Contents())
	}
	return fmt.Sprintf("## %d. %s\n\n%s", n, t[n-1].Title, t[n-1].Body), nil
}

// Contents lists the sections, one to a line.
func (t Text) Contents() string {
	lines := make([]string, len(t))
	for i, s := range t {
		lines[i] = fmt.Sprintf("%d. %s", s.Number, s.Title)
	}
	return strings.Join(lines, "\n")
}

var heading = regexp.MustCompile(`(?m)^ {0,3}##[\pZ\t]*(\d+)[\pZ\t]*[.):][\pZ\t]*(\D.*)$`)

func parseText(markdown string) (Text, error) {
	var text Text
	bodies := heading.Split(markdown, -1)[1:]
	for i, match := range heading.FindAllStringSubmatch(markdown, -1) {
		if match[1] != strconv.Itoa(i+1) {
			return nil, fmt.Errorf("found section %s where section %d should be", match[1], i+1)
		}
		text = append(text, Section{i + 1, strings.TrimSpace(match[2]), strings.TrimSpace(bodies[i])})
	}
	if text == nil {
		return nil, errors.New(`no section is headed like "## 1. Title"`)
	}
	return text, nil
}
