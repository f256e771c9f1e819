package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/claims/claimgraph"
	"github.com/superstep-go/superstep/claims/firm"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/terminal"
	"github.com/superstep-go/superstep/nodes/chat"
)

type historyCmd struct{ claimArg }

func (c historyCmd) Run(ctx context.Context, s *sources) error {
	o, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer o.Close()
	if _, err := o.Record(ctx, c.Claim); err != nil {
		return err
	}
	runner, err := o.runner(firm.Team{})
	if err != nil {
		return err
	}
	return printHistory(ctx, "", runner.Thread(c.Claim))
}

type snapshot = graph.Snapshot[claimgraph.State]

// printHistory prints a line for each checkpoint, oldest first, and then where the thread stands.
func printHistory(ctx context.Context, indent string, thread *graph.Thread[claimgraph.State]) error {
	head, err := thread.State(ctx)
	if errors.Is(err, graph.ErrEmptyThread) {
		stdout.Linef("%s has no thread yet; \"claims work %[1]s\" starts it.", thread.ID())
		return nil
	} else if err != nil {
		return err
	}
	var checkpoints []*snapshot
	byID := map[int64]*snapshot{}
	for checkpoint, err := range thread.History(ctx) {
		if err != nil {
			return err
		}
		checkpoints, byID[checkpoint.ID] = append(checkpoints, checkpoint), checkpoint
	}

	rows := [][]string{{"STEP", "TIME", "NODE", "WHAT HAPPENED"}}
	for _, c := range slices.Backward(checkpoints) {
		node, what := "-", "a run starts"
		if parent := byID[c.Parent]; parent != nil && len(parent.Next) > 0 {
			node = parent.Next[0]
			what = describeStep(node, parent.State, c.State)
		}
		rows = append(rows, []string{fmt.Sprint(c.Step), c.Time.Local().Format("Jan _2 15:04:05.000"), node, terminal.Clip(what, 160)})
	}
	stdout.Table(indent, rows, 0)
	switch head.Status {
	case graph.Done:
		stdout.Linef("%sThe thread is done.", indent)
	case graph.Interrupted:
		stdout.Linef("%sThe thread is paused at approval, asking for a sign-off of %s.", indent, head.State.Decision.Get().Payout)
	default:
		stdout.Linef("%sThe thread is unfinished (%s); its next node is %s.", indent, head.Status, strings.Join(head.Next, ", "))
	}
	return nil
}

func describeStep(node string, before, after *claimgraph.State) string {
	d, answer, screening := after.Decision.Get(), after.Answer.Get(), after.Screening.Get()
	switch {
	case node == "take_up":
		return fmt.Sprint("attempt ", after.Attempt.Get())
	case d == nil && after.Failure.Get() != "":
		return "failed: " + after.Failure.Get()
	case node == "screen" && screening.Safe:
		return "no hidden instructions found"
	case node == "screen":
		return cmp.Or(screening.Reason, "already decided")
	case node == "decide" && d != nil && d.Payout > 0:
		return fmt.Sprintf("approve %s, by %s", d.Payout, d.Author)
	case node == "decide" && d != nil:
		return fmt.Sprintf("%s, by %s", d.Outcome, d.Author)
	case node == "approval" && answer.Note != "":
		return fmt.Sprintf("paused, then sent back by %s: %s", answer.By, answer.Note)
	case node == "approval":
		return "paused, then signed off by " + answer.By
	case node == "pay" && answer.By != "":
		return fmt.Sprintf("found %s already paid by the sign-off", after.Paid.Get())
	case node == "pay":
		return "paid " + after.Paid.Get().String()
	}
	var said []string
	for m := range after.Messages.All() {
		if _, old := before.Messages.Lookup(m.ID); !old {
			said = append(said, describeMessage(m))
		}
	}
	return strings.Join(said, ", ")
}

func describeMessage(m chat.Message) string {
	switch {
	case m.Failed:
		return fmt.Sprintf("%s refused (%s)", m.Name, m.Text)
	case m.Role == chat.RoleTool:
		return m.Name + " answered"
	case len(m.ToolCalls) == 0:
		return fmt.Sprintf("%q", m.Text)
	}
	var names []string
	for _, call := range m.ToolCalls {
		names = append(names, call.Name)
	}
	return "calls " + strings.Join(names, " and ")
}
