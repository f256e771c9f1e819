// Package exec runs the user's code: one attempt at one task, or one input. It gives
// that code its context, with scopes for side effects and questions, and returns an
// outcome. It does not know what runs next.
package exec

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
)

// A Func is a node, or the like, on a state of any type.
type Func func(context.Context, state.Ref) error

// A Graph is what running a graph's nodes takes.
type Graph struct {
	Wiring  machine.Graph
	Decoder state.Decoder
	Nodes   []Node
	// Allocate comes from [Allocator].
	Allocate func(from state.Ref) *Attempt
}

// A Node is what running one node takes, beside its function.
type Node struct {
	Routes  []Route
	Timeout time.Duration
	Changes Changes
}

// A Route is a conditional edge, and the nodes that it may choose.
type Route struct {
	Choose  func(context.Context, state.Ref) (string, error)
	Names   []string
	Targets []machine.Node
}

// Allocator makes an attempt and its copy of the state in one allocation.
func Allocator[S any](from state.Ref) *Attempt {
	both := new(struct {
		attempt Attempt
		state   S
	})
	both.state = *state.As[S](from)
	both.attempt.draft.State = state.Of(&both.state)
	return &both.attempt
}

// Encode returns a finished task's outcome as the log has it.
func (g *Graph) Encode(o machine.Outcome) (checkpoint.Outcome, error) {
	return g.EncodeOver(o, state.Ref{})
}

// EncodeOver is Encode with the writes of [state.Draft.WritesOver].
func (g *Graph) EncodeOver(o machine.Outcome, base state.Ref) (checkpoint.Outcome, error) {
	stored, err := g.Wiring.EncodeJumps(o)
	if draft, ok := o.Value.(*state.Draft); ok && err == nil {
		stored.Writes, err = draft.WritesOver(base)
	}
	for i := range stored.Writes {
		stored.Writes[i].Schema = g.Decoder.Version
	}
	return stored, err
}

// A Run is what one call shares with the subgraphs under it.
type Run struct {
	// Durable runs have a checkpointer.
	Durable bool
	caches  atomic.Bool // a cached node has run
	// Epoch is that of the top-level checkpoint whose step is running.
	Epoch atomic.Int64

	identity atomic.Pointer[Identity]
}

// An Identity is what a run's ids, and its idempotency keys, derive from.
type Identity struct{ Seed, Incarnation uuid.UUID }

// SetIdentity gives the run its identity.
func (r *Run) SetIdentity(id Identity) { r.identity.Store(&id) }

// Identity returns the run's identity, which is random unless it was set.
func (r *Run) Identity() Identity {
	if r.identity.Load() == nil {
		var random [2 * len(uuid.UUID{})]byte
		_, _ = rand.Read(random[:]) // it never fails
		r.identity.CompareAndSwap(nil, &Identity{uuid.UUID(random[:]), uuid.UUID(random[len(uuid.UUID{}):])})
	}
	return *r.identity.Load()
}

// An Env is one run of a graph or a subgraph, as its tasks see it.
type Env struct {
	Graph *Graph
	Run   *Run
	Slots *Slots
	// Driver is what runs the graph. This package only keeps it.
	Driver any
	// Grace, if set, is how long tasks may run on after their context has ended.
	Grace time.Duration
	// Nesting is never nil.
	*Nesting
}

// A Nesting says where a subgraph runs.
type Nesting struct {
	// Caller runs the subgraph. Prefix tells its run from all others.
	Caller *Scope
	Prefix string
	// CallerState is what the caller's step started from.
	CallerState state.Ref
	// Path names the nodes that lead down to the subgraph. Private means that it, or one
	// around it, has a state of its own.
	Path    []string
	Private bool
	// Resumed means that an earlier attempt of the caller began the subgraph.
	Resumed bool

	// abandon is set under a time-out: tasks are abandoned when their context ends.
	abandon bool
	call    string // its name in the caller's task
}

// TopLevel is the nesting of a graph that has no caller. It never changes.
var TopLevel = new(Nesting)

// A Site is a task's place in a run of a graph.
type Site struct {
	Node machine.Node
	// Step is that of the checkpoint that planned the task, and Index its place there, or NoTask.
	Step, Index int32
}

// NoTask is the index of an input, an update or a command to a parent.
const NoTask = -1

// Within returns the name, unique in the run, of something that belongs to a task.
func Within(prefix string, step, index int, name string) string {
	return string(appendWithin(make([]byte, 0, 128), prefix, step, index, name))
}

func appendWithin(text []byte, prefix string, step, index int, name ...string) []byte {
	text = append(strconv.AppendInt(append(text, prefix...), int64(step), 10), '.')
	text = append(strconv.AppendInt(text, int64(index), 10), ':')
	for _, part := range name {
		text = append(text, part...)
	}
	return append(text, '|')
}

// A Memory is a task's part of the log.
type Memory interface {
	// View shows fn what is stored.
	View(fn func(*checkpoint.TaskLog))
	// Earlier is what [Earlier] returned when the task began to run.
	Earlier() []string
	// Format is that of the checkpoint which planned the task.
	Format() int
	// Prepare comes before a side effect. If it returns a result, the effect does not happen.
	Prepare(name string, recorded bool) (*checkpoint.Once, error)
	// Note keeps what is known of a side effect that has no result, for the task's next record.
	Note(checkpoint.Begun)
	// Store keeps a result, in one transaction with any hooks.
	Store(once *checkpoint.Once, hooks []checkpoint.Hook) error
	// Deadline returns the one that a question in the slot had before an update, if any.
	Deadline(slot string) time.Time
}
