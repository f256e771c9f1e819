// Package judge grades the reason that the agent gave against the handler's.
// Accuracy says whether a decision was right; the grade says whether it was
// right for the right reason.
package judge

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// timeout is how long the judge has for one claim. It gets no second try.
const timeout = 10 * time.Second

// An Account is a decision as it was explained.
type Account struct {
	Decision dataset.Outcome `json:"decision"`
	Reason   string          `json:"reason"`
	Section  string          `json:"section"`
}

// AccountOf returns the handler's account in an answer key.
func AccountOf(a dataset.Answer) Account { return Account{a.Decision, a.Reason, a.Reference} }

// A Grade is the judge's ruling on one claim.
type Grade struct {
	// Score runs from 0 (F) to 3 (A), and Letter is the likeliest level.
	Score  float64 `json:"score"`
	Letter string  `json:"letter"`
	// SameGrounds and SameSection are probabilities.
	SameGrounds float64 `json:"same_grounds"`
	SameSection float64 `json:"same_section"`
	Why         string  `json:"why"`
}

// pair is the text that the judge's model reads.
type pair struct {
	Agent   Account `json:"agent"`
	Handler Account `json:"handler"`
}

var rubric = nodes.Judge{
	Instructions: "The text holds two accounts of one insurance claim, an agent's and a claims handler's. " +
		"The handler is right. Grade the agent's account against the handler's.",
	Levels: []nodes.Level{
		{Name: "F", Description: "The agent gives other grounds, or opposing ones."},
		{Name: "C", Description: "A partial match: a ground or a section is missing, or a ground is added."},
		{Name: "B", Description: "The grounds and the section both agree."},
		{Name: "A", Description: "As B, and the agent's reason is plainly better written for the customer."},
	},
	Assertions: []string{"Both rest on the same grounds.", "Both cite the same section."},
}

// Compare has model, or the [Baseline] if that is nil, grade the agent's
// account. The cost is in dollars, and holds even beside an error.
func Compare(ctx context.Context, model chat.Model, agent, handler Account) (_ Grade, cost float64, _ error) {
	text, err := json.Marshal(pair{agent, handler})
	if err != nil {
		return Grade{}, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	j := rubric
	j.Model = cmp.Or(model, Baseline())
	v, err := j.Grade(ctx, string(text))
	if err != nil {
		return Grade{}, v.Usage.Cost, err
	}
	return Grade{v.Score, v.Level, v.Assertions[0], v.Assertions[1], v.Reason}, v.Usage.Cost, nil
}
