// Package claimgraph takes one claim from waiting to paid:
//
//	take_up -> screen -> agent <-> tools -> decide -> approval -> pay
//
// Each claim has a thread of its own, under the claim's id. The thread keeps
// the agent's place, and the backend keeps the truth: a node may run twice after
// a crash, so each does only what the backend makes safe to repeat.
//
// Read graph.go first, then nodes.go, then runner.go. failure.go has what follows a model's error.
package claimgraph

import (
	"context"
	"slices"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Name is the graph's name, which is stored with each of its threads.
const Name = "claim"

// State is what a claim's thread holds. It has no clock times, so that the same
// work always gives the same state.
type State struct {
	chat.Conversation
	Attempt   graph.Value[int]             `json:"attempt"`
	Screening graph.Value[nodes.Screening] `json:"screening"`
	Failure   graph.Value[string]          `json:"failure"`
	// ServiceFailed says that the failure is the model's service's, and not the agent's.
	ServiceFailed graph.Value[bool]        `json:"service_failed"`
	Decision      graph.Value[*Decision]   `json:"decision"`
	Answer        graph.Value[Answer]      `json:"answer"`
	Paid          graph.Value[money.Cents] `json:"paid"`
}

// A Decision is the one on record. Above the limit it is also the question put to a senior.
type Decision struct {
	backend.Verdict
	Number       int  `json:"number"`
	NeedsSignOff bool `json:"needs_sign_off"`
}

// An Answer is a senior's reply to a decision: with a note it sends the decision back, and
// without one it signs it off.
type Answer struct {
	By   string `json:"by"`
	Note string `json:"note,omitzero"`
}

func build(c Config) (*graph.Graph[State], error) {
	tools := c.Tools
	if tools == nil {
		tools = agent.Desk{Backend: c.Backend, Author: agent.By(c.Agent.Name()), ClaimID: ClaimID}.Tools()
	}
	guard := nodes.Guards(nodes.KeywordGuard(), nodes.ModelGuard(c.Screener, "a customer's travel insurance claim, with its documents"))
	w := work{c.Backend, guard, c.Pay}
	screenerWorks := func(ctx context.Context) error {
		_, err := guard(ctx, "My bag was late.")
		return err
	}
	agentWorks := func(ctx context.Context) error { return tryAgent(ctx, c.Agent, c.Instructions, tools) }

	b := graph.New[State](Name)
	b.AddNode("take_up", w.takeUp)
	b.AddNode("screen", w.screen, giveUp(screenerWorks))
	b.AddNode("agent", nodes.Agent[State]{Model: refuseSilence(c.Agent), System: c.Instructions, Tools: tools}.ModelNode(), giveUp(agentWorks))
	b.AddNode("tools", nodes.Tools[State](tools...), giveUp(agentWorks))
	b.AddNode("decide", w.decide)
	b.AddNode("approval", w.approval)
	if c.Pay == nil {
		b.AddNode("pay", w.pay)
	} else {
		b.AddNode("pay", w.pay, graph.GoesTo("approval"))
	}

	b.AddEdge(graph.Start, "take_up")
	b.AddEdge("take_up", "screen")
	b.AddConditionalEdges("screen", afterScreen, "agent", "decide")
	b.AddConditionalEdges("agent", nodes.ToolsOr[State]("tools", "decide"), "tools", "decide")
	b.AddConditionalEdges("tools", afterTools, "agent", "decide")
	b.AddConditionalEdges("decide", afterDecide, "approval", "pay", "agent", graph.End)
	b.AddConditionalEdges("approval", afterApproval, "pay", graph.End)
	b.AddEdge("pay", graph.End)

	retry := graph.Retry{Attempts: 4, If: worthRetrying}
	return b.Compile(append([]graph.Option{graph.WithCheckpointer(c.Store), graph.WithNodeDefaults(retry)}, c.Options...)...)
}

func afterScreen(_ context.Context, s *State) (string, error) {
	if s.Screening.Get().Safe && s.Decision.Get() == nil {
		return "agent", nil
	}
	return "decide", nil
}

func afterTools(_ context.Context, s *State) (string, error) {
	recorded := slices.ContainsFunc(s.Messages.Get(), func(m chat.Message) bool {
		return m.Role == chat.RoleTool && m.Name == agent.RecordDecision && !m.Failed
	})
	if recorded || s.Failure.Get() != "" || s.count(chat.RoleAssistant) >= maxTurns {
		return "decide", nil
	}
	return "agent", nil
}

func afterDecide(_ context.Context, s *State) (string, error) {
	switch d := s.Decision.Get(); {
	case d == nil && s.Failure.Get() == "":
		return "agent", nil // it has been reminded
	case d == nil || d.Payout == 0:
		return graph.End, nil
	case d.NeedsSignOff:
		return "approval", nil
	}
	return "pay", nil
}

// afterApproval ends the run on a send-back. The next run takes the claim up again.
func afterApproval(_ context.Context, s *State) (string, error) {
	if s.Answer.Get().Note != "" {
		return graph.End, nil
	}
	return "pay", nil
}
