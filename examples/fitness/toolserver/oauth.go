package toolserver

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// RequireOAuth lets through only the requests whose bearer token is an unexpired JWT,
// from issuer, with resource as its audience. resource is the server's public URL.
// Others get a 401 that tells them where to find the issuer (RFC 9728).
func RequireOAuth(ctx context.Context, issuer, resource string, next http.Handler) (http.Handler, error) {
	metadata, err := url.Parse(resource)
	if err != nil || metadata.Host == "" {
		return nil, fmt.Errorf("the resource %q is not a URL, such as https://tools.example.com/mcp", resource)
	}
	metadata.Path = "/.well-known/oauth-protected-resource" + strings.TrimSuffix(metadata.Path, "/")
	provider, err := oidc.NewProvider(ctx, issuer)
	if err != nil {
		return nil, fmt.Errorf("the OAuth issuer: %w", err)
	}
	verifier := provider.Verifier(&oidc.Config{ClientID: resource})
	verify := func(ctx context.Context, raw string, _ *http.Request) (*auth.TokenInfo, error) {
		token, err := verifier.Verify(ctx, raw)
		if err != nil {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: token.Subject, Expiration: token.Expiry}, nil
	}

	mux := http.NewServeMux()
	mux.Handle(metadata.EscapedPath(), auth.ProtectedResourceMetadataHandler(
		&oauthex.ProtectedResourceMetadata{Resource: resource, AuthorizationServers: []string{issuer}}))
	mux.Handle("/", auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{ResourceMetadataURL: metadata.String()})(next))
	return mux, nil
}
