// Package content prepares users' text and values to leave the process in a span.
package content

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxText is how many bytes of one text are kept.
const MaxText = 32 << 10

// A Cleaner redacts text. A nil one only clips it.
type Cleaner func(string) string

// Text returns s clipped, redacted and as valid UTF-8.
func (redact Cleaner) Text(s string) string {
	if len(s) > MaxText {
		// Half of an address or a number would not be recognised, so the cut
		// moves back over a last word, and over digits in groups.
		s = s[:MaxText]
		if i := strings.LastIndexFunc(s, unicode.IsSpace); i > MaxText/2 {
			s = strings.TrimRight(s[:i], "0123456789 ")
		}
		s += " [clipped]"
	}
	if redact != nil {
		s = redact(s)
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Value returns a string as [Cleaner.Text] does, and anything else as JSON with
// each text and number in it cleaned.
func (redact Cleaner) Value(v any) string {
	if s, ok := v.(string); ok {
		return redact.Text(s)
	}
	lenient := json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	data, err := json.Marshal(v, lenient, json.Deterministic(true))
	if err != nil {
		return fmt.Sprintf("[a %T that is not JSON]", v)
	}
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(data), lenient), jsontext.NewEncoder(&out, lenient)
	name := ""
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		text, kind := token.String(), token.Kind()
		if kind == '"' || kind == '0' && !strings.Contains(text, ".") { // a fraction's digits are no card's
			if cleaned := redact.member(name, text); cleaned != text {
				token = jsontext.String(cleaned)
			}
		}
		name = ""
		if container, count := dec.StackIndex(dec.StackDepth()); container == '{' && count%2 == 1 && kind == '"' {
			name = text
		}
		_ = enc.WriteToken(token) // it is a token of valid JSON, in its place
	}
	return strings.TrimSpace(out.String())
}

// member cleans the value of an object's member, whose name may be all that shows
// it to be a password. The name is "" for any other text.
func (redact Cleaner) member(name, value string) string {
	if label := name + ": "; redact != nil && name != "" {
		if probe := redact(label + "x"); probe != label+"x" && strings.HasPrefix(probe, label) {
			return probe[len(label):]
		}
	}
	return redact.Text(value)
}
