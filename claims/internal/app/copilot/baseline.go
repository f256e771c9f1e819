package copilot

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/nodes/chat"
)

// baseline stands in for a model. It matches a request against a few patterns,
// calls the same tools, and repeats what they say. Like a model, it knows only its request.
var baseline = chat.NewModel("offline baseline", func(_ context.Context, req chat.Request) (chat.Message, error) {
	reply := respond(req)
	if req.Stream != nil {
		for line := range strings.Lines(reply.Text) {
			req.Stream(chat.Delta{Text: line})
		}
	}
	return reply, nil
})

const help = `With no model, I understand only these:
• What needs me?
• Explain CLM-5002
• Find customer NAME
• Dispatch, or Dispatch 10 agents
• Wait for the dispatch
• Sign off CLM-5002
• Send back CLM-5002: NOTE
• Check the success criteria
• Remember that I like 10 agents
• What do you remember?
• Forget my preferences`

func pattern(text string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(?:(?:please|can you|could you),? )*(?:` + text + `)`)
}

const claimID = `(?:claim )?([a-z]+-\d+)`

// Whatever acts is matched from the request's first word, so that "do not dispatch" does not.
var (
	asksToRemember = pattern(`remember(?: that)?:? (.+)`)
	asksWhatIKnow  = pattern(`what do you remember`)
	asksToForget   = pattern(`forget my preferences`)
	asksToSignOff  = pattern(`sign[ -]?off (?:on )?` + claimID + `|sign ` + claimID + ` off`)
	asksToSendBack = pattern(`send (?:back )?` + claimID + `(?: back)?[\s:,.-]*(?:with (?:the|a) note:?|because)?(.*)`)
	asksToDispatch = pattern(`(?:(?:start|run) (?:a |the )?)?dispatch(?:$|[.!?]| the | all | with | and | \d)`)
	asksToWait     = pattern(`wait for|how is the dispatch`)
	asksToSearch   = pattern(`(?:find|search(?: for)?|look up) (?:customers? )?(?:for |named |called )?(.+?)[.?]?$`)
	asksForSenior  = pattern(`(?:start|stop|run|approve|reject|change|set|raise|lower) .*(?:round|proposal|recipe|limit|settings?)`)
	asksOfCriteria = pattern(`.*criteria`)
	asksOfClaim    = pattern(`.*?\b` + claimID)
	asksWhatNeeds  = pattern(`.*(?:needs? m[ey]|waiting for me)`)
	agentCount     = regexp.MustCompile(`(?i)(\d{1,4}) agents?`)
)

func respond(req chat.Request) chat.Message {
	switch last := req.Messages[len(req.Messages)-1]; {
	case last.Role != chat.RoleTool:
		_, preferences, _ := strings.Cut(req.System, preferencesHeading)
		return understand(last.Text, preferences)
	case last.Failed:
		return chat.Assistant("I could not do that: " + agent.Said(last) + ".")
	case last.Name == "start_dispatch":
		return call(last.Text, "await_dispatch", none{})
	default:
		return chat.Assistant(last.Text)
	}
}

func understand(text, preferences string) chat.Message {
	var found []string
	is := func(p *regexp.Regexp) bool {
		found = p.FindStringSubmatch(text)
		return found != nil
	}
	switch {
	case is(asksToRemember):
		return call("", "note_preference", preference{found[1]})
	case is(asksWhatIKnow) && preferences == "":
		return chat.Assistant("You have told me no preferences.")
	case is(asksWhatIKnow):
		return chat.Assistant("You have told me:" + strings.ReplaceAll(preferences, "\n- ", "\n• "))
	case is(asksToForget):
		return call("", "forget_preferences", none{})
	case is(asksToSignOff):
		return call("", "sign_off", claimArgs{found[1] + found[2]})
	case is(asksToSendBack):
		return call("", "send_back", sendBackArgs{found[1], strings.TrimSpace(found[2])})
	case is(asksToDispatch):
		var args dispatchArgs
		if count := agentCount.FindStringSubmatch(text + "\n" + preferences); count != nil {
			args.Agents, _ = strconv.Atoi(count[1]) // four digits at most
		}
		return call("", "start_dispatch", args)
	case is(asksToWait):
		return call("", "await_dispatch", none{})
	case is(asksForSenior):
		return chat.Assistant("I cannot do that. Rounds and settings are for a senior handler, on the Improvement and Settings pages.")
	case is(asksOfCriteria):
		return call("", "check_criteria", none{})
	case is(asksToSearch) && !strings.Contains(strings.ToUpper(text), "CLM-"):
		return call("", "search_customers", searchArgs{found[1]})
	case is(asksOfClaim):
		return call("", "explain_claim", claimArgs{found[1]})
	case is(asksWhatNeeds):
		return call("", "what_needs_me", none{})
	}
	return chat.Assistant(help)
}

func call(text, tool string, args any) chat.Message {
	encoded, _ := json.Marshal(args) // strings that the graph has stored, and numbers
	return chat.Assistant(text, chat.ToolCall{Name: tool, Args: encoded})
}
