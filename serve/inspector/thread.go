package inspector

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/jsondiff"
	"github.com/superstep-go/superstep/internal/phrase"
)

// A threadPage is a thread at one step.
type threadPage struct {
	Place place
	Row   checkpoint.Thread
	// Version changes whenever the thread does.
	Version string
	// Drivable means that the inspector has the thread's graph.
	Drivable bool
	// At is nil in an empty thread, which has none of what follows.
	At       *checkpoint.Checkpoint
	OnHead   bool
	Trail    []link
	Slider   slider
	Drawing  *drawing
	Timeline timeline
	Waits    *waits

	// Tab names the one that is open. Only its part is filled in.
	Tabs          []link
	Tab           string
	Conversations []conversation
	Step          *stepDetail
	State         map[string]jsontext.Value
	Forks         capped[fork]
	Rerun         *rerun
}

type link struct {
	Text, Badge string
	To          place
}

// A slider moves through the steps of a branch. Its value goes in the query as Param.
type slider struct {
	Last           int
	Param          string
	Previous, Next place
}

// Has reports whether the branch has a step at this distance from the chosen one.
func (p threadPage) Has(distance int) bool {
	return p.At.Step+distance >= 0 && p.At.Step+distance <= p.Slider.Last
}

func versionOf(row checkpoint.Thread) string {
	return fmt.Sprintf(`"%s.%d.%s.%t"`, row.Incarnation, row.Revision, url.QueryEscape(phrase.Standing(row)), row.Leased)
}

func (in *inspector) serveThread(w http.ResponseWriter, r *http.Request) error {
	at, err := placeOf(r.URL.Query())
	if err != nil {
		return err
	}
	// An open page asks every second, and that costs only the thread's row.
	if seen := r.Header.Get("If-None-Match"); seen != "" {
		if row, err := checkpoint.Stat(r.Context(), in.store, at.Thread); err == nil && versionOf(row) == seen {
			w.WriteHeader(http.StatusNotModified)
			return nil
		}
	}
	p, err := in.threadPage(r.Context(), at)
	if err != nil {
		return fmt.Errorf("thread %q: %w", at.Thread, err)
	}
	w.Header().Set("ETag", p.Version)
	return render(w, http.StatusOK, "thread.html", p)
}

func (in *inspector) threadPage(ctx context.Context, at place) (*threadPage, error) {
	v, err := in.visit(ctx, at)
	if err != nil {
		return nil, err
	}
	row, s := v.log.Thread, v.stretch
	p := &threadPage{Place: at, Row: row, Version: versionOf(row), Drivable: in.graphs[row.Graph] != nil}
	if s == nil {
		return p, nil
	}
	p.At, p.OnHead, p.Drawing, p.Timeline = s.at, v.onHead(), draw(s), timelineOf(s, at)
	p.Slider = slider{s.tip.Step, "step", s.link(at, max(s.at.Step-1, 0)), s.link(at, s.at.Step+1)}
	if v.trail != nil {
		p.Slider.Param = "substep"
		p.Trail = []link{{Text: row.Graph, To: v.top.link(at.inside(at.Step, 0), v.top.at.Step)}}
	}
	for _, sub := range v.trail {
		p.Trail = append(p.Trail, link{Text: sub.Graph, To: at.inside(at.Step, sub.ID)})
	}
	if p.OnHead {
		p.Waits = waitsOf(v.log, p.Drivable)
	}
	return p, in.openTab(ctx, p, v)
}

func (in *inspector) openTab(ctx context.Context, p *threadPage, v *visit) (err error) {
	if p.State, err = p.At.Values(); err != nil {
		return err
	}
	offer := func(tab, text, badge string) { p.Tabs = append(p.Tabs, link{text, badge, v.OnTab(tab)}) }
	if p.Conversations = conversationsIn(p.State, p.At); p.Conversations != nil {
		offer("conversation", "Conversation", "")
	}
	offer("step", "Changes", "")
	offer("state", "State", "")
	offer("forks", "Forks", forksBadge(v.log))
	if p.Drivable && v.Sub == 0 {
		offer("rerun", "Re-run", "")
	}
	p.Tab = p.Tabs[max(0, slices.IndexFunc(p.Tabs, func(l link) bool { return l.To.Tab == v.Tab }))].To.Tab
	switch p.Tab {
	case "step":
		p.Step, err = detailOf(v.stretch, p.State)
	case "forks":
		p.Forks, err = in.forks(ctx, v)
	case "rerun":
		p.Rerun, err = in.rerunOf(ctx, v, p.State)
	}
	return err
}

// serveState sends the whole state at a place, where a page shortens it.
func (in *inspector) serveState(w http.ResponseWriter, r *http.Request) error {
	at, err := placeOf(r.URL.Query())
	if err != nil {
		return err
	}
	var state map[string]jsontext.Value
	v, err := in.visit(r.Context(), at)
	if err == nil && v.stretch != nil {
		state, err = v.stretch.at.Values()
	}
	if err != nil {
		return fmt.Errorf("thread %q: %w", at.Thread, err)
	}
	w.Header().Set("Content-Type", "application/json")
	return json.MarshalWrite(w, state, json.Deterministic(true), jsontext.WithIndent("  "))
}

// A stepDetail is what one step did.
type stepDetail struct {
	Changes capped[jsondiff.Change]
	// Pruned means that the state before it is gone, so there are no Changes.
	Pruned bool
	// Tasks made the step's checkpoint, and Ahead have been planned there.
	Tasks, Ahead capped[task]
	Next         string
}

func detailOf(s *stretch, state map[string]jsontext.Value) (*stepDetail, error) {
	const mostTasks, mostChanges = 20, 100
	c := s.at
	d := &stepDetail{Tasks: notable(mostTasks, tasksBefore(c)), Next: phrase.Tally(phrase.Nodes(c.Tasks))}
	if c == s.tip {
		d.Ahead = notable(mostTasks, s.ahead())
	}
	var before map[string]jsontext.Value
	switch {
	case c.Parent != nil:
		var err error
		if before, err = c.Parent.Values(); err != nil {
			return nil, err
		}
	case c.Call != nil && c.Call.Shared:
		before = state // it starts from its caller's
	case c.ParentID != 0:
		before, d.Pruned = state, true
	}
	d.Changes = first(mostChanges, jsondiff.States(before, state))
	return d, nil
}

// waits is what keeps a thread from going on.
type waits struct {
	Questions capped[question]
	Failures  capped[failure]
	// Stopped means that the thread has tasks to run, and that nobody runs them.
	Stopped bool
}

type question struct {
	checkpoint.Question
	Node string
	// Form takes the answer, if the inspector can give one.
	Form *field
}

type failure struct{ Node, Error string }

func waitsOf(l *checkpoint.Log, drivable bool) *waits {
	const most = 10
	row, pending := l.Thread, first(most, l.Head.Pending())
	w := &waits{
		Questions: capped[question]{More: pending.More},
		Stopped:   !row.Leased && slices.Contains([]checkpoint.Status{checkpoint.Paused, checkpoint.Failed, checkpoint.Running}, row.Status),
	}
	for _, p := range pending.Items {
		q := question{Question: p.Question, Node: strings.Join(append(slices.Clip(p.Path), p.Node), " / ")}
		if drivable && !p.Sleep {
			q.Form = formOf(p.ID, p.Schema)
		}
		w.Questions.Items = append(w.Questions.Items, q)
	}
	var failures []failure
	for _, t := range tasksAfter(l.Head, false) {
		if errs := t.Errors(); t.Status == checkpoint.Failed && len(errs) > 0 && !row.Leased {
			failures = append(failures, failure{t.Node, errs[len(errs)-1]})
		}
	}
	w.Failures = first(most, failures)
	return w
}
