package nodes

import (
	"regexp"
	"strings"
)

// redactions apply in order: secrets first, since one may contain what looks like
// an address or a number. A pattern's first group is context, and is kept.
var redactions = []struct {
	label   string
	pattern *regexp.Regexp
}{
	{"[KEY]", regexp.MustCompile(`()(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z))`)},
	{"[KEY]", regexp.MustCompile(`()\b(?:(?:sk|pk|rk)[-_][\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[a-z]-[\w-]{10,}|` +
		`(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|eyJ[\w-]+\.[\w-]+\.[\w-]*)`)},
	{"[KEY]", regexp.MustCompile(`(?i)(\bbearer\s+)[\w.~+/=-]{16,}`)},
	{"[KEY]@", regexp.MustCompile(`(://[^\s:/@]*:)[^\s/]+@`)},
	{"[KEY]", regexp.MustCompile(`(?i)((?:password|passwd|secret|(?:api|access|secret)[ _-]?key|token)["']?\s*[:=]\s*)(?:"[^"\n]*"|'[^'\n]*'|\[KEY\]|\S+)`)},
	{"[EMAIL]", regexp.MustCompile(`()[\pL\pN._%+'-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)+`)},
	{"[IBAN]", regexp.MustCompile(`()\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b`)},
	{"[SSN]", regexp.MustCompile(`()\b\d{3}-\d\d-\d{4}\b`)},
	{"[PHONE]", regexp.MustCompile(`()(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}|\b0\d{4} \d{6}|\b0\d\d \d{4} \d{4})\b`)},
}

// Redact replaces personal data and credentials in text with labels such as
// [EMAIL]. It knows e-mail addresses, phone numbers, payment cards, IBANs, US
// social security numbers, passwords that are labelled as such, and the common
// forms of API key and token. It goes by form, so it misses names and street
// addresses.
//
// Redact text before it is written to the state: a thread's history keeps every write.
func Redact(text string) string {
	for _, r := range redactions {
		text = r.pattern.ReplaceAllString(text, "${1}"+r.label)
	}
	return digitGroups.ReplaceAllStringFunc(text, redactCards)
}

var digitGroups = regexp.MustCompile(`\b\d{4,}(?:[ -]\d{2,})*\b`)

// redactCards replaces the card numbers within groups of digits, which may also
// hold a year before one or a security code after it.
func redactCards(run string) string {
	var out strings.Builder
	for run != "" {
		n := cardLength(run)
		if n > 0 {
			out.WriteString("[CARD]")
		} else {
			if n = strings.IndexAny(run, " -") + 1; n == 0 {
				n = len(run)
			}
			out.WriteString(run[:n])
		}
		run = run[n:]
	}
	return out.String()
}

var cardForm = regexp.MustCompile(`^[2-6](?:\d{12,18}|\d{3}[ -]\d{6}[ -]\d{4,5}|\d{3}(?:[ -]\d{4}){3})\b`)

// cardLength returns the length of the card number that opens text, or 0. The
// Luhn check tells it from nine in ten other numbers of the same form.
func cardLength(text string) int {
	card := cardForm.FindString(text)
	total, double := 0, false
	for i := len(card) - 1; i >= 0; i-- {
		if card[i] < '0' {
			continue
		}
		digit := int(card[i] - '0')
		if double {
			digit = digit*2/10 + digit*2%10
		}
		total, double = total+digit, !double
	}
	if total%10 != 0 {
		return 0
	}
	return len(card)
}
