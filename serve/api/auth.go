package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/superstep-go/superstep/serve/internal/loopback"
	"github.com/superstep-go/superstep/serve/worker"
)

// An Authenticator names the caller of a request. Whatever a caller creates belongs
// to that name. An error or an empty name is a 401. The error's text goes to the log,
// unless [worker.Public] marks it for the caller.
type Authenticator func(*http.Request) (caller string, err error)

// Anonymous is the name that [Open] and [Loopback] give to every caller. The limits on a
// caller's runs and streams do not apply to it.
const Anonymous = "anonymous"

// Open is an [Authenticator] that admits anyone who can reach the server, as [Anonymous].
func Open(*http.Request) (string, error) { return Anonymous, nil }

// Loopback is an [Authenticator] that admits programs on this machine, as [Anonymous]. It
// refuses a request that a proxy has marked as forwarded, and one whose Host is not a loopback
// name, which stops DNS rebinding.
func Loopback(r *http.Request) (string, error) {
	if !loopback.Request(r) {
		return "", worker.Public(errors.New("this server is open only to callers on its own machine"))
	}
	return Anonymous, nil
}

// LoopbackOrigin is a [Config.AllowOrigin] for pages served from this machine.
func LoopbackOrigin(origin string) bool {
	u, err := url.Parse(origin)
	return err == nil && loopback.Host(u.Host)
}

// Keys admits the callers who send their key, as X-Api-Key or as a bearer token. keys maps
// each caller's name to that caller's key. A key that is empty, or that two callers share,
// admits nobody. Keys are compared in constant time.
func Keys(keys map[string]string) Authenticator {
	type entry struct {
		caller string
		digest [sha256.Size]byte
	}
	var entries []entry
	for caller, key := range keys {
		entries = append(entries, entry{caller, sha256.Sum256([]byte(strings.TrimSpace(key)))})
	}
	return func(r *http.Request) (string, error) {
		key := r.Header.Get("X-Api-Key")
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); key == "" && strings.EqualFold(scheme, "Bearer") {
			key = strings.TrimSpace(token)
		}
		digest := sha256.Sum256([]byte(key))
		found, matches := 0, 0
		for i := range entries {
			match := subtle.ConstantTimeCompare(digest[:], entries[i].digest[:])
			found, matches = subtle.ConstantTimeSelect(match, i, found), matches+match
		}
		if key == "" || matches != 1 {
			return "", worker.Public(errors.New("the API key is missing or wrong"))
		}
		return entries[found].caller, nil
	}
}
