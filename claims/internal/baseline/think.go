package baseline

import (
	"context"
	"time"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Thinking returns the two baselines, slowed so that between them they take
// perClaim over each claim, as a model would. Each call takes a quarter of that
// time, and the one that records the decision takes what is left.
func Thinking(perClaim time.Duration) (decider, screener chat.Model) {
	return slowed(Agent(), perClaim), slowed(Screener(), perClaim)
}

func slowed(model chat.Model, perClaim time.Duration) chat.Model {
	return chat.NewModel(Name, func(ctx context.Context, req chat.Request) (chat.Message, error) {
		start, wait := time.Now(), perClaim/4
		reply, err := model.Generate(ctx, req)
		if len(reply.ToolCalls) > 0 && reply.ToolCalls[0].Name == agent.RecordDecision {
			wait = perClaim - perClaim/4 // less the screening
			for _, m := range req.Messages {
				if m.Role == chat.RoleAssistant {
					wait -= perClaim / 4
				}
			}
		}
		select {
		case <-time.After(wait - time.Since(start)):
			return reply, err
		case <-ctx.Done():
			return chat.Message{}, context.Cause(ctx)
		}
	})
}
