package toolserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

type address struct {
	Address string `json:"address"`
}

func validateEmail(_ context.Context, a address) (string, error) {
	if _, err := parseAddress(a.Address); err != nil {
		return "", err
	}
	return "The address is well formed.", nil
}

func parseAddress(text string) (*mail.Address, error) {
	a, err := mail.ParseAddress(text)
	if err != nil || !strings.Contains(a.Address[strings.LastIndex(a.Address, "@"):], ".") {
		return nil, chat.Refuse("%q is not one address of the form name@example.com", text)
	}
	return a, nil
}

type email struct {
	To      string `json:"to"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// An outbox is a folder with a file for each email.
type outbox string

// send names the file after the call's idempotency key, so that a call which is
// repeated after a crash finds its email already there.
func (o outbox) send(ctx context.Context, e email) (string, error) {
	to, err := parseAddress(e.To)
	if err != nil {
		return "", err
	}
	caller := ""
	if token := auth.TokenInfoFromContext(ctx); token != nil {
		caller = token.UserID
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q", caller, mcp.IdempotencyKey(ctx)))

	if err := os.MkdirAll(string(o), 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(string(o), ".draft")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintf(draft, "From: fitness@example.com\nTo: %s\nDate: %s\nSubject: %s\nContent-Type: text/plain; charset=utf-8\n\n%s",
		to, time.Now().Format(time.RFC1123Z), mime.QEncoding.Encode("utf-8", e.Subject), e.Body)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	// A link appears whole or not at all, and never replaces a file.
	if err := os.Link(draft.Name(), filepath.Join(string(o), fmt.Sprintf("%x.eml", id[:16]))); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return "Sent to " + to.Address + ".", nil
}
