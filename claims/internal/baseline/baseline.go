// Package baseline stands in for a language model, so that UnderCover runs
// with no key. It is a few general rules that match words and figures, call the
// agent's tools and refer whatever they cannot settle. It understands nothing:
// treat its score as the mark that a real model should beat.
//
// Like a model, it knows only its request. It keeps no state, and never sees
// the answer key.
package baseline

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/claims/internal/payout"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Name is what the baseline is called wherever a model's name would appear.
const Name = "offline baseline"

// Agent returns the baseline that decides claims.
func Agent() chat.Model {
	return chat.NewModel(Name, func(_ context.Context, req chat.Request) (chat.Message, error) {
		t := transcript(req.Messages)
		if len(t) > 0 && t[len(t)-1].Name == agent.RecordDecision {
			return chat.Assistant(t[len(t)-1].Text), nil
		}
		note := t.note()
		return t.next(&file{told: parseInstructions(req.System + "\n" + note), note: note, tools: req.Tools})
	})
}

// next reads the file, then calculates, then records: one turn each.
func (t transcript) next(f *file) (chat.Message, error) {
	reads := []call{{agent.GetClaim, &f.claim}, {agent.GetPolicy, &f.cover}}
	if f.told.checkHistory {
		reads = append(reads, call{agent.GetHistory, &f.history})
	}
	var unread []call
	for _, read := range reads {
		result, called := t.result(read.tool)
		if !called {
			unread = append(unread, call{read.tool, struct{}{}})
		} else if json.Unmarshal([]byte(typewriter.Replace(result.Text)), read.value) != nil {
			return t.record(refer(manual(2), "The file could not be read."))
		}
	}
	if len(unread) > 0 {
		return t.ask(unread...)
	}

	// It shows what a search turns up, though it can make nothing of a fact.
	if _, called := t.result(agent.SearchMemory); !called && f.has(agent.SearchMemory) {
		return t.ask(call{agent.SearchMemory, map[string]string{"query": f.claim.Summary + " " + f.claim.IncidentLocation}})
	}

	if decision := f.assess(); decision != nil {
		return t.record(decision)
	}
	if !f.has(agent.CalculatePayout) {
		return t.record(f.settle(f.addUp()))
	}
	result, called := t.result(agent.CalculatePayout)
	if !called {
		return t.ask(call{agent.CalculatePayout, f.payout})
	}
	var calculation payout.Calculation
	if json.Unmarshal([]byte(result.Text), &calculation) != nil {
		return t.record(refer(manual(6), "The payout could not be worked out."))
	}
	return t.record(f.settle(calculation))
}

// A file is what the baseline has read about a claim, and what it makes of it.
type file struct {
	told    instructions
	note    string
	tools   []chat.Tool
	claim   dataset.Claim
	cover   agent.Cover
	history backend.History

	hours   float64 // of a delay
	payout  agent.PayoutArgs
	dropped int // lines that are not covered
}

func (f *file) has(tool string) bool {
	return slices.ContainsFunc(f.tools, func(t chat.Tool) bool { return t.Name == tool })
}

// addUp is the baseline without a calculator. It knows no limit and no deductible.
func (f *file) addUp() payout.Calculation {
	dollars := -f.payout.PaidByOthers
	for _, line := range f.payout.Lines {
		dollars += line.Amount
	}
	return payout.Calculation{Payout: money.Cents(math.Round(max(0, dollars) * 100))}
}

func (f *file) settle(c payout.Calculation) *decision {
	section := wording(benefits[f.claim.Type].section)
	if c.Payout == 0 {
		return decline(wording(10), "Nothing is left to pay after the limits, what others have paid and the deductible.")
	}
	reason := fmt.Sprintf("This is covered under %s and the paperwork is complete. We will pay %s of the %s claimed.",
		strings.ReplaceAll(string(f.claim.Type), "_", " "), c.Payout, f.claim.AmountClaimed)
	if f.dropped > 0 {
		reason += fmt.Sprintf(" The benefit does not cover %d of the %d lines.", f.dropped, len(f.claim.Items))
	}
	if c.Payout < f.claim.AmountClaimed {
		reason += " The calculation shows any limit or deduction."
	}
	if f.note != "" {
		reason += " The claim was checked again by the same rules, which cannot weigh the senior handler's note."
	}
	return &decision{Decision: dataset.Approve, Payout: c.Payout.Dollars(), Section: section, Reason: reason}
}

type transcript []chat.Message

// result returns the latest result of a tool.
func (t transcript) result(tool string) (chat.Message, bool) {
	for _, m := range slices.Backward(t) {
		if m.Role == chat.RoleTool && m.Name == tool {
			return m, true
		}
	}
	return chat.Message{}, false
}

// note returns what a senior wrote on sending the claim back, if one did.
func (t transcript) note() string {
	for _, m := range slices.Backward(t) {
		if _, note, found := strings.Cut(m.Text, agent.NoteHeading); found && m.Role == chat.RoleUser {
			return strings.TrimSpace(note)
		}
	}
	return ""
}

// A call pairs a tool with its arguments, or with the place for its result.
type call struct {
	tool  string
	value any
}

func (t transcript) ask(calls ...call) (chat.Message, error) {
	reply := chat.Assistant("")
	for i, c := range calls {
		args, err := json.Marshal(c.value)
		if err != nil {
			return chat.Message{}, err
		}
		reply.ToolCalls = append(reply.ToolCalls, chat.ToolCall{ID: fmt.Sprintf("call_%d_%d", len(t), i), Name: c.tool, Args: args})
	}
	return reply, nil
}

func (t transcript) record(d *decision) (chat.Message, error) {
	return t.ask(call{agent.RecordDecision, d})
}
