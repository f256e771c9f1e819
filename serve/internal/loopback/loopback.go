// Package loopback tells this machine's requests from others.
package loopback

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Request reports whether r comes from this machine, through no proxy that says so,
// and names it. Checking the name stops a site that has pointed its own at 127.0.0.1.
func Request(r *http.Request) bool {
	forwarded := r.Header.Get("Forwarded") + r.Header.Get("X-Forwarded-For") + r.Header.Get("X-Real-Ip")
	return Host(r.RemoteAddr) && Host(r.Host) && forwarded == ""
}

// Host reports whether a host, with or without a port, is this machine.
func Host(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
