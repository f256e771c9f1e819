// Package agent is what the claim agent is told and what it can do: its
// instructions and its tools. It can read, calculate and record a decision. It
// cannot pay, and no tool takes an id, so it cannot reach another claim.
package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/claims/internal/payout"
	"github.com/superstep-go/superstep/nodes/chat"
)

// The names of the tools.
const (
	GetClaim        = "get_claim"
	GetPolicy       = "get_policy"
	GetHistory      = "get_customer_history"
	ReadWording     = "read_policy_wording"
	ReadManual      = "read_claims_manual"
	CalculatePayout = "calculate_payout"
	RecordDecision  = "record_decision"
	// SearchMemory is offered only where there is a memory to search.
	SearchMemory = "search_memory"
)

// Cover is the reply of get_policy: the policy and the terms that apply to it.
type Cover struct {
	Policy  dataset.Policy  `json:"policy"`
	Plan    dataset.Plan    `json:"plan"`
	Company dataset.Company `json:"company"`
}

// SectionArgs are the arguments of the two tools that read.
type SectionArgs struct {
	Section int `json:"section,omitzero" jsonschema:"the section's number; leave it out to list the sections"`
}

// PayoutArgs are the arguments of calculate_payout.
type PayoutArgs struct {
	Benefit      dataset.Benefit `json:"benefit" enum:"trip_cancellation,trip_interruption,trip_delay,baggage_delay,baggage,passport,emergency_medical"`
	PaidByOthers float64         `json:"paid_by_others" jsonschema:"dollars already paid for this loss: settlements, other insurers, refunds and travel credits"`
	Lines        []LineArgs      `json:"lines" jsonschema:"the covered lines only; join the parts of a pair or set into one line"`
}

// LineArgs is one line of [PayoutArgs].
type LineArgs struct {
	Description string      `json:"description"`
	Amount      float64     `json:"amount" jsonschema:"dollars claimed for the whole line, before any limit"`
	Kind        payout.Kind `json:"kind" enum:"item,electronics,hotel,meals_without_receipts,cash,expense" jsonschema:"item, electronics and cash are belongings under baggage; hotel and meals_without_receipts are for a trip delay; anything else is an expense"`
	Quantity    int         `json:"quantity" jsonschema:"how many separate items; a pair or set is 1"`
	Nights      int         `json:"nights,omitzero" jsonschema:"needed for hotel"`
	Hours       float64     `json:"hours,omitzero" jsonschema:"length of the delay; needed for meals_without_receipts"`
}

// DecisionArgs are the arguments of record_decision.
type DecisionArgs struct {
	Decision dataset.Outcome `json:"decision" enum:"approve,decline,refer"`
	Payout   float64         `json:"payout" jsonschema:"dollars: the latest calculation for an approval, otherwise 0"`
	Section  string          `json:"section" jsonschema:"what the decision rests on, such as: Policy wording, section 3"`
	Reason   string          `json:"reason" jsonschema:"two to four plain sentences for the customer"`
}

// A Desk is the backend as the agent sees it.
type Desk struct {
	Backend *backend.Backend
	// ClaimID says which claim a call is about, and Author whose name goes on a
	// decision. The model has no say in either.
	ClaimID, Author func(context.Context) string
	// OwnSums takes the calculator away and accepts the agent's figure, as an experiment.
	OwnSums bool
}

// By returns the [Desk.Author] that is always the same.
func By(author string) func(context.Context) string {
	return func(context.Context) string { return author }
}

// Tools returns the agent's tools. The backend makes each safe to repeat, so they
// are marked pure, and a replay runs them afresh. The history alone is recorded,
// because it changes as the customer's other claims are decided.
func (d Desk) Tools() []chat.Tool {
	rules := d.Backend.Rulebook()
	history := tool(GetHistory, "List the customer's earlier claims.", d.history)
	history.Pure = false
	tools := []chat.Tool{
		tool(GetClaim, "Read the claim: the customer's story, the items and every document.", d.claim),
		tool(GetPolicy, "Read the claim's policy, with its plan's limits and the company's figures.", d.cover),
		history,
		tool(ReadWording, "Read a section of the policy wording:\n"+rules.Wording.Contents(), reader(rules.Wording)),
		tool(ReadManual, "Read a section of the claims manual:\n"+rules.Manual.Contents(), reader(rules.Manual)),
		tool(CalculatePayout, "Work out the payout. It applies every limit and the deductible.", d.calculate),
		tool(RecordDecision, "Record the decision. This ends your work on the claim.", d.decide),
	}
	return slices.DeleteFunc(tools, func(t chat.Tool) bool { return d.OwnSums && t.Name == CalculatePayout })
}

func tool[A, R any](name, description string, fn func(context.Context, A) (R, error)) chat.Tool {
	return chat.NewTool(name, description, func(ctx context.Context, args A) (R, error) {
		result, err := fn(ctx, args)
		return result, ForModel(err)
	}).AsPure()
}

func (d Desk) claim(ctx context.Context, _ struct{}) (dataset.Claim, error) {
	c, err := d.Backend.Case(ctx, d.ClaimID(ctx))
	return c.Claim, err
}

func (d Desk) cover(ctx context.Context, _ struct{}) (Cover, error) {
	c, err := d.Backend.Case(ctx, d.ClaimID(ctx))
	if err != nil {
		return Cover{}, err
	}
	company, err := d.Backend.Company(ctx)
	if err != nil {
		return Cover{}, err
	}
	plan, err := d.Backend.Rulebook().Plans.Plan(c.Policy.Plan)
	return Cover{c.Policy, plan, company}, err
}

func (d Desk) history(ctx context.Context, _ struct{}) (backend.History, error) {
	return d.Backend.History(ctx, d.ClaimID(ctx))
}

func reader(text dataset.Text) func(context.Context, SectionArgs) (string, error) {
	return func(_ context.Context, args SectionArgs) (string, error) {
		if args.Section == 0 {
			return text.Contents(), nil
		}
		section, err := text.Section(args.Section)
		if err != nil {
			return "", chat.Refuse("%w", err)
		}
		return section, nil
	}
}

func (d Desk) calculate(ctx context.Context, args PayoutArgs) (payout.Calculation, error) {
	paid, err := cents("paid_by_others", args.PaidByOthers)
	if err != nil {
		return payout.Calculation{}, err
	}
	req := payout.Request{Benefit: args.Benefit, PaidByOthers: paid}
	for _, l := range args.Lines {
		amount, err := cents("amount", l.Amount)
		if err != nil {
			return payout.Calculation{}, err
		}
		req.Lines = append(req.Lines, payout.Line{
			Description: l.Description, Amount: amount, Kind: l.Kind, Quantity: l.Quantity, Nights: l.Nights, Hours: l.Hours,
		})
	}
	return d.Backend.Calculate(ctx, d.ClaimID(ctx), req)
}

func (d Desk) decide(ctx context.Context, args DecisionArgs) (string, error) {
	amount, err := cents("payout", args.Payout)
	if err == nil && d.OwnSums {
		err = d.Backend.TakeOnTrust(ctx, d.ClaimID(ctx), amount)
	}
	if err != nil {
		return "", err
	}
	_, err = d.Backend.Decide(ctx, d.ClaimID(ctx), backend.Verdict{
		Outcome: args.Decision, Payout: amount, Section: args.Section, Reason: args.Reason, Author: d.Author(ctx),
	})
	return fmt.Sprintf("Recorded: %s, %s.", args.Decision, amount), err
}

func cents(field string, dollars float64) (money.Cents, error) {
	amount, err := money.FromDollars(dollars)
	if err != nil {
		return 0, chat.Refuse("%s: %w", field, err)
	}
	return amount, nil
}
