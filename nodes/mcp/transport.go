package mcp

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/internal/retryafter"
)

// inherited are the variables that a command gets without being given them.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// grace is how long a command has to exit before it is signalled.
const grace = 2 * time.Second

func (s Server) transport(stderr *tail) sdk.Transport {
	if s.URL != "" {
		client := *cmp.Or(s.HTTPClient, http.DefaultClient)
		endpoint, _ := url.Parse(s.URL) // check has parsed it
		client.Transport = &roundTripper{cmp.Or(client.Transport, http.DefaultTransport), endpoint, s.Headers}
		return &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: &client, DisableStandaloneSSE: true}
	}
	cmd := exec.Command(s.Command, s.Args...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = s.Dir, stderr, grace
	cmd.Env = []string{} // nil would stand for everything
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return &sdk.CommandTransport{Command: cmd, TerminateDuration: grace}
}

// A tail keeps the last lines that a command logged, to explain its failure.
type tail struct {
	mu   sync.Mutex
	text string
	// cut means that the first line has lost its start, and so may begin with
	// the end of a secret, which could not be recognised.
	cut bool
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 2048
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text += string(p); len(t.text) > size {
		t.text, t.cut = t.text[len(t.text)-size:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := t.text
	if t.cut {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}

// A witness sees what the SDK does not report of one operation's HTTP requests.
type witness struct {
	mu sync.Mutex
	// secrets are the credentials that were sent, an HTTPClient's included.
	secrets []string
	// rejection is the status of the last POST, if that was an error.
	rejection *chat.StatusError
}

type witnessKey struct{}

func withWitness(ctx context.Context) (context.Context, *witness) {
	w := new(witness)
	return context.WithValue(ctx, witnessKey{}, w), w
}

func (w *witness) see(resp *http.Response) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, values := range cmp.Or(resp.Request, new(http.Request)).Header {
		w.secrets = append(w.secrets, secretsIn(name, strings.Join(values, ""))...)
	}
	if w.rejection = nil; resp.StatusCode >= http.StatusBadRequest {
		w.rejection = &chat.StatusError{Status: resp.StatusCode, Message: "the server rejected the request", Wait: retryafter.In(resp.Header)}
	}
}

func (w *witness) report() (secrets []string, rejection *chat.StatusError) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.secrets), w.rejection
}

// roundTripper adds a server's headers, to requests for that server only.
type roundTripper struct {
	base     http.RoundTripper
	endpoint *url.URL
	headers  map[string]string
}

func (t *roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == t.endpoint.Scheme && req.URL.Host == t.endpoint.Host {
		req = req.Clone(req.Context())
		for name, value := range t.headers {
			req.Header.Set(name, value)
		}
	}
	resp, err := t.base.RoundTrip(req)
	if w, ok := req.Context().Value(witnessKey{}).(*witness); ok && err == nil && req.Method == http.MethodPost {
		w.see(resp)
	}
	return resp, err
}
