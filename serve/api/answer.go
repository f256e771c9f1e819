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

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// answers reads resume as answers by interrupt id if it can, and else as the one answer.
func answers(head *untyped.Snapshot, resume jsontext.Value) (map[string]jsontext.Value, error) {
	if head != nil && head.Status == graph.Paused {
		return nil, refuse(http.StatusConflict, "command.resume: the thread is paused, with no open question; "+
			"continue it first, with a run that has no input, so that its nodes can ask")
	} else if head == nil || len(head.Interrupts) == 0 {
		return nil, refuse(http.StatusConflict, "command.resume: the thread is not waiting for an answer")
	}
	open := map[string]graph.Question{}
	for _, q := range head.Interrupts {
		open[q.ID] = q
	}
	var byID map[string]jsontext.Value
	_ = json.Unmarshal(resume, &byID) // anything but an object leaves it empty
	if !slices.ContainsFunc(head.Interrupts, func(q graph.Question) bool { return byID[q.ID] != nil }) {
		if len(open) > 1 {
			return nil, invalid("command.resume: %d interrupts are pending, so it must map their ids to answers", len(open))
		}
		byID = map[string]jsontext.Value{head.Interrupts[0].ID: resume}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		q, ok := open[id]
		if !ok {
			return nil, invalid("command.resume: no interrupt %q is pending", id)
		}
		if err := checkAnswer(q, byID[id]); err != nil {
			return nil, err
		}
	}
	return byID, nil
}

func checkAnswer(q graph.Question, answer jsontext.Value) error {
	if len(q.Schema) == 0 {
		return nil
	}
	var schema jsonschema.Schema
	var value any
	if err := errors.Join(json.Unmarshal(q.Schema, &schema), misfit("command.resume", json.Unmarshal(answer, &value))); err != nil {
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
