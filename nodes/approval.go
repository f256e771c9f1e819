package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Approve returns tool with each call waiting for a person. The thread pauses with
// one interrupt for each such call, which asks an [ApprovalRequest] and takes an
// [ApprovalResponse].
//
// With a [graph.Deadline], a call that nobody decides in time is not run, and the
// model is told so.
func Approve(tool chat.Tool, options ...graph.InterruptOption) chat.Tool {
	return ApproveIf(tool, func(any) bool { return true }, options...)
}

// ApproveIf is [Approve] for the calls whose arguments satisfy needed, which must
// depend on nothing else. A is the tool's argument struct. Arguments that do not
// fit A exactly need approval too, so a mistake in A lets nothing through.
func ApproveIf[A any](tool chat.Tool, needed func(A) bool, options ...graph.InterruptOption) chat.Tool {
	tool.ApprovalOptions = slices.Concat(tool.ApprovalOptions, options)
	earlier := tool.NeedsApproval
	tool.NeedsApproval = func(raw jsontext.Value) bool {
		var args A
		return json.Unmarshal(raw, &args, json.RejectUnknownMembers(true)) != nil || needed(args) ||
			earlier != nil && earlier(raw)
	}
	return tool
}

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
// [Edited] or [Rejected].
type ApprovalResponse struct {
	Decisions []Decision `json:"decisions"`
}

// A Decision is a person's ruling on an action.
type Decision struct {
	Type string `json:"type" enum:"approve,edit,reject"`
	// Edited is the call to make instead, of the same tool.
	Edited *Action `json:"edited_action,omitzero"`
	// Message tells the model why the call was rejected.
	Message string `json:"message,omitzero"`
}

const (
	approve = "approve"
	edit    = "edit"
	reject  = "reject"
)

// Approved lets the call run.
func Approved() ApprovalResponse { return ApprovalResponse{[]Decision{{Type: approve}}} }

// Edited lets the call run with other arguments. The model is told of them.
func Edited(action Action) ApprovalResponse {
	return ApprovalResponse{[]Decision{{Type: edit, Edited: &action}}}
}

// Rejected stops the call, and tells the model why.
func Rejected(reason string) ApprovalResponse {
	return ApprovalResponse{[]Decision{{Type: reject, Message: reason}}}
}

// needsApproval spares people the calls that cannot run for want of arguments.
func needsApproval(tool chat.Tool, call chat.ToolCall) bool {
	if tool.NeedsApproval == nil {
		return false
	}
	args := chat.ParseArgs(string(call.Args))
	return args.Kind() == '{' && tool.NeedsApproval(args)
}

// approving returns the branch that asks about a call and then obeys. Only the
// call itself is a side effect, so a replay of the thread still meets the question.
func approving[S chat.State](key string, tool chat.Tool, call chat.ToolCall) graph.Branch[S] {
	return graph.Branch[S]{Key: key, Run: func(ctx context.Context, s *S) error {
		decision, err := ask(ctx, tool, Action{tool.Name, chat.ParseArgs(string(call.Args))})
		if errors.Is(err, graph.ErrDeadline) {
			chat.MessagesOf(s).Append(call.Fail("nobody approved this call in time, so it was not run"))
			return nil
		} else if err != nil {
			return err
		}
		note := ""
		switch decision.Type {
		case reject:
			reason := "a person rejected this call, so it was not run"
			if decision.Message != "" {
				reason += ": " + decision.Message
			}
			chat.MessagesOf(s).Append(call.Fail(reason))
			return nil
		case edit:
			call.Args = decision.Edited.Args
			note = fmt.Sprintf("\n(A person changed the arguments to %s.)", call.Args)
		}
		tool.NeedsApproval = nil
		return graph.Parallel(ctx, s, calling[S]("approved", tool, call, note))
	}}
}

// ask interrupts until it gets a decision that it can act on.
func ask(ctx context.Context, tool chat.Tool, action Action) (Decision, error) {
	description := fmt.Sprintf("The tool %s needs approval.", tool.Name)
	for {
		response, err := graph.Interrupt[ApprovalResponse](ctx, ApprovalRequest{
			Actions: []ActionRequest{{action, description}},
			Reviews: []ReviewConfig{{tool.Name, []string{approve, edit, reject}, tool.Schema}},
		}, tool.ApprovalOptions...)
		if err != nil {
			return Decision{}, err
		}
		if err = response.check(tool.Name); err == nil {
			return response.Decisions[0], nil
		}
		description = fmt.Sprintf("The tool %s still needs approval: %v.", tool.Name, err)
	}
}

func (r ApprovalResponse) check(tool string) error {
	if len(r.Decisions) != 1 {
		return fmt.Errorf("the answer must hold one decision, not %d", len(r.Decisions))
	}
	switch d := r.Decisions[0]; {
	case d.Type != approve && d.Type != edit && d.Type != reject:
		return fmt.Errorf("a decision is approve, edit or reject, not %q", d.Type)
	case d.Type == approve && d.Edited != nil:
		return errors.New("a decision with an edited_action must be of type edit")
	case d.Type == edit && (d.Edited == nil || d.Edited.Name != tool || d.Edited.Args.Kind() != '{'):
		return errors.New("an edit needs an edited_action with the same tool's name and an object of arguments")
	}
	return nil
}
