package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/phrase"
	"github.com/superstep-go/superstep/internal/terminal"
)

// An outline prints entries. Each line begins with a margin, which draws the tree.
type outline struct {
	terminal.Printer
	// full keeps long values and long lists of tasks whole.
	full bool
}

func (o outline) line(margin, format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ")
	if !o.full {
		text = terminal.Clip(text, width)
	}
	o.Linef("%s%s", margin, text)
}

// entry prints the checkpoint's own line after bullet, and the others after margin.
func (o outline) entry(e entry, bullet, margin string) {
	title := fmt.Sprintf("%d · step %d · %s", e.ID, e.Step, clock(e.Time))
	if len(e.Next) > 0 {
		title += " · next " + phrase.Tally(e.Next)
	}
	if e.Head {
		bullet = strings.Replace(bullet, "○", "●", 1)
		title += " · head"
	}
	o.line(bullet, "%s", title)
	o.tasks(margin, e.Tasks)
	if e.Discarded {
		o.line(margin, "(that step was discarded)")
	}
	switch e.Source {
	case checkpoint.FromInput:
		o.line(margin, "input%s", by(e.Actor))
	case checkpoint.FromUpdate:
		if e.As == "" {
			o.line(margin, "update%s", by(e.Actor))
		} else {
			o.line(margin, "update as %s%s", e.As, by(e.Actor))
		}
	case checkpoint.FromCancel:
		o.line(margin, "cancelled%s: %s", by(e.Actor), cmp.Or(e.Cancelled, new(checkpoint.Cancel)).Reason)
	}
	o.writes(margin+"  ", e.Input)
	for _, t := range e.Abandoned {
		o.line(margin, "then, in a try that was replayed:")
		o.tasks(margin, t.Tasks)
		o.failure(margin, t.Failure)
	}
	if e.Unfinished != nil {
		o.line(margin, "then, in a step that is not finished:")
		o.tasks(margin, e.Unfinished)
	}
	o.failure(margin, e.Failure)
}

// failure prints a failure that is no task's. It is never shortened.
func (o outline) failure(margin string, f *checkpoint.Failure) {
	if o.full = true; f != nil && f.Node == "" {
		o.line(margin, "a run failed here: %s", f.Reason)
	}
}

func (o outline) tasks(margin string, tasks []task) {
	const most = 10
	hidden := 0
	for i, t := range tasks {
		if !o.full && i >= most && t.Errors == nil && t.Questions == nil {
			hidden++
			continue
		}
		o.task(margin, t)
	}
	if hidden > 0 {
		o.line(margin, "… and %s more (--full shows them)", phrase.Count(hidden, "task"))
	}
}

func (o outline) task(margin string, t task) {
	notes := []string{"no result"}
	if t.Status != "" {
		notes[0] = phrase.Elapsed(time.Duration(t.Micros) * time.Microsecond)
	}
	if len(t.Errors) > 0 {
		notes = append(notes, phrase.Count(len(t.Errors), "failed attempt"))
	}
	if t.Status != "" && t.Status != checkpoint.Done {
		notes = append(notes, string(t.Status))
	}
	if t.Dropped {
		notes = append(notes, "dropped")
	}
	o.line(margin, "%s (%s)", t.Node, strings.Join(notes, ", "))
	margin += "  "
	if t.Arg != nil {
		o.line(margin, "given %s", t.Arg)
	}
	for _, message := range t.Errors {
		o.line(margin, "error: %s", message)
	}
	for _, x := range t.Questions {
		o.exchange(margin, x)
	}
	o.results(margin, t)
	for _, s := range t.Subgraphs {
		o.line(margin, "subgraph %s", s.Graph)
		o.tree(s.Checkpoints, margin)
	}
	o.writes(margin, t.Writes)
	if t.Parent != nil {
		o.line(margin, "in the parent graph: go to %s", phrase.Tally(append(phrase.Nodes(t.Parent.Sends), t.Parent.Goto...)))
		o.writes(margin+"  ", t.Parent.Writes)
	}
}

// results prints a task's side effects and recorded results.
func (o outline) results(margin string, t task) {
	for _, once := range t.Once {
		switch {
		case once.Recorded:
			o.line(margin, "recorded %s: %s", once.Name, once.Value)
		case once.Lost != "":
			o.line(margin, "once %s, whose result could not be stored: %s", once.Name, once.Lost)
		case once.Value == nil:
			o.line(margin, "once %s", once.Name)
		default:
			o.line(margin, "once %s: %s", once.Name, once.Value)
		}
	}
	for _, b := range t.Begun {
		if b.Name == "" {
			o.line(margin, "its process died, so any of its side effects may have happened")
		} else if !b.Failed {
			o.line(margin, "once %s was begun, and may have happened", b.Name)
		}
	}
}

func (o outline) exchange(margin string, x exchange) {
	if !x.Sleep {
		o.line(margin, "asked %s", x.Value)
	}
	if x.Sleep || x.Signals != nil {
		o.line(margin, "%s", waitOf(x.Question))
	}
	switch {
	case x.Answer == nil:
	case x.Answer.Signal != nil:
		o.line(margin, "received signal %s: %s", x.Answer.Signal.Name, x.Answer.Value)
	case !x.Answer.Expired && x.Actor != "":
		o.line(margin, "answer by %s: %s", x.Actor, x.Answer.Value)
	case !x.Answer.Expired:
		o.line(margin, "answer %s", x.Answer.Value)
	case !x.Sleep || x.Signals != nil:
		o.line(margin, "no answer by %s", clock(x.Deadline))
	}
}

func (o outline) writes(margin string, ops []checkpoint.Op) {
	for _, op := range ops {
		switch op.Kind {
		case checkpoint.OpSet:
			o.line(margin, "%s = %s", op.Channel, op.Value)
		case checkpoint.OpEdit:
			o.line(margin, "%s edited: %s", op.Channel, op.Value)
		case checkpoint.OpPut:
			o.line(margin, "%s[%q] = %s", op.Channel, op.Key, op.Value)
		case checkpoint.OpDelete, checkpoint.OpRemove:
			o.line(margin, "%s -= %q", op.Channel, op.Key)
		default:
			o.line(margin, "%s += %s", op.Channel, op.Value)
		}
	}
}

// tree prints entries, given oldest first. From each fork, the branch that
// leads to the head, or else the newest, goes straight on.
func (o outline) tree(entries []entry, margin string) {
	index := make(map[int64]int, len(entries))
	children, reach := make([][]int, len(entries)), make([]int, len(entries))
	var roots []int
	for i, e := range entries {
		if parent, ok := index[e.Parent]; ok {
			children[parent] = append(children[parent], i)
		} else {
			roots = append(roots, i)
		}
		index[e.ID] = i
	}
	for i, e := range slices.Backward(entries) {
		if reach[i] = i; e.Head {
			reach[i] = len(entries)
		}
		for _, child := range children[i] {
			reach[i] = max(reach[i], reach[child])
		}
		slices.SortFunc(children[i], func(a, b int) int { return reach[a] - reach[b] })
	}

	var branch func(i int, first, margin string)
	branch = func(i int, first, margin string) {
		for ; len(children[i]) > 0; i, first = children[i][len(children[i])-1], margin {
			o.entry(entries[i], first+"○ ", margin+"│   ")
			for _, side := range children[i][:len(children[i])-1] {
				branch(side, margin+"├─", margin+"│ ")
			}
		}
		o.entry(entries[i], first+"○ ", margin+"    ")
	}
	for _, root := range roots {
		if parent := entries[root].Parent; parent != 0 {
			o.line(margin, "┆ after %d", parent)
		}
		branch(root, margin, margin)
	}
}
