// Slack files a Jira ticket when someone mentions the bot, and replies in the thread.
//
// Without --addr it runs against stand-ins: Slack delivers an event twice, and Jira
// creates the ticket but answers with an error. With --addr it serves Slack's Events
// API, and needs SLACK_SIGNING_SECRET, SLACK_BOT_TOKEN, JIRA_URL, JIRA_EMAIL,
// JIRA_API_TOKEN and JIRA_PROJECT. A ticket is filed twice only if it takes Jira's
// search more than two minutes to show the first.
//
// It follows an offline script unless OPENROUTER_API_KEY or OPENAI_BASE_URL is set.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/slack-go/slack"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/nodes/chat"
)

var (
	addr = flag.String("addr", "", "serve on this address, in place of the demonstration")
	db   = flag.String("db", "slack.db", "where a server keeps its events")
)

// start returns a handler that works in the background. stop waits for that work.
func start(d desk, store checkpoint.Store, signingSecret string) (h *handler, stop func(), err error) {
	g, err := d.compile(store)
	if err != nil {
		return nil, nil, err
	}
	h = &handler{signingSecret: signingSecret, tickets: g}
	ctx, cancel := context.WithCancel(context.Background())
	h.working.Go(func() { h.sweep(ctx, d.settle/10) })
	return h, func() { cancel(); h.working.Wait() }, nil
}

func demonstrate(ctx context.Context, out io.Writer, model chat.Model) error {
	services := newStandIn()
	defer services.Close()
	h, stop, err := start(services.desk(model), checkpoint.NewMemory(), "secret")
	if err != nil {
		return err
	}
	defer stop()

	fmt.Fprintln(out, "A forged event:  ", deliver(h, "guess", time.Now(), sampleEvent).Code)
	fmt.Fprintln(out, "A mention:       ", deliver(h, "secret", time.Now(), sampleEvent).Code)
	select {
	case post := <-services.posts:
		fmt.Fprintf(out, "Posted to Slack:  %q\n", post)
	case <-ctx.Done():
		return ctx.Err()
	}
	fmt.Fprintln(out, "The same again:  ", deliver(h, "secret", time.Now(), sampleEvent).Code)
	stop()
	fmt.Fprintln(out, "Tickets in Jira: ", services.ticketCount())
	return nil
}

func serve(ctx context.Context, out io.Writer, model chat.Model) error {
	var missing []string
	env := func(name string) string {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			missing = append(missing, name)
		}
		return value
	}
	secret, d := env("SLACK_SIGNING_SECRET"), desk{
		model:  model,
		slack:  slack.New(env("SLACK_BOT_TOKEN")),
		jira:   jira{env("JIRA_URL"), env("JIRA_EMAIL"), env("JIRA_API_TOKEN"), env("JIRA_PROJECT")},
		settle: 2 * time.Minute,
	}
	if missing != nil {
		return fmt.Errorf("to serve, set %s", strings.Join(missing, ", "))
	}
	store, err := sqlite.Open(ctx, *db)
	if err != nil {
		return err
	}
	defer store.Close()
	h, stop, err := start(d, store, secret)
	if err != nil {
		return err
	}
	defer stop()
	return demo.Serve(ctx, out, *addr, h)
}

// script makes a summary of the message's own words, so it serves for any message.
var script = chat.NewModel("offline script", func(_ context.Context, req chat.Request) (chat.Message, error) {
	summary, err := json.Marshal(object{"summary": userMention.ReplaceAllString(req.Messages[0].Text, "")})
	return chat.Assistant(string(summary)), err
})

var userMention = regexp.MustCompile(`<@\w+>`)

func main() {
	demo.Main(script, func(ctx context.Context, out io.Writer, model chat.Model) error {
		if *addr != "" {
			return serve(ctx, out, model)
		}
		return demonstrate(ctx, out, model)
	})
}
