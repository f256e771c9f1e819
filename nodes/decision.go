package nodes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// An ApprovalRequest asks a person about one tool call. It and the response have
// the JSON of LangChain's human-in-the-loop middleware, which is why they hold lists.
type ApprovalRequest struct {
	Actions []ActionRequest `json:"action_requests"`
	Reviews []ReviewConfig  `json:"review_configs"`
}

// An Action is a call of a tool.
type Action struct {
	Name string         `json:"name"`
	Args jsontext.Value `json:"args"`
}

// An ActionRequest is an action that awaits a decision.
type ActionRequest struct {
	Action
	Description string `json:"description"`
}

// A ReviewConfig says what a person may decide about an action.
type ReviewConfig struct {
	ActionName       string         `json:"action_name"`
	AllowedDecisions []string       `json:"allowed_decisions"`
	ArgsSchema       jsontext.Value `json:"args_schema,omitzero"`
}

// An ApprovalResponse answers an [ApprovalRequest]. Make one with [Approved],
// [Edited], [Rejected] or [Responded].
type ApprovalResponse struct {
	Decisions []Decision `json:"decisions"`
}

// A Decision is a person's ruling on an action.
type Decision struct {
	Type string `json:"type" enum:"approve,edit,reject,respond"`
	// Edited is the call to make instead, of the same tool.
	Edited *Action `json:"edited_action,omitzero"`
	// Message tells the model why the call was rejected, or is the response.
	Message string `json:"message,omitzero"`
}

// The types of a [Decision].
const (
	DecisionApprove = "approve"
	DecisionEdit    = "edit"
	DecisionReject  = "reject"
	DecisionRespond = "respond"
)

var allDecisions = []string{DecisionApprove, DecisionEdit, DecisionReject, DecisionRespond}

// defaultDecisions leave out respond, with which a person can claim that a tool ran.
var defaultDecisions = allDecisions[:3]

// Approved lets the call run.
func Approved() ApprovalResponse { return ApprovalResponse{[]Decision{{Type: DecisionApprove}}} }

// Edited lets the call run with other arguments. The model is told of them.
func Edited(action Action) ApprovalResponse {
	return ApprovalResponse{[]Decision{{Type: DecisionEdit, Edited: &action}}}
}

// Rejected stops the call, and tells the model why.
func Rejected(reason string) ApprovalResponse {
	return ApprovalResponse{[]Decision{{Type: DecisionReject, Message: reason}}}
}

// Responded answers in the tool's place. The tool does not run, and the model reads
// text as its result. The tool must allow it: see [AllowDecisions].
func Responded(text string) ApprovalResponse {
	return ApprovalResponse{[]Decision{{Type: DecisionRespond, Message: text}}}
}

// Check returns why response does not decide r, or nil if it does. The tools node
// asks again after a response that fails this check.
func (r ApprovalRequest) Check(response ApprovalResponse) error {
	if len(response.Decisions) != len(r.Reviews) {
		return fmt.Errorf("the answer must hold one decision for each action, which is %d and not %d", len(r.Reviews), len(response.Decisions))
	}
	for i, review := range r.Reviews {
		if err := review.check(response.Decisions[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c ReviewConfig) check(d Decision) error {
	switch {
	case !slices.Contains(c.AllowedDecisions, d.Type):
		return fmt.Errorf("the decision %q is not allowed; choose from %s", d.Type, strings.Join(c.AllowedDecisions, ", "))
	case d.Type != DecisionEdit && d.Edited != nil:
		return errors.New("a decision with an edited_action must be of type edit")
	case d.Type == DecisionRespond && strings.TrimSpace(d.Message) == "":
		return errors.New("a response needs a message")
	case d.Type != DecisionEdit:
		return nil
	case d.Edited == nil || d.Edited.Name != c.ActionName || d.Edited.Args.Kind() != '{':
		return errors.New("an edit needs an edited_action with the same tool's name and an object of arguments")
	}
	if err := checkArgs(c.ArgsSchema, d.Edited.Args); err != nil {
		return fmt.Errorf("the edited arguments are invalid: %w", err)
	}
	return nil
}

// checkArgs validates args. A schema that cannot be read, as an MCP server's may
// be, leaves the check to the tool.
func checkArgs(encoded, args jsontext.Value) error {
	var value any
	if err := json.Unmarshal(args, &value); err != nil {
		return err
	}
	var schema jsonschema.Schema
	if schema.UnmarshalJSON(encoded) == nil {
		schema.Schema = "" // the validator refuses every value under a draft that it does not know
		if resolved, err := schema.Resolve(nil); err == nil {
			return resolved.Validate(value)
		}
	}
	return nil
}
