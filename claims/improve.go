package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/claims/internal/improver"
)

type improveCmd struct {
	Start   startCmd   `cmd:"" default:"withargs" help:"Start a round, or carry on the open one. This is the default."`
	Approve approveCmd `cmd:"" help:"Approve the waiting proposal, and carry on."`
	Reject  rejectCmd  `cmd:"" help:"Reject the waiting proposal, and carry on."`
	Stop    stopCmd    `cmd:"" help:"End the open round. A version with no verdict is rolled back."`
	History roundsCmd  `cmd:"" help:"Show the rounds, versions and recipes."`
}

type startCmd struct {
	As string `placeholder:"HANDLER" help:"The senior handler who starts it. By default the first."`
	offlineFlag
}

func (c startCmd) Run(ctx context.Context, s *sources) error {
	return improve(ctx, s, c.offlineFlag, func(o staffed, open *improver.Round) (err error) {
		if open != nil {
			return nil
		}
		if c.As == "" {
			if c.As, err = firstSenior(o.firm.Data.Handlers); err != nil {
				return err
			}
		}
		n, err := o.improver.Start(ctx, c.As)
		if err == nil {
			stderr.Linef("%s started round %d, with %s.", c.As, n, o.team.Name)
		}
		return err
	})
}

type approveCmd struct {
	seniorFlag
	offlineFlag
}

func (c approveCmd) Run(ctx context.Context, s *sources) error {
	return improve(ctx, s, c.offlineFlag, answer(ctx, improver.Review{By: c.As, Approved: true}))
}

type rejectCmd struct {
	seniorFlag
	Reason string `required:"" placeholder:"TEXT" help:"Why, for the improver to learn from."`
	offlineFlag
}

func (c rejectCmd) Run(ctx context.Context, s *sources) error {
	return improve(ctx, s, c.offlineFlag, answer(ctx, improver.Review{By: c.As, Reason: c.Reason}))
}

func answer(ctx context.Context, review improver.Review) func(staffed, *improver.Round) error {
	return func(o staffed, open *improver.Round) error {
		if open == nil || open.Pending() == "" {
			return errors.New(`no proposal is waiting for a review; "claims improve" works up to the next one`)
		}
		review.Of = open.Pending()
		return o.improver.Review(ctx, open.Number, review)
	}
}

type stopCmd struct{ seniorFlag }

func (c stopCmd) Run(ctx context.Context, s *sources) error {
	return improve(ctx, s, offlineFlag{true}, func(o staffed, _ *improver.Round) error { return o.improver.Stop(ctx, c.As) })
}

// improve saves what a senior said, works the round as far as it goes, and shows where it stands.
func improve(ctx context.Context, s *sources, models offlineFlag, act func(o staffed, open *improver.Round) error) error {
	o, err := s.openToScore(ctx, models.flags())
	if err != nil {
		return err
	}
	defer o.Close()
	o.improver.Progress = showProgress(ctx)
	before, err := o.improver.History(ctx)
	if err != nil {
		return err
	}
	if err := act(o, before.Open()); err != nil {
		return err
	}
	if err := o.improver.Work(ctx); err != nil {
		return fmt.Errorf(`%w; the round stays open, and "claims improve" carries on`, explain(ctx, err))
	}
	h, err := o.improver.History(ctx)
	if err != nil {
		return err
	}
	r := h.Rounds[len(h.Rounds)-1]
	printRound(r)
	if r.Open() {
		stdout.Linef("\nThe %s waits for a senior handler:\n  claims improve approve --as %s\n  claims improve reject --as %[2]s --reason TEXT", r.Pending(), r.By)
	} else {
		stdout.Linef("\nVersion %d and recipe %d are in force. \"claims improve\" starts another round.", h.Current().Number, len(h.Recipes))
	}
	return nil
}
