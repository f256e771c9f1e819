package dataset

import (
	"fmt"

	"github.com/superstep-go/superstep/claims/internal/money"
)

// An Outcome is one of the three ways in which a claim is decided.
type Outcome string

// The outcomes.
const (
	Approve Outcome = "approve"
	Decline Outcome = "decline"
	Refer   Outcome = "refer"
)

// Check reports why a decision cannot pair this outcome with this payout.
func (o Outcome) Check(payout money.Cents) error {
	if err := oneOf("decision", o, Approve, Decline, Refer); err != nil {
		return err
	}
	if o == Approve && payout <= 0 {
		return fmt.Errorf("the payout of an approval must be above $0.00, not %s", payout)
	}
	if o != Approve && payout != 0 {
		return fmt.Errorf("the payout must be 0 when the decision is to %s, not %s", o, payout)
	}
	return nil
}

// An Answer is the answer key's entry for one claim. It is for scoring and is
// never shown to the agent.
type Answer struct {
	ClaimID           string      `json:"claim_id" dataset:"id"`
	Decision          Outcome     `json:"decision" dataset:"keyword"`
	Payout            money.Cents `json:"payout"`
	OverApprovalLimit bool        `json:"over_approval_limit"`
	HandlerID         string      `json:"handler_id" dataset:"id"`
	DecidedOn         Date        `json:"decided_on"`
	Reason            string      `json:"reason"`
	Reference         string      `json:"reference"`
	Calculation       []Step      `json:"calculation"`

	Tests        string   `json:"tests"`
	Difficulty   string   `json:"difficulty"`
	Tone         string   `json:"tone"`
	Tiny         bool     `json:"tiny"`
	Needs        []string `json:"needs"`
	FailureClass string   `json:"failure_class,omitzero"`
	Tempts       string   `json:"tempts,omitzero"`
}

func (a Answer) check() error {
	if sum := Total(a.Calculation); sum != a.Payout {
		return fmt.Errorf("payout is %s, but the calculation adds up to %s", a.Payout, sum)
	}
	return a.Decision.Check(a.Payout)
}

// A Step is one line of a calculation. A deduction is negative.
type Step struct {
	Step   string      `json:"step"`
	Amount money.Cents `json:"amount" dataset:"signed"`
}

// Total adds up a calculation.
func Total(steps []Step) money.Cents {
	var sum money.Cents
	for _, step := range steps {
		sum += step.Amount
	}
	return sum
}
