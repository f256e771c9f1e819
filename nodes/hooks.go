package nodes

import (
	"context"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Trim returns a hook that sends the model only what [chat.Trim] keeps of the
// conversation. The state keeps all of it.
func Trim[S any](maxTokens int) BeforeModel[S] {
	return func(_ context.Context, _ *S, req *chat.Request) error {
		req.Messages, _ = chat.Trim(req.Messages, maxTokens)
		return nil
	}
}

// Summarize returns a hook that shortens a conversation of more than maxTokens.
// It keeps the newest half of that, by [chat.Trim], and replaces the rest in the
// state with a summary by model, which takes over their usage. It rebuilds the
// request's messages from the state, so list it before other hooks.
func Summarize[S chat.State](model chat.Model, maxTokens int) BeforeModel[S] {
	return func(ctx context.Context, s *S, req *chat.Request) error {
		if chat.EstimateTokens(req.Messages...) <= maxTokens {
			return nil
		}
		messages := chat.MessagesOf(s)
		_, dropped := chat.Trim(messages.Get(), maxTokens/2)
		if len(dropped) < 2 { // which may be just the last summary
			return nil
		}
		summary, err := graph.Once(ctx, "summary", func(ctx context.Context, _ string) (chat.Message, error) {
			summary, err := chat.Summarize(ctx, model, dropped)
			summary.ID = dropped[0].ID // and so its place
			for _, m := range dropped {
				summary.Usage = summary.Usage.Add(m.Usage)
			}
			return summary, err
		})
		if err != nil {
			return err
		}
		messages.Append(summary)
		for _, m := range dropped[1:] {
			messages.Remove(m.ID)
		}
		req.Messages = messages.Get()
		return nil
	}
}

// Screen returns a BeforeAgent hook that has guard check the text that the user has
// written since the last reply. If the guard objects, the hook answers with refusal,
// and blanks those messages so that no later turn shows them to the model. If the
// guard fails, so does the step. To use several guards, join them with [Guards].
func Screen[S chat.State](guard Guard, refusal string) graph.Node[S] {
	return func(ctx context.Context, s *S) error {
		messages := chat.MessagesOf(s)
		var unread []chat.Message
		for m := range messages.Backward() {
			if m.Role == chat.RoleAssistant {
				break
			}
			if m.Role == chat.RoleUser {
				unread = append(unread, m)
			}
		}
		if len(unread) == 0 {
			return nil
		}
		var text strings.Builder
		for _, m := range slices.Backward(unread) {
			text.WriteString(m.Text + "\n")
		}
		found, err := graph.Once(ctx, "screen", func(ctx context.Context, _ string) (Screening, error) {
			return guard(ctx, text.String())
		})
		if err != nil || found.Safe {
			return err
		}
		for _, m := range unread {
			messages.Append(chat.Message{ID: m.ID, Role: m.Role, Text: "[withheld]"})
		}
		messages.Append(chat.Message{Role: chat.RoleAssistant, Text: refusal, Usage: found.Usage})
		return nil
	}
}
