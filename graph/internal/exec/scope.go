package exec

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
	"github.com/superstep-go/superstep/graph/internal/state"
	"github.com/superstep-go/superstep/internal/hookkey"
)

// A Scope is the context of a user's function: a node, a branch, the inside of a side
// effect, an input or a command. It collects what the function asks of the engine. It
// is never reused, so a function that outlives it harms nothing.
//
// The methods of a nil or ended Scope return [fault.ErrNoTask].
type Scope struct {
	context.Context
	Env *Env
	// Attempt is nil in an input or a command.
	Attempt *Attempt
	Draft   *state.Draft
	Site
	// state counts the ids that the scope has made. One that has no draft of its own to close adds the bit ended.
	state atomic.Uint32
	// requests is nil until the function asks for something, so that most end without a lock.
	requests atomic.Pointer[requests]
	prefix   *string // nil for ""
}

const ended = 1 << 31

// path is the start of the names in the scope, which are unique in the task.
func (s *Scope) path() string {
	if s.prefix == nil {
		return ""
	}
	return *s.prefix
}

// requests are what a function has asked of the engine.
type requests struct {
	mu sync.Mutex

	jumps       machine.Jumps
	inlineGotos [2]machine.Node
	hooks       []checkpoint.Hook

	// stop is why the task is pausing, if it is, and questions what it asks. failed means
	// that a branch or a subgraph failed, which outranks a pause.
	stop      machine.State
	questions []checkpoint.Question
	failed    bool
	// misuse fails the task whatever the function returns.
	misuse error

	asked int
	// timedOut is the last question, if it was asked beside a timer that ran out.
	timedOut *checkpoint.Exchange
	// task is used only in an attempt's outermost scope.
	task *shared
}

type scopeKey struct{}

// ScopeOf returns the scope that ctx belongs to, or nil.
func ScopeOf(ctx context.Context) *Scope {
	if s, ok := ctx.(*Scope); ok {
		return s
	}
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	return s
}

// Value implements [context.Context].
func (s *Scope) Value(key any) any {
	switch key.(type) {
	case scopeKey:
		return s
	case hookkey.Key:
		return s.addHook
	}
	return s.Context.Value(key)
}

// String keeps the printing of a context from wandering through a running engine.
func (s *Scope) String() string { return "graph task of " + s.label() }

func (s *Scope) label() string {
	label := s.Env.Graph.Wiring.Label(s.Node, int(s.Index), s.Attempt != nil && s.Attempt.Arg != nil)
	if s.Attempt != nil && s != &s.Attempt.Scope {
		label = "branch " + strconv.Quote(strings.TrimSuffix(s.path(), "/")) + " of " + label
	}
	return label
}

// locked runs fn on the requests of a scope that is running.
func (s *Scope) locked(fn func(*requests) error) error {
	if s == nil {
		return fault.ErrNoTask
	}
	r := s.requests.Load()
	if r == nil {
		r = new(requests)
		if r.jumps.Gotos = r.inlineGotos[:0]; !s.requests.CompareAndSwap(nil, r) {
			r = s.requests.Load()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !s.Running() {
		return fault.ErrNoTask
	}
	return fn(r)
}

// Running reports whether the scope's function, and its node, have yet to end.
func (s *Scope) Running() bool {
	return s.state.Load() < ended && !s.Draft.Closed() && (s.Attempt == nil || !s.Attempt.draft.Closed())
}

// Fail fails the task for a mistake in the user's code.
func (s *Scope) Fail(err error) { _ = s.locked(func(r *requests) error { return r.refuse(err) }) }

// misuse returns the mistake that will fail the owner of the scope's draft, if there is one.
func (s *Scope) misuse() error {
	owner := s.Draft.Owner.(*Scope)
	if owner.requests.Load() == nil && owner.Running() {
		return nil
	}
	return owner.locked(func(r *requests) error { return r.misuse })
}

func (r *requests) refuse(err error) error {
	if err = fault.Permanent(err); r.misuse == nil {
		r.misuse = err
	}
	return err
}

func (r *requests) pause(why machine.State) error {
	r.stop = max(r.stop, why)
	return fault.ErrInterrupted
}

// durably is locked for something that is stored. A task that is pausing may start
// nothing of the kind, so that ignoring [fault.ErrInterrupted] gets past no approval.
func (s *Scope) durably(what string, fn func(*requests) error) error {
	return s.locked(func(r *requests) error {
		switch {
		case s.Attempt == nil:
			return r.refuse(fmt.Errorf("%s works only in a task, not in an input, an update or a command", what))
		case r.misuse != nil:
			return r.misuse
		case r.stop != 0:
			return fault.ErrInterrupted
		}
		return fn(r)
	})
}

var nameEscaper = strings.NewReplacer("%", "%25", "/", "%2F", "|", "%7C", "#", "%23", "!", "%21")

// Reserve claims a name in the scope, and returns its form within the task.
func (s *Scope) Reserve(what, name string) (string, error) {
	err := s.durably(what, func(r *requests) error {
		if checkpoint.CheckID("", name) != nil {
			return r.refuse(checkpoint.CheckID("name given to "+what, name))
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	full, taken := s.storedName(s.path()+nameEscaper.Replace(name)), false
	if err = s.Attempt.shared(func(t *shared) { taken = !t.names.add(full) }); taken {
		return "", s.locked(func(r *requests) error {
			return r.refuse(fmt.Errorf("%s: the name %q is used twice in one run of the node", what, name))
		})
	}
	return full, err
}

// inner returns the scope inside s that has a reserved name. It works on the draft of s.
func (s *Scope) inner(ctx context.Context, name string) *Scope {
	both := &struct {
		scope Scope
		path  string
	}{Scope{Context: ctx, Env: s.Env, Attempt: s.Attempt, Draft: s.Draft, Site: s.Site}, name + "/"}
	both.scope.prefix = &both.path
	return &both.scope
}

// call runs fn in the scope.
func (s *Scope) call(fn Func) (err error) {
	defer fault.Catch(&err)
	if err := fn(s, s.Draft.State); err != nil {
		return err
	}
	return s.Draft.Intact()
}

// end closes the scope to further requests, and returns what came of a function that
// returned err. Afterwards its requests can be read freely.
func (s *Scope) end(err error) machine.Outcome {
	if owner, _ := s.Draft.Owner.(*Scope); owner == s {
		s.Draft.Close()
	} else {
		s.state.Or(ended)
	}
	var jumps *machine.Jumps
	if r := s.requests.Load(); r != nil {
		r.mu.Lock()
		r.mu.Unlock() //nolint:staticcheck // it waits for whoever is inside
		if r.task != nil {
			r.task.calls.Wait()
		}
		switch jumps = &r.jumps; {
		case r.misuse != nil:
			err = r.misuse
		case r.stop != 0 && (err == nil || !r.failed || errors.Is(err, fault.ErrInterrupted)):
			return machine.Outcome{State: r.stop, Value: fault.ErrInterrupted}
		}
	}
	if err != nil {
		return machine.Failure(err)
	}
	return machine.Outcome{State: machine.Done, Jumps: jumps, Value: s.Draft}
}

// adopt takes over what an inner scope asked for, other than its writes. It ended with o.
func (r *requests) adopt(inner *requests, o machine.Outcome) {
	if inner != nil {
		r.questions = append(r.questions, inner.questions...)
		if inner.misuse != nil {
			_ = r.refuse(inner.misuse)
		}
		if o.State == machine.Done {
			r.hooks = append(r.hooks, inner.hooks...)
		}
	}
	switch {
	case o.State == machine.Done:
		r.addJumps(o.Jumps)
	case o.State != machine.Failed:
		_ = r.pause(o.State)
	case inner != nil && len(inner.questions) > 0:
		_, r.failed = r.pause(machine.Waiting), true
	}
}

func (s *Scope) addHook(hook checkpoint.Hook) error {
	err := s.durably("OnCommit", func(r *requests) error {
		if !s.Env.Run.Durable {
			return r.refuse(fmt.Errorf("OnCommit: %w", fault.ErrNoCheckpointer))
		}
		if s.Attempt.Dropping {
			return fault.ErrDropped
		}
		r.hooks = append(r.hooks, hook)
		return nil
	})
	s.markUncacheable()
	return err
}

// within returns the name, unique in the run, of something in the task.
func (s *Scope) within(name string) string {
	return Within(s.Env.Prefix, int(s.Step), int(s.Index), name)
}

// Key returns the scope's idempotency key.
func (s *Scope) Key() string { return s.KeyFor(s.keyPath()) }

// KeyFor derives an id that belongs to this try at this step of this thread.
func (s *Scope) KeyFor(name string) string {
	run := s.Env.Run
	epoch := append(strconv.AppendInt(make([]byte, 0, 128), run.Epoch.Load(), 10), '|')
	return machine.DeriveID(run.Identity().Incarnation, appendWithin(epoch, s.Env.Prefix, int(s.Step), int(s.Index), name))
}

// NewID returns the scope's next id, or a random one if it is nil or has ended.
func (s *Scope) NewID() string {
	if s == nil || !s.Running() {
		return uuid.NewString()
	}
	name := appendWithin(make([]byte, 0, 128), s.Env.Prefix, int(s.Step), int(s.Index), s.path(), "#", strconv.Itoa(int(s.state.Add(1))))
	id := machine.DeriveID(s.Env.Run.Identity().Seed, name)
	s.noteID(id)
	return id
}
