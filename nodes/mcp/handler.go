package mcp

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// An Authenticator admits a request, and returns the context in which its tool
// runs: the request's, with the caller's identity added if tools need it.
type Authenticator func(*http.Request) (context.Context, error)

// Anyone is an [Authenticator] that admits every request.
func Anyone(r *http.Request) (context.Context, error) { return r.Context(), nil }

// BearerToken admits the requests that carry token, and none if it is empty.
func BearerToken(token string) Authenticator {
	want := sha256.Sum256([]byte(token))
	return func(r *http.Request) (context.Context, error) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(given))
		if token == "" || !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			return nil, errors.New("mcp: the bearer token is missing or wrong")
		}
		return r.Context(), nil
	}
}

// Handler serves Streamable HTTP to the callers that authenticate admits, and
// answers others with 401. It keeps no sessions, so any replica can take any
// request, and it refuses a browser's requests from other sites. A request that
// arrives on a loopback address must name a loopback host, against DNS rebinding.
// It panics if authenticate is nil.
func Handler(server *sdk.Server, authenticate Authenticator) http.Handler {
	if authenticate == nil {
		panic("mcp: Handler needs an Authenticator; mcp.Anyone admits all callers")
	}
	serve := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, err := authenticate(r)
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, http.StatusText(http.StatusUnauthorized), http.StatusUnauthorized)
			return
		}
		serve.ServeHTTP(w, r.WithContext(ctx))
	}))
}
