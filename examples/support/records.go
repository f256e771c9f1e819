package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/memory"
	sqlitememory "github.com/superstep-go/superstep/nodes/memory/sqlite"
)

// records are what the shop knows: help pages, each customer's orders, and tickets.
type records struct {
	pages *memory.Store
	db    *sql.DB
}

type page struct {
	Text string `json:"text"`
}

var help = memory.Namespace{"help"}

func ordersOf(customer string) memory.Namespace { return memory.Namespace{"orders", customer} }

// openRecords fills db with an invented shop's pages.
func openRecords(ctx context.Context, db *sql.DB) (*records, error) {
	pages, err := sqlitememory.New(ctx, db)
	if err != nil {
		return nil, err
	}
	for _, p := range []struct {
		in        memory.Namespace
		key, text string
	}{
		{help, "returns", "You can return an unused item within 30 days."},
		{help, "refunds", "A refund takes 5 working days to reach your card."},
		{help, "delivery", "Delivery costs $4, and is free above $50."},
		{help, "warranty", "The warranty on a kettle lasts 2 years."},
		{ordersOf("ada"), "order-1042", "Order 1042, a teapot, was shipped on 3 March; the receipt went to ada@example.com."},
		{ordersOf("bo"), "order-2077", "Order 2077, a samovar, is held at customs until 9 March."},
	} {
		if err := pages.Put(ctx, p.in, p.key, page{p.text}); err != nil {
			return nil, err
		}
	}
	_, err = db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS tickets (
		number INTEGER PRIMARY KEY, request TEXT NOT NULL UNIQUE, customer TEXT NOT NULL, summary TEXT NOT NULL)`)
	return &records{pages, db}, err
}

// retrieve searches the help pages and the customer's own orders. Neither the
// message nor the model has a say in whose those are.
func (r *records) retrieve(ctx context.Context, s *state) error {
	for _, in := range []memory.Namespace{help, ordersOf(s.Customer.Get())} {
		hits, err := r.pages.Search(ctx, in, memory.Query{Text: s.Messages.Last().Text, Limit: 3})
		if err != nil {
			return err
		}
		for _, hit := range hits {
			var p page
			if err := hit.Decode(&p); err != nil {
				return err
			}
			s.Sources.Put(hit.Key, nodes.Redact(p.Text))
		}
	}
	return nil
}

const openTicket = "open_ticket"

type ticket struct {
	Summary string `json:"summary" jsonschema:"the customer's problem, in one sentence"`
}

func (r *records) ticketTool() chat.Tool {
	return nodes.StateTool(openTicket, "Opens a ticket, once the customer has confirmed it.",
		func(ctx context.Context, s *state, t ticket) (string, error) {
			// The key makes a repeat after a crash find the first ticket.
			var number int
			err := r.db.QueryRowContext(ctx, `INSERT INTO tickets (request, customer, summary) VALUES (?, ?, ?)
				ON CONFLICT (request) DO UPDATE SET request = excluded.request RETURNING number`,
				graph.IdempotencyKey(ctx), s.Customer.Get(), t.Summary).Scan(&number)
			return fmt.Sprintf("Ticket %d is open.", number), err
		})
}

// proposedTicket returns the ticket that reply asks for, if that is its only call.
func proposedTicket(reply chat.Message) (t ticket, ok bool) {
	if len(reply.ToolCalls) != 1 || reply.ToolCalls[0].Name != openTicket {
		return t, false
	}
	err := json.Unmarshal(reply.ToolCalls[0].Args, &t, json.RejectUnknownMembers(true))
	return t, err == nil && t.Summary != ""
}
