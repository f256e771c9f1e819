package agent

import (
	"errors"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/nodes/chat"
)

// ForModel makes the backend's refusal a tool's, which the model gets to read.
// Any other error stays as it is, and fails the step.
func ForModel(err error) error {
	if refusal, ok := errors.AsType[backend.RefusalError](err); ok {
		return chat.Refuse("%w", refusal)
	}
	return err
}

// Said returns a tool's answer for a person, without the label that tells a model of a refusal.
func Said(answer chat.Message) string {
	if answer.Failed {
		return strings.TrimPrefix(answer.Text, "Error: ")
	}
	return answer.Text
}
