package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/claims/internal/claimgraph"
	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/terminal"
	"github.com/superstep-go/superstep/nodes/chat"
)

type workCmd struct {
	Claims []string   `arg:"" optional:"" name:"claim" help:"By default every claim that is waiting, sent back or left unfinished."`
	Models modelFlags `embed:""`
}

func (c workCmd) Run(ctx context.Context, s *sources) error {
	s.claims = c.Claims
	o, err := s.openWith(ctx, c.Models)
	if err != nil {
		return err
	}
	defer o.Close()
	runner, err := o.firm.Runner(o.version, o.team)
	if err != nil {
		return err
	}
	ids, err := c.chosen(ctx, o.office, runner)
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		stdout.Linef("No claim needs work.")
		return nil
	}
	o.introduce()
	if o.team.Budget != nil {
		defer func() { stdout.Linef("The model cost $%.4f.", o.team.Budget.Spent()) }()
	}
	return workEach(ctx, runner, ids, o.team.Name)
}

func workEach(ctx context.Context, runner *claimgraph.Runner, ids []string, decider string) error {
	tally, stumbled := map[string]int{}, false
	for i, id := range ids {
		place := counter(i+1, len(ids)) + " " + id
		r, err := runner.Work(ctx, id)
		// One error may be the claim's own. Two running are the model's or the database's.
		if err != nil && (stumbled || i == len(ids)-1 || ctx.Err() != nil || errors.Is(err, chat.ErrOverBudget)) {
			return fmt.Errorf(`stopped at %s: %w; "claims work" carries on from here`, id, explain(ctx, err))
		}
		if stumbled = err != nil; stumbled {
			stdout.Linef("%s  unfinished: %s", place, terminal.OneLine(explain(ctx, err).Error()))
		} else {
			stdout.Linef("%s  %s", place, standing(r))
		}
		tally[result(r)]++
	}
	if len(ids) > 1 {
		printTally(decider, tally)
	}
	if tally[undecided] > 0 {
		return fmt.Errorf("%d of %d claims reached no decision", tally[undecided], len(ids))
	}
	return nil
}

func printTally(decider string, tally map[string]int) {
	stdout.Linef("\nWith %s: %d paid, %d held for sign-off, %d declined, %d referred.",
		decider, tally[paid], tally[held], tally[declined], tally[referred])
}

// chosen checks every id before any claim is touched.
func (c workCmd) chosen(ctx context.Context, o office, runner *claimgraph.Runner) ([]string, error) {
	if len(c.Claims) == 0 {
		return runner.Unfinished(ctx)
	}
	for _, id := range c.Claims {
		if _, err := o.Record(ctx, id); err != nil {
			return nil, err
		}
	}
	return c.Claims, nil
}

func (o office) runner(team firm.Team) (*claimgraph.Runner, error) {
	return claimgraph.New(claimgraph.Config{
		Backend: o.Backend, Store: o.Store, Agent: team.Agent, Screener: team.Screener, OnWait: sayWaiting,
	})
}

func sayWaiting(what string) {
	stderr.Linef("Waiting for %s: another process holds its lease. If that process has died, the lease ends within %s.", what, checkpoint.DefaultLeaseTTL)
}

// explain puts an error of the graph's in the terms of this command.
func explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case errors.Is(err, chat.ErrOverBudget):
		return errors.New("--max-spend is reached")
	}
	if inGraph, ok := errors.AsType[*graph.Error](err); ok && inGraph.Node != "" {
		if errors.As(inGraph.Err, new(*graph.Error)) {
			return explain(ctx, inGraph.Err)
		}
		return fmt.Errorf("%s: %w", inGraph.Node, inGraph.Err)
	}
	return err
}
