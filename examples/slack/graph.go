package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/slack-go/slack"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/terminal"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// A mention is a Slack message that names the bot.
type mention struct{ EventID, Channel, Thread, Text string }

type state struct {
	Mention graph.Value[mention]
	Summary graph.Value[string]
	Tries   graph.Value[int]
	Ticket  graph.Value[string]
}

// A desk turns mentions into tickets.
type desk struct {
	model chat.Model
	slack *slack.Client
	jira  jira
	// settle is how long a new ticket may take to show in Jira's search.
	settle time.Duration
}

const maxTries = 5

func (d desk) compile(store checkpoint.Store) (*graph.Graph[state], error) {
	b := graph.New[state]("tickets")
	b.AddNode("summarize", d.summarize, graph.Retry{Attempts: 3}, graph.OnError(useOpeningWords))
	b.AddNode("file", d.file, graph.OnError(countFailure))
	b.AddNode("wait", func(ctx context.Context, _ *state) error { return graph.Sleep(ctx, d.settle) })
	b.AddNode("reply", d.reply, graph.Retry{Attempts: 5})
	b.AddEdge(graph.Start, "summarize")
	b.AddEdge("summarize", "file")
	b.AddConditionalEdges("file", func(_ context.Context, s *state) (string, error) {
		if s.Ticket.Get() == "" && s.Tries.Get() < maxTries {
			return "wait", nil
		}
		return "reply", nil
	}, "wait", "reply")
	b.AddEdge("wait", "file")
	b.AddEdge("reply", graph.End)
	return b.Compile(graph.WithCheckpointer(store), graph.WithNodeDefaults(graph.Timeout(time.Minute)))
}

func (d desk) summarize(ctx context.Context, s *state) error {
	type title struct {
		Summary string `json:"summary"`
	}
	t, _, err := nodes.Extract[title](ctx, "title", d.model, chat.Request{
		System:   "Write a one-line summary for a ticket about this message.",
		Messages: []chat.Message{chat.User(s.Mention.Get().Text)},
	})
	s.Summary.Set(terminal.Clip(t.Summary, 120)) // Jira takes one short line
	return err
}

func useOpeningWords(_ context.Context, s *state, err error) error {
	log.Printf("no summary from the model: %q", err)
	s.Summary.Set(terminal.Clip(s.Mention.Get().Text, 120))
	return nil
}

// file looks for the event's ticket, by its label, before it creates one: Jira takes no
// idempotency key. Its search lags, so every try after the first goes through "wait".
func (d desk) file(ctx context.Context, s *state) error {
	fresh := false
	if _, err := graph.Once(ctx, "begun", func(context.Context, string) (bool, error) { fresh = true; return true, nil }); err != nil {
		return err
	}
	if !fresh {
		return errors.New("a crash cut the last try short")
	}
	m := s.Mention.Get()
	label := "slack-" + m.EventID
	key, err := d.jira.find(ctx, label)
	if key == "" && err == nil {
		key, err = d.jira.create(ctx, label, s.Summary.Get(), m.Text)
	}
	s.Ticket.Set(key)
	return err
}

func countFailure(_ context.Context, s *state, err error) error {
	s.Tries.Set(s.Tries.Get() + 1)
	log.Printf("try %d of %d at a ticket: %q", s.Tries.Get(), maxTries, err)
	return nil
}

// reply can be posted twice if Slack's answer is lost, which does no harm.
func (d desk) reply(ctx context.Context, s *state) error {
	m, text := s.Mention.Get(), fmt.Sprintf("I filed %s: %s", s.Ticket.Get(), s.Summary.Get())
	if s.Ticket.Get() == "" {
		text = "Sorry, Jira did not confirm a ticket. Please look there before you ask again."
	}
	const escape = true // or a model's <!channel> would call everyone
	_, err := graph.Once(ctx, "post", func(ctx context.Context, _ string) (string, error) {
		_, id, err := d.slack.PostMessageContext(ctx, m.Channel, slack.MsgOptionTS(m.Thread), slack.MsgOptionText(text, escape))
		return id, err
	})
	return err
}
