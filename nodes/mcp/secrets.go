package mcp

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// secretName matches the name of a variable, header, parameter or flag that
// holds a credential.
var secretName = regexp.MustCompile(
	`(?i)(key|token|secret|password|passwd|passphrase|auth|authorization|credentials?|cookie|signature|[_-](pass|pwd|pat)|^sig)$`)

// minSecret keeps a setting such as USE_AUTH=true from erasing a common word.
const minSecret = 8

// secretsIn returns the credentials in a named value: all of it, or parts of a URL.
func secretsIn(name, value string) []string {
	var found []string
	if secretName.MatchString(name) {
		found = append(found, strings.TrimSpace(value))
		if _, token, ok := strings.Cut(value, " "); ok { // as in "Bearer token"
			found = append(found, strings.TrimSpace(token))
		}
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		if password, ok := u.User.Password(); ok {
			found = append(found, password, u.User.String(),
				base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		}
		for name, values := range u.Query() {
			found = append(found, secretsIn(name, values[0])...)
		}
	}
	return slices.DeleteFunc(found, func(secret string) bool { return len(secret) < minSecret })
}

func (s Server) secrets() []string {
	found := slices.Concat(s.Secrets, secretsIn("", s.URL))
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for name, value := range table {
			found = append(found, secretsIn(name, value)...)
		}
	}
	flag := ""
	for _, arg := range s.Args {
		name, value, _ := strings.Cut(arg, "=")
		found = slices.Concat(found, secretsIn(flag, arg), secretsIn(name, value))
		if flag = ""; arg == name && strings.HasPrefix(arg, "-") {
			flag = arg
		}
	}
	return found
}

// redactor replaces each secret, also as JSON or a URL would spell it.
func redactor(secrets []string) *strings.Replacer {
	var forms []string
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		quoted, _ := jsontext.AppendQuote(nil, secret) // invalid UTF-8 is replaced, as a server would
		forms = append(forms, secret, string(quoted[1:len(quoted)-1]), url.QueryEscape(secret))
	}
	// The longest goes first, or a secret that begins another would leave its end.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, "[REDACTED]")
	}
	return strings.NewReplacer(pairs...)
}

// A redactedError has the identity of its cause, and a text that is safe to store
// and to print.
type redactedError struct {
	text  string
	cause error
}

func redactError(r *strings.Replacer, err error) error {
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	text := err.Error()
	if failed, ok := errors.AsType[*url.Error](err); ok { // some services' key is the path of their URL
		if u, err := url.Parse(failed.URL); err == nil {
			text = strings.ReplaceAll(text, failed.URL, u.Scheme+"://"+u.Host)
		}
	}
	return &redactedError{strings.Map(printable, r.Replace(text)), err}
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
