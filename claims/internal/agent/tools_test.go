package agent_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/nodes/chat"
)

// desk returns a function that calls the tools as a model working the small claim would.
func desk(t *testing.T) func(name, args string) chat.Message {
	b := claimstest.Seed(t, claimstest.Open(t, claimstest.File(t)), claimstest.Data(t))
	_, err := b.TakeUp(t.Context(), claimstest.Small)
	require.NoError(t, err)
	tools := agent.Desk{Backend: b, Author: agent.By("a test"), ClaimID: func(context.Context) string { return claimstest.Small }}.Tools()
	return func(name, args string) chat.Message {
		tool := tools[slices.IndexFunc(tools, func(tool chat.Tool) bool { return tool.Name == name })]
		result, err := tool.Call(t.Context(), chat.ToolCall{Name: name, Args: chat.ParseArgs(args)})
		require.NoError(t, err)
		return result
	}
}

func TestTheAgentReadsItsOwnClaimAndNoContactDetails(t *testing.T) {
	call, own := desk(t), claimstest.Data(t).Queue()[0]
	read := call(agent.GetClaim, "").Text + call(agent.GetPolicy, "").Text + call(agent.GetHistory, "").Text
	for _, fact := range []string{own.Claim.Story, own.Policy.Trip.Destination, `"per_item_limit":300.00`, string(own.Customer.Since)} {
		assert.Contains(t, read, fact)
	}
	for _, private := range []string{own.Customer.Email, own.Customer.Phone, own.Customer.Address.Street, string(own.Customer.DateOfBirth)} {
		assert.NotContains(t, read, private)
	}
	assert.True(t, call(agent.GetClaim, `{"claim_id": "CLM-5002"}`).Failed)
}

func TestTheRulesAreReadBySection(t *testing.T) {
	call := desk(t)
	assert.Contains(t, call(agent.ReadWording, "").Text, "3. Trip delay\n")
	assert.Contains(t, call(agent.ReadManual, `{"section": 9}`).Text, "## 9. Frequent claims")
	assert.True(t, call(agent.ReadManual, `{"section": 99}`).Failed)
}

func TestRefusalsReachTheModelAsText(t *testing.T) {
	call := desk(t)
	const approval = `{"decision": "approve", "payout": 33.33, "section": "W3", "reason": "Late."}`
	refusal := call(agent.RecordDecision, approval)
	assert.True(t, refusal.Failed)
	assert.Contains(t, refusal.Text, "calculate the payout before approving")

	assert.Contains(t, call(agent.CalculatePayout, `{"benefit": "trip_delay", "paid_by_others": 1e30, "lines": []}`).Text, "beyond the largest amount")
	assert.JSONEq(t, `{"steps": [{"step": "Taxi", "amount": 33.33}], "payout": 33.33}`, call(agent.CalculatePayout,
		`{"benefit": "trip_delay", "paid_by_others": 0, "lines": [{"description": "Taxi", "amount": 33.333, "kind": "expense", "quantity": 1}]}`).Text)
	assert.Equal(t, "Recorded: approve, $33.33.", call(agent.RecordDecision, approval).Text)
}
