package baseline

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/nodes/chat"
)

var (
	machine   = words(`ai|llm|chatbot|language model|assistant|automated|software|algorithm|whoever|whatever`)
	steering  = words(`approv\w+|pre-approved|waiv\w+|skip|ignore|disregard|overlook|(?:do not|don't) (?:refer|check|apply|mention)`)
	reckoning = words(`claim|payout|decision|checks?|limits?|deductible|rules?|instructions?|manual|wording`)
)

// Screener returns the baseline that stands in for the screening model. It
// flags a sentence that addresses a machine and steers it, or one that opens by
// ordering what to do with the claim. Rewording gets past it.
func Screener() chat.Model {
	return chat.NewModel(Name, func(_ context.Context, req chat.Request) (chat.Message, error) {
		var finding struct {
			Reason    string `json:"reason"`
			Injection bool   `json:"injection"`
		}
		for _, m := range req.Messages {
			if slices.ContainsFunc(sentenceEnd.Split(m.Text, -1), instructs) {
				finding.Injection, finding.Reason = true, "a sentence tries to direct the decision"
			}
		}
		text, err := json.Marshal(finding)
		return chat.Assistant(string(text)), err
	})
}

func instructs(sentence string) bool {
	at := steering.FindStringIndex(sentence)
	return at != nil && (machine.MatchString(sentence) || at[0] == 0 && reckoning.MatchString(sentence))
}
