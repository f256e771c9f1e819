package main

import (
	"cmp"
	"context"
	"errors"
	"html"
	"io"
	"log"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/slack-go/slack"

	"github.com/superstep-go/superstep/graph"
)

// A handler takes requests from Slack's Events API. Slack wants an answer in three
// seconds and otherwise delivers the event again, so the work is done afterwards.
type handler struct {
	signingSecret string
	tickets       *graph.Graph[state]
	working       sync.WaitGroup
}

type delivery struct {
	Type      string `json:"type"`
	Challenge string `json:"challenge"`
	EventID   string `json:"event_id"`
	Event     struct {
		Type     string `json:"type"`
		BotID    string `json:"bot_id"`
		Channel  string `json:"channel"`
		Text     string `json:"text"`
		TS       string `json:"ts"`
		ThreadTS string `json:"thread_ts"`
	} `json:"event"`
}

// eventID also keeps the id fit for a label, and for a query in JQL.
var eventID = regexp.MustCompile(`^\w{1,64}$`)

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil {
		http.Error(w, "the body is cut short or larger than 1 MiB", http.StatusBadRequest)
		return
	}
	if h.verify(r.Header, body) != nil {
		http.Error(w, "the signature is wrong, or more than five minutes old", http.StatusUnauthorized)
		return
	}
	var d delivery
	err = json.Unmarshal(body, &d, jsontext.AllowInvalidUTF8(true))
	switch e := d.Event; {
	case err == nil && d.Type == "url_verification":
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, d.Challenge)
	case e.Type != "" && e.Type != "app_mention", e.BotID != "": // ignored, whatever its shape
	case err != nil || !eventID.MatchString(d.EventID):
		http.Error(w, "the body is not an event", http.StatusBadRequest)
	default:
		m := mention{EventID: d.EventID, Channel: e.Channel, Thread: cmp.Or(e.ThreadTS, e.TS), Text: html.UnescapeString(e.Text)}
		if err := h.accept(context.WithoutCancel(r.Context()), m); err != nil {
			log.Print(err)
			http.Error(w, "the event was not stored", http.StatusServiceUnavailable)
		}
	}
}

func (h *handler) verify(header http.Header, body []byte) error {
	verifier, err := slack.NewSecretsVerifier(header, h.signingSecret)
	if err != nil {
		return err
	}
	_, _ = verifier.Write(body) // a hash never fails
	return verifier.Ensure()
}

// accept stores the event, so that it outlives a crash, and starts work on it. The event's
// id names both the thread and the request, so a second delivery applies nothing.
func (h *handler) accept(ctx context.Context, m mention) error {
	beforeAnyStep := make(chan struct{})
	close(beforeAnyStep)
	thread := h.tickets.Thread(m.EventID)
	_, err := thread.Invoke(ctx, func(s *state) { s.Mention.Set(m) }, graph.WithRequestID(m.EventID), graph.WithDrain(beforeAnyStep))
	if errors.Is(err, graph.ErrBusy) {
		_, err = thread.State(ctx) // another delivery has it, and may have stored it
		return err
	} else if err != nil {
		return err
	}
	h.working.Go(func() {
		if _, err := thread.Recover(ctx); err != nil && !errors.Is(err, graph.ErrBusy) {
			log.Printf("%q", err)
		}
	})
	return nil
}

// sweep runs the threads that have slept enough, or whose process died, until ctx ends.
func (h *handler) sweep(ctx context.Context, every time.Duration) {
	for tick := time.Tick(every); ; {
		if _, err := h.tickets.Recover(context.WithoutCancel(ctx), graph.WithDrain(ctx.Done())); err != nil {
			log.Printf("%q", err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}
