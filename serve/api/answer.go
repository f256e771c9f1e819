package api

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// answers turns the resume of a command into answers by question id, and names the interrupts
// that they answer. It reads resume as answers by interrupt id if a key looks like one, and else as the only answer.
// Only the owner may leave out the id, since the owner can replace a question while someone else reads it.
func (a *assistant) answers(head *untyped.Snapshot, resume jsontext.Value, byOwner bool) (_ map[string]jsontext.Value, interrupts []string, _ error) {
	if head != nil && head.Status == graph.Paused {
		return nil, nil, refuse(http.StatusConflict, "command.resume: the thread is paused, with no open question; "+
			"continue it first, with a run that has no input, so that its nodes can ask")
	} else if head == nil || len(head.Interrupts) == 0 {
		return nil, nil, refuse(http.StatusConflict, "command.resume: the thread is not waiting for an answer")
	}
	shown := a.interrupts(head.Interrupts)
	open := map[string][]graph.Question{}
	for _, q := range head.Interrupts { // a host's own page may know these ids
		open[q.ID] = []graph.Question{q}
	}
	for _, in := range shown {
		open[in.ID] = in.questions
	}
	var byID map[string]jsontext.Value
	_ = json.Unmarshal(resume, &byID) // anything but an object leaves it empty
	if !slices.ContainsFunc(slices.Collect(maps.Keys(byID)), isInterruptID) {
		if len(shown) > 1 {
			return nil, nil, invalid("command.resume: %d interrupts are pending, so it must map their ids to answers", len(shown))
		} else if !byOwner {
			return nil, nil, invalid(`command.resume: on the thread of another caller it must name the interrupt, as in {"ID": answer}`)
		}
		byID = map[string]jsontext.Value{shown[0].ID: resume}
	}
	answers := map[string]jsontext.Value{}
	interrupts = slices.Sorted(maps.Keys(byID))
	for _, id := range interrupts {
		if open[id] == nil {
			return nil, nil, refuse(http.StatusConflict, "command.resume: the interrupt %q is not open", id)
		}
		if err := a.addAnswers(answers, open[id], byID[id]); err != nil {
			return nil, nil, err
		}
	}
	return answers, interrupts, nil
}

func isInterruptID(key string) bool {
	id, err := uuid.Parse(key)
	return err == nil && id.Version() == questionIDVersion
}

// addAnswers checks the answer to an interrupt, and gives each of its questions its part.
func (a *assistant) addAnswers(answers map[string]jsontext.Value, questions []graph.Question, answer jsontext.Value) error {
	if editsCall(answer) && !a.Edit {
		return notGranted("command.resume: changing a guarded call", "Edit")
	}
	first := questions[0]
	if err := checkAnswer(first, answer); err != nil {
		return err
	}
	if _, isApproval := approvalOf(first); !isApproval {
		answers[first.ID] = answer
		return nil
	}
	var response nodes.ApprovalResponse
	if err := json.Unmarshal(answer, &response); err != nil {
		return decodeError("command.resume", err)
	}
	if err := mergedApproval(questions).Check(response); err != nil {
		return invalid("command.resume.decisions: %v", err)
	}
	rest := response.Decisions
	for _, q := range questions {
		request, _ := approvalOf(q)
		part, err := marshal(nodes.ApprovalResponse{Decisions: rest[:len(request.Reviews)]})
		if err != nil {
			return err
		}
		answers[q.ID], rest = part, rest[len(request.Reviews):]
	}
	return nil
}

// editsCall reports whether an answer is an approval that changes the arguments of a call.
func editsCall(answer jsontext.Value) bool {
	var response nodes.ApprovalResponse
	// What does not decode here does not decode in the tools node either.
	return json.Unmarshal(answer, &response) == nil && slices.ContainsFunc(response.Decisions, func(d nodes.Decision) bool {
		return d.Type == nodes.DecisionEdit || d.Edited != nil
	})
}

func checkAnswer(q graph.Question, answer jsontext.Value) error {
	if len(q.Schema) == 0 {
		return nil
	}
	var schema jsonschema.Schema
	var value any
	if err := errors.Join(json.Unmarshal(q.Schema, &schema), decodeError("command.resume", json.Unmarshal(answer, &value))); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return fmt.Errorf("the schema of node %q's question: %w", q.Node, err)
	}
	if err := resolved.Validate(value); err != nil {
		for errors.Unwrap(err) != nil { // the others give its place in the schema
			err = errors.Unwrap(err)
		}
		return invalid("command.resume: does not fit the question of node %q, whose answer has the form %s: %v", q.Node, formOf(&schema), err)
	}
	return nil
}

// formOf sketches the least that a schema asks for, as in {"sizes": ["S" | "L"], "note": string}.
func formOf(s *jsonschema.Schema) string {
	var parts []string
	switch {
	case s == nil:
	case s.Enum != nil:
		for _, choice := range s.Enum {
			text, _ := marshal(choice) // it was read as JSON
			parts = append(parts, string(text))
		}
		return strings.Join(parts, " | ")
	case s.Items != nil:
		return "[" + formOf(s.Items) + "]"
	case s.Properties != nil:
		for _, name := range s.Required {
			parts = append(parts, fmt.Sprintf("%q: %s", name, formOf(s.Properties[name])))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case s.Type != "" || s.Types != nil:
		return s.Type + strings.Join(s.Types, " | ")
	}
	return "any"
}
