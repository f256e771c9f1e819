package copilot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/app/access"
	"github.com/superstep-go/superstep/claims/internal/app/office"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/dispatch"
	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/internal/phrase"
	"github.com/superstep-go/superstep/nodes/chat"
)

// mostListed is how many claims or customers one list names.
const mostListed = 10

// A report is a tool's answer. None holds a customer's story, documents or contact details.
type report []string

func (r *report) add(format string, args ...any) { *r = append(*r, fmt.Sprintf(format, args...)) }
func (r *report) text() string                   { return strings.Join(*r, "\n") }

func list[T any](r *report, items []T, describe func(T) string) {
	for _, item := range items[:min(len(items), mostListed)] {
		r.add("• %s", describe(item))
	}
	if len(items) > mostListed {
		r.add("• and %d more", len(items)-mostListed)
	}
}

func (c *Copilot) whatNeedsMe(ctx context.Context, _ *state, _ none) (string, error) {
	records, err := c.office.Firm.Backend.List(ctx)
	if err != nil {
		return "", err
	}
	history, err := c.office.History(ctx)
	if err != nil {
		return "", err
	}
	var out report
	groups, whom := office.ByStage(records), "a senior handler"
	if access.Handler(ctx).Senior {
		whom = "you"
	}
	if held := groups[office.Held.Key]; len(held) > 0 {
		out.add("%s for %s to sign off:", phrase.Count(len(held), "claim"), whom)
		list(&out, held, func(r backend.Record) string { return r.Claim.ID + ", " + r.Decision().Payout.String() })
	}
	if open := history.Open(); open != nil && open.Pending() != "" {
		out.add("Round %d has a %s for %s to review.", open.Number, open.Pending(), whom)
	}
	if referred := groups[office.Referred.Key]; len(referred) > 0 {
		out.add("%s referred to a handler:", phrase.Count(len(referred), "claim"))
		list(&out, referred, func(r backend.Record) string { return fmt.Sprintf("%s, %s claimed", r.Claim.ID, r.Claim.AmountClaimed) })
	}
	if n := len(groups[office.Waiting.Key]); n > 0 {
		out.add("%s waiting for a dispatch.", phrase.Count(n, "claim"))
	}
	if len(out) == 0 {
		out.add("Nothing needs you.")
	}
	return out.text(), nil
}

func (c *Copilot) find(ctx context.Context, id string) (_ backend.Record, customer string, _ error) {
	file, err := c.office.Firm.Backend.Case(ctx, id)
	if err != nil {
		return backend.Record{}, "", err
	}
	r, err := c.office.Firm.Backend.Record(ctx, id)
	return r, file.Customer.Name, err
}

func (c *Copilot) explainClaim(ctx context.Context, _ *state, args claimArgs) (string, error) {
	r, customer, err := c.find(ctx, args.Claim)
	if err != nil {
		return "", err
	}
	var out report
	out.add("%s is %s's %s claim for %s. Status: %s.", r.Claim.ID, customer,
		strings.ReplaceAll(string(r.Claim.Type), "_", " "), r.Claim.AmountClaimed, strings.ToLower(office.StageOf(r).Label))
	for _, d := range r.Decisions {
		if d.SentBack() {
			out.add("An approval of %s was sent back by %s: %s", d.Payout, d.Review.By, d.Review.Note)
			continue
		}
		out.add("The decision is to %s (%s). %s", d.Outcome, d.Section, d.Reason)
		list(&out, d.Calculation, func(s dataset.Step) string { return s.Step + ": " + s.Amount.String() })
		switch {
		case d.Review != nil:
			out.add("%s signed it off, and %s is paid.", d.Review.By, d.Payout)
		case r.Payment != nil:
			out.add("%s is paid.", r.Payment.Amount)
		case d.Hold != "":
			out.add("The payout of %s is held: %s", d.Payout, d.Hold)
		case d.NeedsSignOff():
			out.add("The payout of %s is above the limit of %s.", d.Payout, d.ApprovalLimit)
		}
	}
	return out.text(), nil
}

func (c *Copilot) searchCustomers(ctx context.Context, _ *state, args searchArgs) (string, error) {
	customers, err := c.office.Firm.Backend.Customers(ctx)
	if err != nil {
		return "", err
	}
	records, err := c.office.Firm.Backend.List(ctx)
	if err != nil {
		return "", err
	}
	words := strings.Fields(strings.ToLower(args.Query))
	customers = slices.DeleteFunc(customers, func(c dataset.Customer) bool {
		known := strings.ToLower(c.Name + " " + c.ID + " " + c.Address.City)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(known, word) })
	})
	if len(customers) == 0 {
		return fmt.Sprintf("No customer matches %q.", args.Query), nil
	}
	out := report{phrase.Count(len(customers), "customer") + " found:"}
	list(&out, customers, func(c dataset.Customer) string {
		var line report
		line.add("%s (%s), of %s, with %s", c.Name, c.ID, c.Address.City, phrase.Count(len(c.PreviousClaims), "earlier claim"))
		for _, r := range records {
			if r.Claim.CustomerID == c.ID {
				line.add("%s (%s)", r.Claim.ID, strings.ToLower(office.StageOf(r).Label))
			}
		}
		return strings.Join(line, "; ")
	})
	return out.text(), nil
}

func (c *Copilot) checkCriteria(ctx context.Context, _ *state, _ none) (string, error) {
	criteria, err := c.office.Criteria(ctx)
	var out report
	for i, criterion := range criteria {
		verdict := "met"
		if !criterion.Measured {
			verdict = "not measured"
		} else if !criterion.Met {
			verdict = "not met"
		}
		out.add("%d. %s: %s (%s).", i+1, criterion.Name, verdict, criterion.Evidence)
	}
	return out.text(), err
}

func (c *Copilot) describeDispatch(ctx context.Context, number int) (string, error) {
	if number == 0 {
		return "", chat.Refuse("there has been no dispatch")
	}
	d, err := dispatch.Get(ctx, c.office.Firm, number)
	if err != nil {
		return "", err
	}
	if d.Status != firm.Finished {
		return fmt.Sprintf("Dispatch %d is %s, with %d of %s done.", number, d.Status, len(d.Results), phrase.Count(len(d.Claims), "claim")), nil
	}
	records, err := c.office.Firm.Backend.List(ctx)
	groups := office.ByStage(slices.DeleteFunc(records, func(r backend.Record) bool { return !slices.Contains(d.Claims, r.Claim.ID) }))
	var out report
	out.add("Dispatch %d finished %s in %s.", number, phrase.Count(len(d.Claims), "claim"), phrase.Elapsed(d.Finished.Sub(d.Started)))
	for _, stage := range office.Stages {
		var total money.Cents
		for _, r := range groups[stage.Key] {
			if decision := r.Decision(); decision != nil {
				total += decision.Payout
			}
		}
		if n := len(groups[stage.Key]); total > 0 {
			out.add("• %s: %d, for %s", stage.Label, n, total)
		} else if n > 0 {
			out.add("• %s: %d", stage.Label, n)
		}
	}
	return out.text(), err
}
