package toolserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/mcp"
)

func TestBMI(t *testing.T) {
	for weight, want := range map[float64]index{73.6: {18.4, "underweight"}, 74: {18.5, "healthy"}, 100: {25, "overweight"}, 120: {30, "obese"}} {
		got, err := calculateBMI(t.Context(), body{200, weight})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := calculateBMI(t.Context(), body{1.8, 77})
	assert.ErrorContains(t, err, "check the units")
}

func TestOnlyVisibleTextIsKept(t *testing.T) {
	for _, hidden := range []string{
		`<!-- x -->`, `<script>x</script>`, `<p hidden>x</p>`, `<p aria-hidden="TRUE">x</p>`, `<img alt="x">`,
		`<p style="margin: 0; DISPLAY : none !important"><b>x</b></p>`, `<p style="font-size:0">x</p>`, `<p style="opacity: 0.0">x</p>`,
		`<p style="position:absolute;left:-9999px">x</p>`, `<p style="color:#FFF">x</p>`, "\u200b\U000E0078\x1b",
		`<style>@media screen { h1, #a > i { visibility: hidden } }</style><p id="a"><i>x</i></p>`,
	} {
		text, err := visibleText(`<h2>Walk</h2><p style="opacity:0.9;background-color:white">E<b>at</b> &amp; rest</p>` + hidden)
		require.NoError(t, err)
		assert.Equal(t, "Walk Eat & rest", text, hidden)
	}
}

func TestAnEmailHasOneRecipientAndNoSmuggledHeader(t *testing.T) {
	dir := t.TempDir()
	for _, to := range []string{"sam", "sam@localhost", "a@example.com, b@example.com", "a@example.com\nBcc: b@example.com"} {
		_, err := outbox(dir).send(t.Context(), email{To: to})
		assert.ErrorContains(t, err, "is not one address")
	}
	_, err := outbox(dir).send(t.Context(), email{To: "sam@example.com", Subject: "Hi\nBcc: b@example.com"})
	require.NoError(t, err)

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	file, err := os.Open(filepath.Join(dir, entries[0].Name()))
	require.NoError(t, err)
	defer file.Close()
	message, err := mail.ReadMessage(file)
	require.NoError(t, err)
	assert.Equal(t, "<sam@example.com>", message.Header.Get("To"))
	assert.Empty(t, message.Header.Get("Bcc"))
}

func TestOAuthAdmitsOnlyALiveTokenForThisServer(t *testing.T) {
	const resource = "https://tools.example.com/mcp"
	newKey := func() *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		return key
	}
	key := newKey()
	provider := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}},
		Algorithms: []string{oidc.ES256},
	}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)

	handler, err := Handler(t.TempDir(), mcp.Anyone)
	require.NoError(t, err)
	handler, err = RequireOAuth(t.Context(), issuer.URL, resource, handler)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()

	connect := func(key *ecdsa.PrivateKey, audience string, life time.Duration) error {
		claims := fmt.Sprintf(`{"iss":%q,"aud":%q,"sub":"sam","exp":%d}`, issuer.URL, audience, time.Now().Add(life).Unix())
		headers := map[string]string{"Authorization": "Bearer " + oidctest.SignIDToken(key, "k", oidc.ES256, claims)}
		client, err := mcp.Connect(t.Context(), mcp.Config{"fitness": {URL: server.URL + "/mcp", Headers: headers}})
		if err != nil {
			return err
		}
		return client.Close()
	}
	assert.NoError(t, connect(key, resource, time.Hour))
	assert.Error(t, connect(key, resource, -time.Hour))
	assert.Error(t, connect(key, "https://other.example.com", time.Hour))
	assert.Error(t, connect(newKey(), resource, time.Hour))

	const metadata = "/.well-known/oauth-protected-resource/mcp"
	refused, err := server.Client().Post(server.URL+"/mcp", "application/json", nil)
	require.NoError(t, err)
	assert.Equal(t, 401, refused.StatusCode)
	assert.Contains(t, refused.Header.Get("WWW-Authenticate"), "https://tools.example.com"+metadata)
	assert.HTTPBodyContains(t, handler.ServeHTTP, "GET", metadata, nil, issuer.URL)
}
