package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/superstep-go/superstep/claims/internal/dispatch"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/claims/internal/scoreboard"
	"github.com/superstep-go/superstep/internal/terminal"
)

type evalCmd struct {
	Set    string `placeholder:"NAME" default:"learning" help:"learning (the default), held-out, final, or a folder under evals/."`
	Runs   int    `placeholder:"N" default:"1" help:"How many times to run it, from 1 to 10."`
	Tiny   bool   `help:"Take only the claims that are marked tiny."`
	Agents int    `placeholder:"N" default:"25" help:"How many claims are worked at once (default: ${default})."`

	NoPayoutTool bool   `group:"Experiments" help:"Have the agent do its own sums."`
	Knowledge    bool   `group:"Experiments" help:"Let it search the knowledge memory."`
	ShortWording bool   `group:"Experiments" help:"Give it the condensed policy wording."`
	AddLines     string `group:"Experiments" placeholder:"FILE" help:"Add this file's lines to its instructions."`

	Report reportFlags `embed:""`
	Models modelFlags  `embed:""`
}

// reportFlags say how scores are worked out and printed.
type reportFlags struct {
	WrongDecline     float64 `placeholder:"DOLLARS" default:"1500" help:"What a wrong decline costs (default: ${default})."`
	NeedlessReferral float64 `placeholder:"DOLLARS" default:"50" help:"What a needless referral costs (default: ${default})."`
	JSON             bool    `help:"Print JSON instead of tables."`
}

func (f reportFlags) costs() (scoreboard.Costs, error) {
	decline, declineErr := money.FromDollars(f.WrongDecline)
	referral, referralErr := money.FromDollars(f.NeedlessReferral)
	if declineErr != nil || referralErr != nil || decline < 0 || referral < 0 {
		return scoreboard.Costs{}, fmt.Errorf("--wrong-decline and --needless-referral must be from 0 to %s", money.Max)
	}
	return scoreboard.Costs{WrongDecline: decline, NeedlessReferral: referral}, nil
}

func (c evalCmd) Validate() error {
	if c.Runs < 1 || c.Runs > 10 {
		return errors.New("--runs must be from 1 to 10")
	}
	return dispatch.CheckAgents(c.Agents)
}

func (c evalCmd) Run(ctx context.Context, s *sources) error {
	costs, err := c.Report.costs()
	if err != nil {
		return err
	}
	lines, err := readLines(c.AddLines)
	if err != nil {
		return fmt.Errorf("--add-lines: %w", err)
	}
	o, err := s.openToScore(ctx, c.Models)
	if err != nil {
		return err
	}
	defer o.Close()
	plan := scoreboard.Plan{
		Set: c.Set, Tiny: c.Tiny, Version: o.version, Agents: c.Agents, MaxSpend: c.Models.MaxSpend,
		Variant: scoreboard.Variant{NoPayoutTool: c.NoPayoutTool, Knowledge: c.Knowledge, ShortWording: c.ShortWording},
	}
	if lines != "" {
		plan.Version.Number, plan.Version.Instructions = 0, plan.Version.Instructions+"\n"+lines
	}
	o.introduce()
	var runs []scoreboard.Run
	for range c.Runs {
		run, err := scoreboard.Evaluate(ctx, o.firm, plan, showProgress(ctx))
		if err != nil && run.Number > 0 {
			return fmt.Errorf("run %d stopped, and has no scores: %w", run.Number, explain(ctx, err))
		} else if err != nil {
			return explain(ctx, err)
		}
		runs, plan.MaxSpend = append(runs, run), max(0, plan.MaxSpend-run.Spent())
	}
	if len(runs) > 1 || c.Report.JSON {
		return printComparison(runs, costs, c.Report.JSON)
	}
	printRun(runs[0], costs)
	return nil
}

func readLines(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	const most = 64 << 10
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)), most+1))
	if len(text) > most {
		return "", fmt.Errorf("%s is longer than %d bytes", path, most)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), err
}

// showProgress prints a line for each run, with a mark for each claim as it finishes.
func showProgress(ctx context.Context) scoreboard.Progress {
	var left int
	var stillOpen func() bool
	endLine := func() { stderr.Linef("") }
	return scoreboard.Progress{
		OnWarning: warn,
		OnStart: func(r scoreboard.Run) {
			left, stillOpen = len(r.Claims), context.AfterFunc(ctx, endLine)
			fmt.Fprintf(os.Stderr, "Run %d (%s): ", r.Number, terminal.Safe(r.Label()))
		},
		OnResult: func(scoreboard.Result) {
			fmt.Fprint(os.Stderr, ".")
			if left--; left == 0 && stillOpen() {
				endLine()
			}
		},
	}
}

func printRun(run scoreboard.Run, costs scoreboard.Costs) {
	scores := run.Scores(costs)
	stdout.Linef("\nRun %d: %s, %s, %s\n", run.Number, run.Label(), run.Decider(), plural(scores.Claims, "claim"))
	printMatrix(scores.Matrix)
	rows := [][]string{{"MEASURE", "VALUE", "95% INTERVAL"}}
	for _, row := range scores.Rows() {
		rows = append(rows, []string{row.Label, row.Value, row.Interval})
	}
	stdout.Linef("")
	stdout.Table("", rows)
	printCaveats(run)

	misses := [][]string{{"MISSED", "HANDLER", "AGENT", "COST", "THE HANDLER'S REASON"}}
	for _, r := range run.Results {
		if !r.Right() {
			misses = append(misses, []string{r.ClaimID, decided(string(r.Handler.Decision), r.HandlerPayout), agentSaid(&r), costs.Of(r).String(), terminal.Clip(r.Handler.Reason, 56)})
		}
	}
	if len(misses) > 1 {
		stdout.Linef("")
		stdout.Table("", misses, 3)
	}
}

func printMatrix(m scoreboard.Matrix) {
	rows := [][]string{{`HANDLER \ AGENT`, "approve", "decline", "refer"}}
	for i, outcome := range scoreboard.Outcomes {
		rows = append(rows, []string{string(outcome), fmt.Sprint(m[i][0]), fmt.Sprint(m[i][1]), fmt.Sprint(m[i][2])})
	}
	stdout.Table("", rows, 1, 2, 3)
}

func printCaveats(runs ...scoreboard.Run) {
	for _, run := range runs {
		s := run.Scores(scoreboard.DefaultCosts)
		if s.Undecided > 0 {
			stdout.Linef("In run %d, %s reached no decision, which counts as a referral.", run.Number, plural(s.Undecided, "claim"))
		}
		if failed := s.Claims - s.Undecided - s.Graded; failed > 0 {
			stdout.Linef("In run %d, the judge failed on %s, which the grade leaves out.", run.Number, plural(failed, "claim"))
		}
	}
	if slices.ContainsFunc(runs, func(r scoreboard.Run) bool { return r.Offline }) {
		stdout.Linef("Offline, the judge is a baseline too: it compares sections, and grounds by their words.")
	}
}

func decided(outcome string, payout money.Cents) string {
	if payout > 0 {
		return outcome + " " + payout.String()
	}
	return outcome
}

func agentSaid(r *scoreboard.Result) string {
	switch {
	case r == nil:
		return "-"
	case r.Decision == "":
		return "no decision"
	}
	return decided(string(r.Decision), r.Payout)
}
