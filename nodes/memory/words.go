package memory

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kljensen/snowball/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Text becomes terms here, and not in the database, so that the same query finds
// the same items in each, and no query is ever read as syntax.

// maxWord is how many bytes of a word count.
const maxWord = 64

// textOf returns the strings and numbers of a valid JSON object, one to a line.
// Unless fields is nil, it reads only those members.
func textOf(object jsontext.Value, fields []string) string {
	var lines []string
	wanted := false
	for dec := jsontext.NewDecoder(bytes.NewReader(object)); ; {
		token, err := dec.ReadToken()
		if err != nil {
			return strings.TrimSpace(strings.Join(lines, "\n"))
		}
		if kind := token.Kind(); kind != '"' && kind != '0' {
			continue
		}
		container, count := dec.StackIndex(dec.StackDepth())
		isName := container == '{' && count%2 == 1
		switch {
		case isName && dec.StackDepth() == 1:
			wanted = fields == nil || slices.Contains(fields, token.String())
		case !isName && wanted:
			lines = append(lines, token.String())
		}
	}
}

// wordsOf splits text into words, without case or accents. In scripts that put
// no space between words, each character is one.
func wordsOf(text string) []string {
	var spaced strings.Builder
	for _, r := range cases.Fold().String(norm.NFKD.String(text)) {
		switch {
		case r >= '\u0300' && r <= '\u036f': // the combining accents
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	return strings.Fields(spaced.String())
}

func stem(words []string) []string {
	for i, word := range words {
		words[i] = english.Stem(strings.ToValidUTF8(word[:min(len(word), maxWord)], ""), true)
	}
	return words
}

// queryTerms leaves out words such as "the", unless there are no others.
func queryTerms(text string) []string {
	words := wordsOf(text)
	if telling := slices.DeleteFunc(slices.Clone(words), english.IsStopWord); len(telling) > 0 {
		words = telling
	}
	terms := stem(words)
	slices.Sort(terms)
	return slices.Compact(terms)
}
