// Package input reads what people save, type and send, and says in plain words
// what is wrong with it.
package input

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// Text decodes a file that was saved as UTF-8, or as UTF-16 with a byte-order
// mark. Its lines end in "\n", whatever they were saved with.
func Text(content []byte) (string, error) {
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), string(content))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", errors.New("not valid UTF-8; save it again as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// File returns the [Text] of the file at path. An error names the file.
func File(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := Text(content)
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}

var lineEnd = regexp.MustCompile(`[ \t\r]+\n`)

// Prose removes the differences that a reader cannot see: no-break spaces, space
// at the end of a line or of the text, and the two ways to write an accent.
func Prose(text string) string {
	text = strings.ReplaceAll(norm.NFC.String(text), "\u00a0", " ")
	if strings.Contains(text, "\n") {
		text = lineEnd.ReplaceAllString(text, "\n")
	}
	return strings.TrimSpace(text)
}

// ID returns an id as it is stored: in capitals, with no space around it. Only
// a person's spelling is forgiven. A program's is not, since a gateway's policy
// that names a claim could otherwise be passed by respelling it.
func ID(typed string) string { return strings.ToUpper(strings.TrimSpace(typed)) }
