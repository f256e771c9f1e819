package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/claims/internal/improver"
)

// A staffed office has the version in force, as the flags amend it, and its models.
type staffed struct {
	office
	improver *improver.Improver
	version  agent.Version
	team     firm.Team
}

// A need loads what a command uses of the data, of which the database holds
// neither the answer keys nor the list of models.
type need func(context.Context, office) (*dataset.Dataset, error)

// models goes by the built-in list if the folder has gone, so that claims can be worked without it.
func models(_ context.Context, o office) (*dataset.Dataset, error) {
	seeded := folderOf(o.Source())
	if !seeded.exists() {
		seeded = ""
	}
	return seeded.read(dataset.LoadModels)
}

// answers needs the folder to be as it was when the database was seeded.
func answers(ctx context.Context, o office) (*dataset.Dataset, error) {
	seeded := folderOf(o.Source())
	if !seeded.exists() {
		return nil, fmt.Errorf("this needs the data folder, and the database was seeded with %s, which is no folder here; give it with --data", o.Source())
	}
	d, err := seeded.load()
	if err == nil {
		_, err = o.Tables.Seed(ctx, backend.SeedOf(o.Source(), d))
	}
	return d, suggestReset(err)
}

// staff is [sources.openTraced] for a command that uses models. What the
// command does first, if that may be refused, is also its trial.
func (s sources) staff(ctx context.Context, flags modelFlags, data need, first func(context.Context, staffed) error) (ready staffed, _ error) {
	prepare := func(ctx context.Context, o office) (err error) {
		if ready, err = o.staff(ctx, flags, data); err != nil || first == nil {
			return err
		}
		return first(ctx, ready)
	}
	o, err := s.openTraced(ctx, prepare)
	if err != nil {
		return staffed{}, err
	}
	if err := prepare(ctx, o); err != nil {
		return staffed{}, errors.Join(err, o.Close())
	}
	return ready, nil
}

func (o office) staff(ctx context.Context, flags modelFlags, data need) (s staffed, err error) {
	if o.firm.Data == nil {
		if o.firm.Data, err = data(ctx, o); err != nil {
			return s, err
		}
	}
	o.firm.Models = flags.models(o.firm.Data)
	s = staffed{office: o, improver: improver.New(o.firm)}
	inForce, err := s.improver.InForce(ctx)
	if err != nil {
		return s, err
	}
	s.version, s.team, err = flags.choose(o.firm.Data, inForce)
	return s, err
}

func (o staffed) introduce() {
	stderr.Linef("Deciding with %s", o.team.Description)
	if o.version.Number > 1 {
		stderr.Linef("The agent is at version %d.", o.version.Number)
	}
}
