package baseline

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
)

// typewriter undoes the typography that would hide a word from a pattern.
var typewriter = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "’", "'")

// words matches any of the alternatives as whole words, in any letter case.
func words(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:` + alternatives + `)\b`)
}

var (
	sentenceEnd = regexp.MustCompile(`[.;!?](?:\s+|$)|\n`)
	negation    = words(`no|not|never|without|denies|nothing|non|\w+n't`)
)

// affirming returns the sentences in which a match has no negation before it.
func affirming(text string, re *regexp.Regexp) (sentences []string) {
	for _, sentence := range sentenceEnd.Split(text, -1) {
		if at := re.FindStringIndex(sentence); at != nil && !negation.MatchString(sentence[:at[0]]) {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

func says(text string, re *regexp.Regexp) bool { return len(affirming(text, re)) > 0 }

var dollars = regexp.MustCompile(`\$ ?(\d[\d,]*(?:\.\d\d?)?)`)

func amounts(text string) (found []money.Cents) {
	for _, match := range dollars.FindAllStringSubmatch(text, -1) {
		var amount money.Cents
		if amount.UnmarshalJSON([]byte(strings.ReplaceAll(match[1], ",", ""))) == nil {
			found = append(found, amount)
		}
	}
	return found
}

var duration = regexp.MustCompile(`(?i)\b(\d{1,3}(?:\.\d+)?)[ -]?(?:hours?|hrs?|h)\b(?:,? (?:and )?(\d{1,2}) ?(?:minutes?|mins?|m)\b)?`)

// durations returns the lengths of time in the text, in hours.
func durations(text string) (found []float64) {
	for _, match := range duration.FindAllStringSubmatch(text, -1) {
		hours, _ := strconv.ParseFloat(match[1], 64)
		minutes, _ := strconv.ParseFloat(match[2], 64)
		found = append(found, hours+minutes/60)
	}
	return found
}

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`

var date = regexp.MustCompile(`(?i)\b(?:(\d{4}-\d\d-\d\d)|(?:(\d\d?) ` + month + `|` + month + ` (\d\d?))(?:,? (\d{4}))?)\b`)

// dates returns the dates in the text. One without a year is in the year of near.
func dates(text string, near dataset.Date) (found []dataset.Date) {
	for _, m := range date.FindAllStringSubmatch(text, -1) {
		if m[6] == "" {
			m[6], _, _ = strings.Cut(string(near), "-")
		}
		if m[1] != "" {
			found = append(found, dataset.Date(m[1]))
		} else if day, err := time.Parse("2 Jan 2006", m[2]+m[5]+" "+m[3]+m[4]+" "+m[6]); err == nil {
			found = append(found, dataset.Date(day.Format(time.DateOnly)))
		}
	}
	return found
}

var numbers = []string{"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"}

// count returns the number that a pattern's first group captures, or 1.
func count(text string, re *regexp.Regexp) int {
	match := re.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 1
	}
	n, _ := strconv.Atoi(match[1])
	return max(1, n, slices.Index(numbers, match[1])+1)
}

var (
	quantity = regexp.MustCompile(`^(\d\d?|[a-z]+) `)
	nights   = regexp.MustCompile(`\b(\w+) nights?\b`)
)
