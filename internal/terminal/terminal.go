// Package terminal prints text as text: stored control characters cannot move
// the cursor or turn a line round.
package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func unsafe(r rune) bool {
	return r != '\n' && r != '\t' && (r < ' ' || r > '~') && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
}

// Safe replaces each control character but newline and tab, and each byte that
// is not UTF-8, by U+FFFD.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		if unsafe(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// OneLine replaces each run of white space by one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Clip shortens text to one line of at most n characters. It reads no more of text than that takes.
func Clip(text string, n int) string {
	var line []rune
	spaced := false
	for _, r := range text {
		if unicode.IsSpace(r) {
			spaced = len(line) > 0
			continue
		}
		if spaced {
			line, spaced = append(line, ' '), false
		}
		if line = append(line, r); len(line) > n {
			return string(line[:max(n-1, 0)]) + "…"
		}
	}
	return string(line)
}

// A Printer writes only [Safe] text.
type Printer struct{ Writer io.Writer }

// Linef prints a formatted line.
func (p Printer) Linef(format string, args ...any) {
	fmt.Fprintln(p.Writer, Safe(fmt.Sprintf(format, args...)))
}

// Table prints rows in columns, each cell on one line. The columns numbered in
// right hold figures, and are aligned to the right.
func (p Printer) Table(indent string, rows [][]string, right ...int) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(OneLine(cell)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if slices.Contains(right, i) {
				fmt.Fprintf(&line, "%*s  ", widths[i], OneLine(cell))
			} else {
				fmt.Fprintf(&line, "%-*s  ", widths[i], OneLine(cell))
			}
		}
		p.Linef("%s", strings.TrimRight(indent+line.String(), " "))
	}
}

// JSON prints v indented. Control characters become escapes, so nothing is lost.
func (p Printer) JSON(v any) error { return p.json(v, jsontext.WithIndent("  ")) }

// JSONLine is [Printer.JSON] on one line.
func (p Printer) JSONLine(v any) error { return p.json(v, jsontext.Multiline(false)) }

func (p Printer) json(v any, layout json.Options) error {
	data, err := json.Marshal(v, json.Deterministic(true), layout)
	if err != nil {
		return err
	}
	// JSON lets DEL, the C1 controls and the bidirectional ones stand in a string.
	escaped := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if unsafe(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	_, err = p.Writer.Write(append(escaped, '\n'))
	return err
}
