package api

import (
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/graph"
)

// A superstep is a step of a new thread's history, given as what its nodes wrote.
type superstep struct {
	Updates []struct {
		stateUpdate
		Command *command `json:"command"`
	} `json:"updates"`
}

// applySupersteps writes the history of a new thread. No node runs.
func (t thread) applySupersteps(c *call, steps []superstep) error {
	for i, step := range steps {
		var next []string
		for j, update := range step.Updates {
			prefix := fmt.Sprintf("supersteps.%d.updates.%d.", i, j)
			u, err := update.withCommand(prefix, update.Command)
			if err != nil {
				return err
			}
			head, err := t.update(c, prefix, 0, u)
			if err != nil {
				return err
			}
			next = append(next, head.Next...)
		}
		// Each update replaces the tasks that the one before it planned.
		if slices.Sort(next); len(step.Updates) > 1 && len(next) > 0 {
			if _, err := t.update(c, "supersteps: several updates in one step: ", 0, stateUpdate{goingTo: slices.Compact(next)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// withCommand returns the update with the update and the goto of a command, which may be nil.
func (u stateUpdate) withCommand(prefix string, c *command) (stateUpdate, error) {
	if c == nil {
		return u, nil
	}
	nodes, sends, err := c.targets()
	switch {
	case err != nil:
		return u, err
	case given(c.Resume) || sends != nil:
		return u, unsupported(prefix + "command with a resume or a Send")
	case given(c.Update) && given(u.Values):
		return u, invalid("%scommand.update: cannot come with values", prefix)
	case given(c.Update):
		u.Values = c.Update
	}
	u.goingTo = nodes
	return u, nil
}

// options says how the update plans the next step.
func (u stateUpdate) options() []graph.UpdateOption {
	switch {
	case u.goingTo != nil:
		return []graph.UpdateOption{graph.GoingTo(u.goingTo...)}
	case u.AsNode == graph.End:
		return []graph.UpdateOption{graph.GoingTo(graph.End)}
	case u.AsNode == "__input__":
		return []graph.UpdateOption{graph.As(graph.Start)}
	case u.AsNode != "":
		return []graph.UpdateOption{graph.As(u.AsNode)}
	}
	return nil
}
