package graph

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/probe"
	"github.com/superstep-go/superstep/graph/internal/schedule"
)

// An attempt is one execution of a node: its context, its draft and what it asks
// of the engine. It is never reused, so a node that outlives it harms nothing.
type attempt struct {
	context.Context
	frame *frame
	draft state
	arg   any
	// scope is set if this is only a part of an execution.
	scope *scope

	node  schedule.Node
	index int32 // among the step's tasks, or noTask
	step  int32 // of the checkpoint that it started from
	try   int32

	// route is what the first route chose, if routed is set. Further choices are
	// rare, and go with the gotos.
	route           schedule.Node
	routing, routed bool
	// blind marks an input that has yet to read; see [program.runEarly].
	blind bool

	// shut counts the functions now running whose writes to the draft a rerun would skip.
	shut atomic.Int32
	// entered is set before the lock is first taken, so that an attempt which
	// asks for nothing can end without taking it.
	entered, ended atomic.Bool
	// The mutex of the whole execution guards the extras of each of its parts.
	mu sync.Mutex
	*extras
}

// noTask is the index of an input, an update or a command to a parent.
const noTask = -1

// A scope is a part of an execution with names of its own: a branch of
// [Parallel], the inside of a [Once], or the error handler.
type scope struct {
	whole *attempt // nil for the error handler, which is an execution itself
	// lender is whose draft it works on, if it has none of its own.
	lender *attempt
	path   string
}

// extras holds what few attempts need.
type extras struct {
	gotos       []schedule.Node
	inlineGotos [2]schedule.Node
	sends       []task
	// jumped means that the node, not its routes, called Goto or sent a task, and
	// diverted that its edges do not apply.
	jumped, diverted bool
	command          *checkpoint.Outcome // to the parent graph
	hooks            []checkpoint.Hook

	// stop is why the task is pausing, if it is, and questions what it asks.
	// failed means that a branch or subgraph failed, which outranks a pause.
	stop      Status
	questions []checkpoint.Question
	failed    bool
	// misuse fails the task whatever the node returns.
	misuse error
	// personal means that the outcome rests on an answer or a hook, so it must not
	// be cached. Only the whole execution has it.
	personal bool

	names      map[string]bool
	asked, ids int
	calls      sync.WaitGroup // subgraphs that are running
	lent       int            // and how many of them have the task's slots
	lending    sync.Mutex     // guards lent
	made       *idList        // if the node is cached
	watched    []watchedRead
	see        func() // ends its blindness
}

type attemptKey struct{}

func (a *attempt) Value(key any) any {
	switch key.(type) {
	case attemptKey:
		return a
	case checkpoint.HookKey:
		return a.addHook
	case probe.Key:
		return nil
	}
	return a.Context.Value(key)
}

// String keeps the printing of a context from wandering through a running engine.
func (a *attempt) String() string { return "graph task of " + a.label() }

// attemptOf returns the attempt that ctx belongs to, or nil.
func attemptOf(ctx context.Context) *attempt {
	if a, ok := ctx.(*attempt); ok {
		return a
	}
	a, _ := ctx.Value(attemptKey{}).(*attempt)
	return a
}

func (a *attempt) whole() *attempt {
	if a.scope != nil && a.scope.whole != nil {
		return a.scope.whole
	}
	return a
}

func (a *attempt) path() string {
	if a.scope == nil {
		return ""
	}
	return a.scope.path
}

func (a *attempt) label() string {
	label := "node " + strconv.Quote(a.frame.nodes[a.node].name)
	if a.arg != nil {
		label += " (task " + strconv.Itoa(int(a.index)) + ")"
	}
	if a.whole() != a {
		label = "branch " + strconv.Quote(strings.TrimSuffix(a.path(), "/")) + " of " + label
	}
	return label
}

// enter locks a running attempt, or returns [ErrNoTask]. While it is locked, the
// frame's step cannot end.
func (a *attempt) enter() error {
	if a == nil {
		return ErrNoTask
	}
	if !a.entered.Load() {
		a.entered.Store(true)
	}
	whole := a.whole()
	whole.mu.Lock()
	if a.ended.Load() || whole.ended.Load() {
		whole.mu.Unlock()
		return ErrNoTask
	}
	return nil
}

func (a *attempt) leave() { a.whole().mu.Unlock() }

// more returns the extras of a locked attempt.
func (a *attempt) more() *extras {
	if a.extras == nil {
		a.extras = new(extras)
		a.gotos = a.inlineGotos[:0]
		a.entered.Store(true)
	}
	return a.extras
}

// refuse fails a locked attempt for a mistake in its node, and returns the error.
func (a *attempt) refuse(err error) error {
	err = Permanent(err)
	if a.more().misuse == nil {
		a.misuse = err
	}
	return err
}

func (a *attempt) fault(err error) {
	if a.enter() == nil {
		defer a.leave()
		_ = a.refuse(err)
	}
}

// misused returns the mistake that will fail the attempt, if there is one.
func (a *attempt) misused() error {
	if err := a.enter(); err != nil {
		return err
	}
	defer a.leave()
	return a.more().misuse
}

// shutWhile runs fn with the attempt's draft closed to writes.
func (a *attempt) shutWhile(fn func()) {
	owner := a.drafter()
	owner.shut.Add(1)
	defer owner.shut.Add(-1)
	fn()
}

// drafter returns the attempt that the channels of a's draft report to.
func (a *attempt) drafter() *attempt {
	for a.scope != nil && a.scope.lender != nil {
		a = a.scope.lender
	}
	return a
}

// pause marks a locked attempt as pausing.
func (a *attempt) pause(why Status) error {
	x := a.more()
	x.stop = weightier(x.stop, why)
	return ErrInterrupted
}

// weightier returns the reason to stop that leaves more to do at once.
func weightier(a, b Status) Status {
	for _, s := range [...]Status{Failed, Running, Paused, Interrupted} {
		if a == s || b == s {
			return s
		}
	}
	return a
}

// proceed reports whether a locked attempt may start something durable. One that
// is pausing may not, so that ignoring [ErrInterrupted] gets past no approval.
func (a *attempt) proceed(what string) error {
	switch {
	case a.index == noTask:
		return a.refuse(fmt.Errorf("%s works only in a task, not in an input, an update or a command", what))
	case a.more().misuse != nil:
		return a.misuse
	case a.stop != "":
		return ErrInterrupted
	}
	return nil
}

var nameEscaper = strings.NewReplacer("%", "%25", "/", "%2F", "|", "%7C", "#", "%23", "!", "%21")

// reserve claims a name in a locked attempt, and returns its form within the task.
func (a *attempt) reserve(what, name string) (string, error) {
	if err := a.proceed(what); err != nil {
		return "", err
	}
	if err := checkpoint.CheckID("name given to "+what, name); err != nil {
		return "", a.refuse(err)
	}
	if a.names[name] {
		return "", a.refuse(fmt.Errorf("%s: the name %q is used twice in one run of the node", what, name))
	}
	if a.names == nil {
		a.names = map[string]bool{}
	}
	a.names[name] = true
	return a.path() + nameEscaper.Replace(name), nil
}

// part readies p as the part of a locked attempt that has the reserved name.
func (a *attempt) part(ctx context.Context, p *attempt, name string) *attempt {
	p.Context, p.frame, p.arg = ctx, a.frame, a.arg
	p.node, p.index, p.step, p.try, p.routing = a.node, a.index, a.step, a.try, a.routing
	p.scope = &scope{whole: a.whole(), path: name + "/"}
	if p.draft == a.draft {
		p.scope.lender = a
	}
	return p
}

// end closes the attempt to further requests and returns its error, if what the
// node returned stands. Afterwards its fields can be read freely.
func (a *attempt) end(err error) error {
	if a.ended.Store(true); a.entered.Load() {
		mu := &a.whole().mu
		mu.Lock()
		mu.Unlock() //nolint:staticcheck // it waits for whoever is inside
	}
	x := a.extras
	if x == nil {
		return err
	}
	x.calls.Wait()
	switch {
	case x.misuse != nil:
		return x.misuse
	case x.stop != "" && (err == nil || !x.failed || errors.Is(err, ErrInterrupted)):
		return ErrInterrupted
	}
	x.stop = ""
	return err
}

// paused returns why an ended attempt is pausing, or "".
func (a *attempt) paused() Status {
	if a.extras == nil || a.misuse != nil {
		return ""
	}
	return a.stop
}

// adopt takes over what an ended part asked for, other than its writes. a is locked.
func (a *attempt) adopt(p *attempt, err error) {
	if p.extras == nil {
		return
	}
	x := a.more()
	x.questions = append(x.questions, p.questions...)
	if p.misuse != nil {
		_ = a.refuse(p.misuse)
	}
	if why := p.paused(); why != "" {
		_ = a.pause(why)
	} else if len(p.questions) > 0 {
		_, x.failed = a.pause(Interrupted), true
	}
	if err != nil {
		return
	}
	x.gotos, x.jumped = append(x.gotos, p.gotos...), x.jumped || p.jumped
	x.sends, x.hooks = append(x.sends, p.sends...), append(x.hooks, p.hooks...)
	if p.command != nil {
		_ = a.setCommand(p.command)
	}
}

func (a *attempt) addHook(hook checkpoint.Hook) error {
	if err := a.enter(); err != nil {
		return err
	}
	defer a.leave()
	if err := a.proceed("OnCommit"); err != nil {
		return err
	}
	if !a.frame.run.durable {
		return a.refuse(fmt.Errorf("OnCommit: %w", ErrNoCheckpointer))
	}
	a.hooks = append(a.hooks, hook)
	a.markPersonal()
	return nil
}

// markPersonal keeps a locked attempt, and the tasks that it runs under, out of caches.
func (a *attempt) markPersonal() {
	if a.whole().more().personal = true; a.frame.caller != nil {
		a.frame.personal.Store(true)
	}
}

func (a *attempt) site() probe.Site {
	return probe.Site{Scope: a.frame.scope, Step: int(a.step), Task: int(a.index), Node: a.frame.nodes[a.node].name}
}

// A watchedRead is a copy that a node was given, kept to see if it changes it in vain.
type watchedRead struct {
	channel          *header
	original, copied any
}

func (a *attempt) watch(h *header, original, copied any) {
	if a.enter() == nil {
		defer a.leave()
		x := a.more()
		x.watched = append(x.watched, watchedRead{h, original, copied})
	}
}

// reportUnwritten tells the probe of an ended attempt's changes to mere copies.
func (a *attempt) reportUnwritten() {
	if a.extras == nil {
		return
	}
	for _, w := range a.watched {
		if w.channel.mark == 0 && !reflect.DeepEqual(w.original, w.copied) {
			a.frame.run.probe.Unwritten(a.site(), a.frame.layout.nameOf(a.draft, w.channel))
		}
	}
}

var errExited = Permanent(errors.New("the node ended its goroutine without returning"))
