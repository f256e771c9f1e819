package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/claims/internal/payout"
)

type decideCmd struct {
	claimArg
	Decision string `arg:"" enum:"approve,decline" help:"approve or decline."`
	As       id     `required:"" placeholder:"HANDLER" help:"The handler's id, such as HND-02."`
	Reason   string `required:"" placeholder:"TEXT" help:"Why, for the customer."`
	Section  string `placeholder:"TEXT" help:"What the decision rests on."`

	Line         []string     `group:"An approval" sep:"none" placeholder:"N:FIELD=VALUE" help:"Change the amount, kind or count of the claim's Nth line, as in 2:amount=0 or 1:count=3. The count is items, nights or hours."`
	Benefit      string       `group:"An approval" placeholder:"NAME" help:"The benefit, if it is not the one that was claimed."`
	PaidByOthers money.Cents  `group:"An approval" placeholder:"DOLLARS" help:"What others have paid for the loss."`
	Payout       *money.Cents `group:"An approval" placeholder:"DOLLARS" help:"What the calculation comes to. Without it, the calculation is only shown."`
}

func (c decideCmd) Run(ctx context.Context, s sources) error {
	conn, err := s.reopen(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	before, err := conn.Record(ctx, string(c.Claim))
	if err != nil {
		return err
	}
	ruling := backend.Ruling{Outcome: dataset.Outcome(c.Decision), Reason: c.Reason, Section: c.Section, Payout: *cmp.Or(c.Payout, new(money.Cents))}
	if ruling.Outcome == dataset.Approve {
		if ruling.Covered, err = c.covered(before.Claim); err != nil {
			return err
		}
		if c.Payout == nil && before.Standing().Stage() == backend.Referred {
			return c.quote(ctx, conn, ruling.Covered)
		}
	}
	r, err := conn.Resolve(ctx, string(c.Claim), string(c.As), ruling)
	switch {
	case err != nil:
	case len(r.Decisions) == len(before.Decisions):
		stdout.Linef("%s has this decision already, so nothing changed.", c.Claim)
	default:
		stdout.Linef("%s is %s.", c.Claim, standing(r))
	}
	return err
}

func (c decideCmd) covered(claim dataset.Claim) (payout.Request, error) {
	req := payout.AsClaimed(claim)
	req.Benefit, req.PaidByOthers = cmp.Or(dataset.Benefit(c.Benefit), req.Benefit), c.PaidByOthers
	for _, change := range c.Line {
		number, setting, _ := strings.Cut(change, ":")
		field, value, whole := strings.Cut(setting, "=")
		n, _ := strconv.Atoi(number) // anything else is 0
		if !whole || n < 1 || n > len(req.Lines) {
			return req, fmt.Errorf("--line %s: want N:FIELD=VALUE, with N from 1 to %d", change, len(req.Lines))
		}
		if err := req.Lines[n-1].Set(field, value); err != nil {
			return req, fmt.Errorf("--line %s: %w", change, err)
		}
	}
	return req.WithoutEmptyLines(), nil
}

func (c decideCmd) quote(ctx context.Context, conn connection, covered payout.Request) error {
	if _, err := conn.Handler(ctx, string(c.As)); err != nil {
		return err
	}
	calculation, err := conn.Quote(ctx, string(c.Claim), covered)
	if err != nil {
		return err
	}
	printSum("  ", calculation.Steps)
	if calculation.Payout == 0 {
		return errors.New("nothing is recorded: this comes to $0.00, so there is nothing to approve")
	}
	return fmt.Errorf("nothing is recorded yet; to approve this, add --payout %.2f", calculation.Payout.Dollars())
}
