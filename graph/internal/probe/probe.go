// Package probe is how package graphtest reaches into a run.
package probe

import (
	"strconv"

	"github.com/superstep-go/superstep/checkpoint"
)

// Key is the context key of the [*Probe] for a call on a thread. Threads that
// its nodes run do not inherit it.
type Key struct{}

// A Probe stands in for parts of a run. Any field may be left unset.
type Probe struct {
	// Seed replaces the seed of a new thread, so that it makes the same ids as
	// the thread that had it.
	Seed string
	// Input, if not nil, holds the writes of the call's input or update.
	Input []checkpoint.Op
	// Once may supply a side effect's result, so that it does not happen. name
	// is a key of [checkpoint.TaskLog.Once].
	Once func(site Site, name string) (*checkpoint.Once, error)
	// Pin may supply a task's outcome, so that neither its node nor its routes run.
	Pin func(site Site) *checkpoint.Outcome
	// Unwritten is told of a value that a node read from a channel, changed and
	// never wrote back.
	Unwritten func(site Site, channel string)
}

// A Site is a task, named in a way that holds from one run to another.
type Site struct {
	// Scope is empty at the top level, and from [Site.Within] in a subgraph.
	Scope string
	// Step is that of the checkpoint that planned the task, and Task its index there.
	Step, Task int
	Node       string
}

// Within returns the scope of the subgraph that the task runs under call, a key
// of [checkpoint.TaskLog.Calls].
func (s Site) Within(call string) string {
	return s.Scope + strconv.Itoa(s.Step) + "." + strconv.Itoa(s.Task) + ":" + call + "|"
}
