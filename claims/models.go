package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/claims/internal/improver"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/tracing/langfuse"
)

// modelFlags choose who decides.
type modelFlags struct {
	Model    string  `placeholder:"NAME" xor:"model" help:"The model to ask. By default that of the version in force."`
	Effort   string  `placeholder:"LEVEL" xor:"effort" help:"Its reasoning effort. By default the version's, or the model's first in models.json."`
	MaxSpend float64 `placeholder:"DOLLARS" default:"1" help:"Stop once the model has cost this much (default: ${default})."`
	Offline  bool    `xor:"model,effort" help:"Use the offline baseline even though a key is set."`
}

// offlineFlag is for a command that goes by the version in force and no other.
type offlineFlag struct {
	Offline bool `help:"Use the offline baselines even though a key is set."`
}

func (f offlineFlag) flags() modelFlags { return modelFlags{Offline: f.Offline, MaxSpend: 1} }

func (f modelFlags) models(d *dataset.Dataset) firm.Models {
	if f.Offline {
		return firm.Offline
	}
	return firm.FromEnv(d)
}

// choose applies the flags to a version, and returns the result with its team.
func (f modelFlags) choose(d *dataset.Dataset, inForce agent.Version) (agent.Version, firm.Team, error) {
	v := inForce
	if !(f.MaxSpend > 0) {
		return v, firm.Team{}, errors.New("--max-spend must be above 0")
	}
	if f.Model != "" && f.Model != v.Model {
		v.Model, v.Effort = f.Model, ""
	}
	v.Effort = cmp.Or(f.Effort, v.Effort)
	if listed, _ := d.Model(v.Model); len(listed.Efforts) > 0 {
		if v.Effort = cmp.Or(v.Effort, listed.Efforts[0]); !slices.Contains(listed.Efforts, v.Effort) {
			return v, firm.Team{}, fmt.Errorf("--effort: %s takes %s, not %q", v.Model, strings.Join(listed.Efforts, " or "), v.Effort)
		}
	}
	if v != inForce {
		v.Number = 0
	}
	team, err := f.models(d)(v, f.MaxSpend)
	if team.Offline && f.Model+f.Effort != "" {
		err = errors.New("--model and --effort need OPENROUTER_API_KEY or OPENAI_BASE_URL to be set")
	}
	return v, team, err
}

// A staffed office has the version in force, as the flags amend it, and its models.
type staffed struct {
	office
	firm     *firm.Firm
	improver *improver.Improver
	version  agent.Version
	team     firm.Team
	// noData, if set, says why firm.Data is not what the database was seeded with.
	// Claims can be worked all the same, but not scored.
	noData error
}

// openWith is open for a command that needs models. Bad flags open no database.
func (s *sources) openWith(ctx context.Context, flags modelFlags) (o staffed, err error) {
	if _, _, err := flags.choose(s.dataset, agent.FirstVersion(s.dataset)); err != nil {
		return o, err
	}
	lf, err := langfuse.FromEnv(langfuse.Config{})
	if err != nil {
		return o, err
	}
	if o.office, err = s.open(ctx); err != nil {
		return o, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, o.Close())
		}
	}()
	o.noData = s.loadSeeded(ctx, o.office)
	o.firm = &firm.Firm{Backend: o.Backend, Store: o.Store, Data: s.dataset, Models: flags.models(s.dataset), OnWait: sayWaiting}
	if lf.Enabled() {
		stderr.Linef("Traces and evaluations go to Langfuse.")
		o.firm.Langfuse, o.firm.Options = lf, []graph.Option{lf.Trace()}
	}
	if o.improver, err = improver.New(o.firm); err != nil {
		return o, err
	}
	history, err := o.improver.History(ctx)
	if err != nil {
		return o, err
	}
	o.version, o.team, err = flags.choose(s.dataset, history.Current())
	return o, err
}

// openToScore is openWith for a command that needs the answer keys.
func (s *sources) openToScore(ctx context.Context, flags modelFlags) (staffed, error) {
	o, err := s.openWith(ctx, flags)
	if err == nil && o.noData != nil {
		err = errors.Join(o.noData, o.Close())
	}
	return o, err
}

// Close also sends Langfuse what is left. What it cannot send is no failure of the command's.
func (o staffed) Close() error {
	if lf := o.firm.Langfuse; lf != nil {
		if err := lf.Close(context.Background()); err != nil {
			warn(err)
		}
	}
	return o.office.Close()
}

func (o staffed) introduce() {
	stderr.Linef("Deciding with %s", o.team.Description)
	if o.version.Number > 1 {
		stderr.Linef("The agent is at version %d.", o.version.Number)
	}
}
