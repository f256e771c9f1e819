package nodes

import (
	"regexp"
	"strings"
	"sync"
)

// Redact replaces personal data and credentials in text with labels such as [EMAIL]. It knows
// e-mail addresses, phone numbers, payment cards, IBANs, US social security numbers, passwords
// that are labelled as such, and the common forms of API key and token. It matches patterns,
// so it misses names and street addresses.
//
// Redact text before it is written to the state: a thread's history keeps every write.
func Redact(text string) string {
	// Secrets go first, since one may contain what looks like an address or a number.
	// Patterns are slow, so each is shown only the text in which it could match.
	if strings.Contains(text, "PRIVATE KEY-----") {
		text = privateKey(text)
	}
	text = keyBytes.rewrite(text, isLong, knownKey)
	if strings.Contains(strings.ToLower(text), "bearer") {
		text = bearerToken(text)
	}
	text = urlBytes.rewrite(text, hasAt, urlPassword)
	if namesSecret(text) {
		text = namedSecret(text)
	}
	text = emailBytes.rewrite(text, hasAt, email)
	return numberBytes.rewrite(text, hasManyDigits, func(run string) string {
		return digitGroups.ReplaceAllStringFunc(phone(ssn(iban(run))), redactCards)
	})
}

var (
	privateKey = labelling("[KEY]", `()(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z))`)
	knownKey   = labelling("[KEY]", `()\b(?:(?:sk|pk|rk)[-_][\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[a-z]-[\w-]{10,}|`+
		`(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|eyJ[\w-]+\.[\w-]+\.[\w-]*)`)
	bearerToken = labelling("[KEY]", `(?i)(\bbearer\s+)[\w.~+/=-]{16,}`)
	urlPassword = labelling("[KEY]@", `(://[^\s:/@]*:)[^\s/]+@`)
	namedSecret = labelling("[KEY]", `(?i)((?:password|passwd|secret|(?:api|access|secret)[ _-]?key|token)["']?\s*[:=]\s*)(?:"[^"\n]*"|'[^'\n]*'|\[KEY\]|\S+)`)
	email       = labelling("[EMAIL]", `()[\pL\pN._%+'-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)+`)
	iban        = labelling("[IBAN]", `()\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b`)
	ssn         = labelling("[SSN]", `()\b\d{3}-\d\d-\d{4}\b`)
	phone       = labelling("[PHONE]", `()(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}|\b0\d{4} \d{6}|\b0\d\d \d{4} \d{4})\b`)
)

// labelling returns a function that replaces each match of pattern with label. The
// pattern's first group is context, and is kept.
func labelling(label, pattern string) func(string) string {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return func(text string) string { return compiled().ReplaceAllString(text, "${1}"+label) }
}

// An alphabet holds every byte that a pattern's matches can have.
type alphabet [256]bool

var (
	keyBytes    = alphabetOf(`[\w.-]`)
	urlBytes    = alphabetOf(`\S`)
	emailBytes  = alphabetOf(`[\w.%+'@-]|[^[:ascii:]]`)
	numberBytes = alphabetOf(`[\dA-Z .()+-]`)
)

func alphabetOf(class string) (a alphabet) {
	compiled := regexp.MustCompile(class)
	for b := range a {
		a[b] = compiled.Match([]byte{byte(b)})
	}
	return a
}

// rewrite applies replace to each run of a's bytes that is likely to hold a match.
// replace also gets the byte on either side, which decides whether a word ends there.
func (a *alphabet) rewrite(text string, likely func(string) bool, replace func(string) string) string {
	const shortest = 5 // a@b.c
	var out strings.Builder
	done := 0
	for end := 0; end < len(text); end++ {
		start := end
		for end < len(text) && a[text[end]] {
			end++
		}
		if end-start >= shortest && likely(text[start:end]) {
			before, after := min(1, start), min(1, len(text)-end)
			replaced := replace(text[start-before : end+after])
			out.WriteString(text[done:start])
			out.WriteString(replaced[before : len(replaced)-after])
			done = end
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func isLong(run string) bool { return len(run) >= len("xoxb-0123456789") }
func hasAt(run string) bool  { return strings.IndexByte(run, '@') >= 0 }

func hasManyDigits(run string) bool {
	digits := 0
	for i := range len(run) {
		if '0' <= run[i] && run[i] <= '9' {
			digits++
		}
	}
	return digits >= 8 // the shortest phone number
}

// namesSecret reports whether a colon or an equals sign follows a word such as "password".
func namesSecret(text string) bool {
	for i := strings.IndexAny(text, ":="); i >= 0; i = strings.IndexAny(text, ":=") {
		label := strings.TrimRight(text[:i], "\"' \t\n\f\r")
		for _, word := range []string{"password", "passwd", "secret", "key", "token"} {
			if strings.EqualFold(label[max(0, len(label)-len(word)):], word) {
				return true
			}
		}
		text = text[i+1:]
	}
	return false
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
