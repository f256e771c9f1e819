package inspector

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard keeps out other machines, and other sites that are open in the user's browser.
func (in *inspector) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		if !isLocal(r) && !slices.Contains(in.hosts, hostname(r.Host)) {
			http.Error(w, "The inspector answers only its own machine, as localhost. inspector.WithHosts admits other names.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isLocal reports whether a request comes from this machine, through no proxy,
// and names it. Checking the name stops a site that has pointed its own at 127.0.0.1.
func isLocal(r *http.Request) bool {
	host := hostname(r.Host)
	return (host == "localhost" || isLoopback(host)) && isLoopback(hostname(r.RemoteAddr)) &&
		r.Header.Get("Forwarded") == "" && r.Header.Get("X-Forwarded-For") == ""
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}

func hostname(hostport string) string {
	return strings.ToLower((&url.URL{Host: hostport}).Hostname())
}
