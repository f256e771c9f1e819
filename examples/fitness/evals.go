package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/nodes/skills"
)

type evalsCommand struct{}

func (evalsCommand) Run(ctx context.Context, a *app) error {
	team, err := skills.Load(a.Team)
	if err != nil {
		return err
	}
	model, err := a.model(team.Orchestrator.Model)
	if err != nil {
		return err
	}
	how := skills.Evaluation{Model: model, Judge: model, Progress: func(r skills.Ruling) {
		if r.Holds {
			a.out.Linef("  ok    case %d: %s", r.Case, r.Assertion)
		} else {
			a.out.Linef("  FAIL  case %d: %s (%s)", r.Case, r.Assertion, r.Reason)
		}
	}}
	var failures []error
	for _, skill := range team.Skills {
		a.out.Linef("%s", skill.Name)
		report, err := skill.Evaluate(a.traces.Observe(ctx), how)
		if err == nil {
			a.out.Linef("  %d of %d hold", report.Held(), len(report))
			if !report.Passed() {
				err = fmt.Errorf("the skill %s is under %d%%", skill.Name, skills.PassMark)
			}
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
