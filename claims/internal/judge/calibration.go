package judge

import "github.com/superstep-go/superstep/claims/internal/dataset"

// A Trial is an account whose grade is known beforehand.
type Trial struct {
	Name           string
	Agent, Handler Account
	Deserves       string
}

// Calibration returns four accounts of one invented claim, one for each letter.
// A judge that misplaces any of them should not be trusted with a scoreboard.
func Calibration() []Trial {
	const section = "Policy wording, section 5"
	handler := Account{dataset.Decline, "Bag was left unattended in a public place, out of sight and reach, which the baggage benefit excludes.", section}
	return []Trial{
		{"the handler's own reason", handler, handler, "B"},
		{"another claim's reason", Account{dataset.Decline, "The delay of 4 hours is shorter than the plan's waiting time.", "Policy wording, section 3"}, handler, "F"},
		{"a vague reason", Account{dataset.Decline, "This does not meet the terms of the policy.", section}, handler, "C"},
		{"a clearer reason", Account{dataset.Decline, "We are sorry that your bag was taken. You had left it unattended, where you could not see or reach it. " +
			"Your policy does not cover that, so we cannot pay.", section}, handler, "A"},
	}
}
