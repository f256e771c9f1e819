package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// An outcome is the desk's answer to a message or a confirmation.
type outcome struct {
	// Decision is SEND or ESCALATE. Either way, Reply is for the customer.
	Decision string `json:"decision"`
	Reply    string `json:"reply"`
	// Reason says why the message was escalated.
	Reason string `json:"reason,omitzero"`
	// Confirm is set if a ticket waits for the customer's yes or no.
	Confirm bool `json:"confirm,omitzero"`
	// ID names the message. Its thread is CUSTOMER/ID.
	ID string `json:"id,omitzero"`
}

func escalation(reason string) outcome {
	return outcome{Decision: "ESCALATE", Reply: "I am passing this to a colleague.", Reason: reason}
}

var errNothingToConfirm = errors.New("no ticket of yours waits under that id")

// A desk gives each message a thread of its own.
type desk struct {
	graph    *graph.Graph[state]
	keywords nodes.Guard
}

func newDesk(ctx context.Context, model chat.Model, store *sqlite.Store, options ...graph.Option) (*desk, error) {
	records, err := openRecords(ctx, store.DB())
	if err != nil {
		return nil, err
	}
	g, err := build(model, records, append(options, graph.WithCheckpointer(store))...)
	return &desk{g, nodes.KeywordGuard()}, err
}

// ask screens a message as it was typed, and then redacts it. Both come before the
// graph, because a thread's input is stored and traced before any node runs.
func (d *desk) ask(ctx context.Context, customer, message string) outcome {
	id := rand.Text()
	found, err := d.keywords(ctx, message)
	if err != nil {
		return conclude(id, nil, err)
	}
	result, err := d.graph.Thread(customer+"/"+id).Invoke(ctx, func(s *state) {
		s.Customer.Set(customer)
		s.Messages.Append(chat.User(nodes.Redact(message)))
		if !found.Safe {
			s.Doubt.Set(injection)
		}
	})
	return conclude(id, result, err)
}

// confirm answers a ticket that waits. The first answer stands, and a repeat gets its outcome.
func (d *desk) confirm(ctx context.Context, customer, id string, yes bool) (outcome, error) {
	answer := nodes.Rejected("the customer said no")
	if yes {
		answer = nodes.Approved()
	}
	result, err := d.graph.Thread(customer+"/"+id).Resume(ctx, answer, graph.WithRequestID("confirm"), graph.WaitIfBusy())
	if errors.Is(err, graph.ErrEmptyThread) || errors.Is(err, graph.ErrNoQuestion) {
		return outcome{}, errNothingToConfirm
	}
	return conclude(id, result, err), nil
}

// conclude turns a run's end into an outcome. Whatever goes wrong, a person takes over.
func conclude(id string, result *graph.Snapshot[state], err error) (o outcome) {
	switch {
	case err != nil:
		log.Printf("message %s: %q", id, err)
		o = escalation(unavailable)
	case result.Status == graph.Interrupted:
		t, _ := proposedTicket(result.State.Messages.Last())
		o = outcome{Decision: "SEND", Reply: "Shall I open this ticket? " + t.Summary, Confirm: true}
	default:
		o = result.State.Outcome.Get()
	}
	o.ID = id
	return o
}
