package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/claims/baseline"
	"github.com/superstep-go/superstep/claims/dataset"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/openai"
)

// modelFlags choose who decides.
type modelFlags struct {
	Model    string  `placeholder:"NAME" xor:"model" help:"The model to ask. By default the first in models.json."`
	Effort   string  `placeholder:"LEVEL" xor:"effort" help:"Its reasoning effort. By default its first in models.json."`
	MaxSpend float64 `placeholder:"DOLLARS" default:"1" help:"Stop once the model has cost this much (default: ${default})."`
	Offline  bool    `xor:"model,effort" help:"Use the offline baseline even though a key is set."`
}

// models are the agent and the separate check that screens for it.
type models struct {
	agent, screener   chat.Model
	name, description string
	budget            *chat.Budget // nil offline
}

func offline() models {
	const name = "the " + baseline.Name
	return models{agent: baseline.Agent(), screener: baseline.Screener(), name: name, description: name + " (rules, not a language model)"}
}

func (f modelFlags) choose(d *dataset.Dataset) (models, error) {
	if !(f.MaxSpend > 0) {
		return models{}, errors.New("--max-spend must be above 0")
	}
	if f.Offline {
		return offline(), nil
	}
	name := cmp.Or(f.Model, d.Models[0].Name)
	listed, unlisted := d.Model(name)
	effort := f.Effort
	if len(listed.Efforts) > 0 {
		if effort = cmp.Or(effort, listed.Efforts[0]); !slices.Contains(listed.Efforts, effort) {
			return models{}, fmt.Errorf("--effort: %s takes %s, not %q", name, strings.Join(listed.Efforts, " or "), effort)
		}
	}

	service, err := openai.FromEnv(openai.Config{Model: name, Effort: effort})
	switch {
	case errors.Is(err, openai.ErrNoService) && f.Model == "" && f.Effort == "":
		m := offline()
		m.description += "; set OPENROUTER_API_KEY for a real one"
		return m, nil
	case errors.Is(err, openai.ErrNoService):
		return models{}, errors.New("--model and --effort need OPENROUTER_API_KEY or OPENAI_BASE_URL to be set")
	case err != nil:
		return models{}, err
	}

	description := fmt.Sprintf("%s, effort %s, spending at most $%g", service, cmp.Or(effort, "as the service sets it"), f.MaxSpend)
	if unlisted != nil {
		description += " (models.json has no price for it, so only costs that the service reports are counted)"
	}
	budget := chat.NewBudget(f.MaxSpend)
	model := budget.Limit(service, chat.Price{Input: listed.InputPrice, Output: listed.OutputPrice})
	return models{agent: model, screener: model, name: name, description: description, budget: budget}, nil
}
