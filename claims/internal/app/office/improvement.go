package office

import (
	"context"

	"github.com/superstep-go/superstep/claims/internal/app/access"
	"github.com/superstep-go/superstep/claims/internal/improver"
	"github.com/superstep-go/superstep/claims/internal/scoreboard"
)

// A Trial says what to evaluate the version in force on.
type Trial struct {
	Set     string             `json:"set"`
	Tiny    bool               `json:"tiny,omitzero"`
	Variant scoreboard.Variant `json:"variant,omitzero"`
}

// Evaluate starts a run.
func (o *Office) Evaluate(ctx context.Context, t Trial) (scoreboard.Run, error) {
	version, _, err := o.Staff(ctx)
	if err != nil {
		return scoreboard.Run{}, err
	}
	plan := scoreboard.Plan{Set: t.Set, Tiny: t.Tiny, Variant: t.Variant, Version: version, MaxSpend: o.MaxSpend, By: access.Handler(ctx).ID}
	return begin(o, Evaluating, func(ctx context.Context, begun func(scoreboard.Run)) error {
		_, err := scoreboard.Evaluate(ctx, o.Firm, plan, scoreboard.Progress{OnStart: begun})
		return err
	})
}

// Criteria checks the success criteria for the version in force.
func (o *Office) Criteria(ctx context.Context) ([]scoreboard.Criterion, error) {
	version, _, err := o.Staff(ctx)
	if err != nil {
		return nil, err
	}
	return scoreboard.Criteria(ctx, o.Firm, version)
}

// History returns the rounds, versions and recipes.
func (o *Office) History(ctx context.Context) (improver.History, error) {
	return o.improver.History(ctx)
}

// Recipe returns the improver's method in force.
func (o *Office) Recipe(ctx context.Context) (improver.Recipe, error) { return o.improver.Method(ctx) }

// OpenRound returns the open round, or nil.
func (o *Office) OpenRound(ctx context.Context) (*improver.Round, error) { return o.improver.Open(ctx) }

// StartRound opens a round, for a senior, and returns its number.
func (o *Office) StartRound(ctx context.Context) (int, error) {
	n, err := o.improver.Start(ctx, access.Handler(ctx).ID)
	return n, o.workUnless(err)
}

// Review answers a round's proposal, for a senior.
func (o *Office) Review(ctx context.Context, round int, of improver.Subject, approved bool, reason string) error {
	review := improver.Review{Of: of, By: access.Handler(ctx).ID, Approved: approved, Reason: reason}
	return o.workUnless(o.improver.Review(ctx, round, review))
}

// ResumeRound carries on the open round after an error, for a senior.
func (o *Office) ResumeRound(ctx context.Context) error {
	return o.workUnless(o.Firm.Backend.Senior(ctx, access.Handler(ctx).ID))
}

// StopRound ends the open round, for a senior.
func (o *Office) StopRound(ctx context.Context) error {
	return o.improver.Stop(ctx, access.Handler(ctx).ID)
}

func (o *Office) workUnless(err error) error {
	if err == nil {
		o.start(Improving, o.improver.Work)
	}
	return err
}
