package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/claims/internal/scoreboard"
)

type runsCmd struct{}

func (runsCmd) Run(ctx context.Context, s *sources) error {
	runs, err := s.runs(ctx)
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		stdout.Linef(`There is no run yet. "claims eval" makes one.`)
		return nil
	}
	rows := [][]string{{"RUN", "OF", "DECIDED BY", "STATUS", "ACCURACY", "SPENT"}}
	for _, run := range runs {
		accuracy := "-"
		if run.Status == firm.Finished {
			accuracy = fmt.Sprintf("%.2f", run.Scores(scoreboard.DefaultCosts).Accuracy.Value)
		}
		rows = append(rows, []string{fmt.Sprint(run.Number), run.Label(), run.Decider(), string(run.Status), accuracy, fmt.Sprintf("$%.4f", run.Spent())})
	}
	stdout.Table("", rows, 0, 4, 5)
	return nil
}

func (s *sources) runs(ctx context.Context) ([]scoreboard.Run, error) {
	o, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	return scoreboard.List(ctx, &firm.Firm{Store: o.Store})
}

type compareCmd struct {
	Runs   []int       `arg:"" optional:"" name:"run" help:"The runs' numbers. By default the last two that finished."`
	Report reportFlags `embed:""`
}

func (c compareCmd) Run(ctx context.Context, s *sources) error {
	costs, err := c.Report.costs()
	if err != nil {
		return err
	}
	all, err := s.runs(ctx)
	if err != nil {
		return err
	}
	var chosen []scoreboard.Run
	for _, n := range c.Runs {
		if n < 1 || n > len(all) {
			return fmt.Errorf(`there is no run %d; "claims runs" lists them`, n)
		} else if all[n-1].Status != firm.Finished {
			return fmt.Errorf("run %d has no scores: it is %s", n, all[n-1].Status)
		}
		chosen = append(chosen, all[n-1])
	}
	if len(chosen) == 0 {
		finished := slices.DeleteFunc(all, func(r scoreboard.Run) bool { return r.Status != firm.Finished })
		if len(finished) < 2 {
			return errors.New(`there are not yet two runs to compare; "claims eval" makes one`)
		}
		chosen = finished[len(finished)-2:]
	}
	if len(chosen) == 1 && !c.Report.JSON {
		printRun(chosen[0], costs)
		return nil
	}
	return printComparison(chosen, costs, c.Report.JSON)
}

func printComparison(runs []scoreboard.Run, costs scoreboard.Costs, asJSON bool) error {
	type scored struct {
		Scores scoreboard.Scores `json:"scores"`
		scoreboard.Run
	}
	all := make([]scored, len(runs))
	for i, run := range runs {
		all[i] = scored{run.Scores(costs), run}
	}
	changes := scoreboard.Changed(runs...)
	if asJSON {
		return stdout.JSON(struct {
			Runs    []scored            `json:"runs"`
			Changed []scoreboard.Change `json:"changed"`
		}{all, changes})
	}

	stdout.Linef("")
	rows := [][]string{{"MEASURE (95% INTERVAL)"}}
	for _, run := range all {
		stdout.Linef("Run %d: %s, %s, %s", run.Number, run.Label(), run.Decider(), plural(run.Scores.Claims, "claim"))
		rows[0] = append(rows[0], fmt.Sprint("RUN ", run.Number))
		for i, row := range slices.Concat(run.Scores.Rows(), matrixRows(run.Scores.Matrix)) {
			if len(rows) == i+1 {
				rows = append(rows, []string{row.Label})
			}
			if row.Interval != "" {
				row.Value += " (" + row.Interval + ")"
			}
			rows[i+1] = append(rows[i+1], row.Value)
		}
	}
	stdout.Linef("")
	stdout.Table("", rows)
	stdout.Linef("The last three rows count what the agent approved / declined / referred.")
	printCaveats(runs...)
	printChanges(runs, rows[0][1:], changes)
	return nil
}

func matrixRows(m scoreboard.Matrix) (rows []scoreboard.Row) {
	for i, kind := range []string{"approvals", "declines", "referrals"} {
		rows = append(rows, scoreboard.Row{Label: "Of the handlers' " + kind, Value: fmt.Sprintf("%d / %d / %d", m[i][0], m[i][1], m[i][2])})
	}
	return rows
}

func printChanges(runs []scoreboard.Run, headings []string, changes []scoreboard.Change) {
	stdout.Linef("")
	if slices.ContainsFunc(runs, func(r scoreboard.Run) bool { return !slices.Equal(r.Claims, runs[0].Claims) }) {
		stdout.Linef("These runs are not of the same claims, so a difference may be the claims' and not the agent's.")
	}
	if len(changes) == 0 {
		stdout.Linef("No claim that these runs share changed.")
		return
	}
	rows := [][]string{append([]string{"CHANGED", "HANDLER"}, headings...)}
	for _, change := range changes {
		key := cmp.Or(change.Results...)
		row := []string{change.ClaimID, decided(string(key.Handler.Decision), key.HandlerPayout)}
		for _, r := range change.Results {
			said := agentSaid(r)
			if r != nil && !r.Right() {
				said += " (wrong)"
			}
			row = append(row, said)
		}
		rows = append(rows, row)
	}
	stdout.Table("", rows)
}
