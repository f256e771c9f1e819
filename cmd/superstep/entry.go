package main

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/phrase"
)

// An entry is a checkpoint and how it came about, as history and watch report it.
type entry struct {
	ID     int64             `json:"id"`
	Parent int64             `json:"parent,omitzero"`
	Head   bool              `json:"head,omitzero"`
	Step   int               `json:"step"`
	Source checkpoint.Source `json:"source"`
	// As is the node that an update wrote as. It is empty if the update only amended the last step.
	As   string    `json:"as,omitzero"`
	Time time.Time `json:"time"`
	// Actor gave the input, the update or the order to cancel.
	Actor     string             `json:"actor,omitzero"`
	Cancelled *checkpoint.Cancel `json:"cancelled,omitzero"`
	// Tasks ran in the step that made the checkpoint. Discarded means that their
	// writes were left out of it.
	Tasks     []task          `json:"tasks,omitempty"`
	Discarded bool            `json:"discarded,omitzero"`
	Input     []checkpoint.Op `json:"input,omitempty"`
	Next      []string        `json:"next"`
	// Unfinished are the tasks of a step that began here and made no checkpoint.
	Unfinished []task `json:"unfinished,omitempty"`
	// Failure is why a run last stopped in that step.
	Failure *checkpoint.Failure `json:"failure,omitzero"`
	// Abandoned are earlier tries at that step, which a replay replaced.
	Abandoned []try `json:"abandoned,omitempty"`
}

type try struct {
	Tasks   []task              `json:"tasks"`
	Failure *checkpoint.Failure `json:"failure,omitzero"`
}

// A task is all that became of one planned run of a node.
type task struct {
	Node string         `json:"node"`
	Arg  jsontext.Value `json:"arg,omitzero"`
	// Status is how its last run ended, if one has.
	Status checkpoint.Status `json:"status,omitzero"`
	// Micros is the time that its runs took, and Errors has each failed attempt's.
	Micros    int64              `json:"us"`
	Errors    []string           `json:"errors,omitempty"`
	Once      []*checkpoint.Once `json:"once,omitempty"`
	Begun     []checkpoint.Begun `json:"begun,omitempty"`
	Questions []exchange         `json:"questions,omitempty"`
	Subgraphs []subgraph         `json:"subgraphs,omitempty"`
	// Dropped means that the node did not run.
	Dropped bool `json:"dropped,omitzero"`
	checkpoint.Outcome
}

type exchange struct {
	checkpoint.Question
	Answer   *checkpoint.Answer `json:"answer,omitzero"`
	Answered time.Time          `json:"answered,omitzero"`
	Actor    string             `json:"actor,omitzero"`
}

type subgraph struct {
	checkpoint.Call
	Checkpoints []entry `json:"checkpoints"`
}

// entryOf describes c. tip means that nothing has followed from its present step.
func entryOf(c *checkpoint.Checkpoint, tip bool) entry {
	e := entry{
		ID: c.ID, Parent: c.ParentID, Step: c.Step, Source: c.Source, Time: c.Time, Actor: c.Actor, Failure: c.Failure,
		Discarded: c.Discard && c.Ran != nil, Input: c.Input, Next: phrase.Nodes(c.Tasks),
	}
	if c.Source == checkpoint.FromUpdate && !c.Amends {
		e.As = c.By
	}
	if c.Source == checkpoint.FromCancel {
		e.Cancelled = c.Cancelled
	}
	for _, t := range c.Abandoned {
		e.Abandoned = append(e.Abandoned, try{tasksOf(c.Tasks, t.Progress), t.Failure})
	}
	if c.Parent != nil {
		e.Tasks = tasksOf(c.Parent.Tasks, c.Ran)
	}
	if tip {
		e.Unfinished = tasksOf(c.Tasks, c.Progress)
	}
	return e
}

func tasksOf(planned []checkpoint.Task, logs []checkpoint.TaskLog) (tasks []task) {
	for i := range logs {
		log, t := &logs[i], task{Node: planned[i].Node, Arg: planned[i].Arg}
		for _, run := range log.Runs {
			t.Status, t.Outcome, t.Dropped = run.Status, run.Outcome, run.Dropped
			t.Micros, t.Errors = t.Micros+run.Micros, append(t.Errors, run.Errors...)
		}
		for _, name := range slices.Sorted(maps.Keys(log.Once)) {
			t.Once = append(t.Once, log.Once[name])
		}
		for _, name := range slices.Sorted(maps.Keys(log.Begun)) {
			t.Begun = append(t.Begun, log.Begun[name])
		}
		for _, x := range log.Asked {
			t.Questions = append(t.Questions, exchange{x.Question, x.Answer, x.Answered, x.Actor})
		}
		for _, name := range slices.Sorted(maps.Keys(log.Calls)) {
			t.Subgraphs = append(t.Subgraphs, subgraphOf(log.Calls[name]))
		}
		tasks = append(tasks, t)
	}
	return tasks
}

func subgraphOf(head *checkpoint.Checkpoint) subgraph {
	s := subgraph{Call: *head.Start().Call}
	for c := head; c != nil; c = c.Parent {
		s.Checkpoints = append(s.Checkpoints, entryOf(c, c == head))
	}
	slices.Reverse(s.Checkpoints)
	return s
}
