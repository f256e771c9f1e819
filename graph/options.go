package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/machine"
)

// An Option configures a graph at [Builder.Compile]. Every [Setting] is one.
type Option interface{ configure(*config) }

// A Setting is given to Compile, for every run, or to one call, for that run.
// Subgraphs inherit their caller's, except for breakpoints. A call's breakpoints and
// limits are stored, and hold when [Graph.Recover] goes on with it.
type Setting func(*settings)

func (s Setting) configure(c *config)   { s(&c.settings) }
func (s Setting) adjust(c *callOptions) { s(&c.settings) }
func (Setting) forRun()                 {}
func (Setting) forInput()               {}
func (Setting) forInvoke()              {}
func (Setting) forUpdate()              {}

type option func(*config)

func (o option) configure(c *config) { o(c) }

type config struct {
	settings
	changes
	store        checkpoint.Store
	nodeDefaults []NodeOption
	onCancel     string
	headCache    int
}

type settings struct {
	stepLimit        int // 0 for the default
	defaultStepLimit int
	maxConcurrency   int
	cancelGrace      time.Duration
	durability       Durability
	leaseTTL         time.Duration
	wait             bool
	drain            <-chan struct{}
	middleware       []Middleware
	runMiddleware    []RunMiddleware

	before, after []string
	breakpoints   []machine.Breakpoint // by node; nil if there are none
}

// Limits of a run. Going past one is a [checkpoint.ErrTooLarge], except for the
// step limit, which is an [ErrStepLimit].
const (
	// DefaultStepLimit is how many steps one call may run, unless [WithStepLimit] says otherwise.
	DefaultStepLimit = 10_000
	// MaxTasksPerStep limits the tasks of one step, and the branches of one [Parallel], to 250,000.
	MaxTasksPerStep = machine.MaxTasks
	// MaxDepth limits how deep subgraphs nest.
	MaxDepth = 32
)

// WithCheckpointer stores the graph's threads in store.
func WithCheckpointer(store checkpoint.Store) Option {
	return option(func(c *config) { c.store = store })
}

// WithNodeDefaults gives every node these options, ahead of its own.
func WithNodeDefaults(options ...NodeOption) Option {
	return option(func(c *config) { c.nodeDefaults = append(c.nodeDefaults, options...) })
}

// WithStepLimit sets how many steps one call may run. A subgraph counts its own
// steps against the same limit, or against its own if that is lower.
func WithStepLimit(steps int) Setting {
	return func(s *settings) { s.stepLimit = cmp.Or(steps, -1) }
}

// WithDefaultStepLimit replaces [DefaultStepLimit] for the graph. Unlike [WithStepLimit],
// it gives way to a higher limit of the graph's caller.
func WithDefaultStepLimit(steps int) Option {
	return option(func(c *config) { c.defaultStepLimit = cmp.Or(steps, -1) })
}

// WithHeadCache sets how many bytes of memory may go to the decoded states of recently used
// threads. The graphs on one store share this cache. The default is 64 MiB.
func WithHeadCache(bytes int) Option {
	return option(func(c *config) { c.headCache = max(bytes, 1) })
}

// WithCancelGrace abandons a node that is still running this long after the call's context
// has ended, as [Timeout] does. By default the call waits for it.
func WithCancelGrace(d time.Duration) Setting { return func(s *settings) { s.cancelGrace = d } }

// WithMaxConcurrency sets how many tasks may run at once, those of subgraphs
// included. A subgraph also keeps to its own limit. By default, and with 0, all the
// tasks of a step run at once.
func WithMaxConcurrency(tasks int) Setting {
	return func(s *settings) { s.maxConcurrency = tasks }
}

// Durability says when steps are stored. In every mode, all is stored before a
// call returns, and before and after each [Once].
type Durability int

const (
	// Sync stores each step before the next begins. It is the default.
	Sync Durability = iota
	// Async stores each step while the next runs. A crash can lose the last few.
	Async
	// OnExit stores the steps when the call ends. A crash loses them all.
	OnExit
)

// WithDurability sets when steps are stored.
func WithDurability(d Durability) Setting { return func(s *settings) { s.durability = d } }

// WithLeaseTTL sets how long a thread stays busy after its owner has died. It is
// also how long a run outlasts an outage of the store. The default is
// [checkpoint.DefaultLeaseTTL].
func WithLeaseTTL(ttl time.Duration) Setting { return func(s *settings) { s.leaseTTL = ttl } }

// WaitIfBusy waits for a busy thread, as long as the context lasts, instead of
// returning [ErrBusy].
func WaitIfBusy() Setting { return func(s *settings) { s.wait = true } }

// WithDrain stops runs at their next step boundary once drain is closed. Such a
// run returns no error and the status [Running], and [Graph.Recover] finds it.
func WithDrain(drain <-chan struct{}) Setting { return func(s *settings) { s.drain = drain } }

// PauseBefore sets breakpoints ahead of any step that has a task of these nodes.
func PauseBefore(nodes ...string) Setting {
	return func(s *settings) { s.before = slices.Concat(s.before, nodes) }
}

// PauseAfter sets breakpoints behind any step that has a task of these nodes.
func PauseAfter(nodes ...string) Setting {
	return func(s *settings) { s.after = slices.Concat(s.after, nodes) }
}

// Middleware runs around each attempt of a node. It calls next to run the node.
type Middleware func(ctx context.Context, task Task, next func(context.Context) error) error

// WithMiddleware adds middleware; the first added is outermost.
func WithMiddleware(m ...Middleware) Setting {
	return func(s *settings) { s.middleware = slices.Concat(s.middleware, m) }
}

// RunMiddleware runs around the steps of each call, and of each subgraph. It
// must call next once, and return what that returns.
type RunMiddleware func(ctx context.Context, at Place, next func(context.Context) (Status, error)) (Status, error)

// WithRunMiddleware adds run middleware; the first added is outermost.
func WithRunMiddleware(m ...RunMiddleware) Setting {
	return func(s *settings) { s.runMiddleware = slices.Concat(s.runMiddleware, m) }
}

// lasting returns those of a call's settings that differ from the graph's and outlast
// the call. Its steps are counted from the given one.
func (s *settings) lasting(own *settings, from int) (o checkpoint.Options) {
	o.Before, o.After = append(o.Before, s.before[len(own.before):]...), append(o.After, s.after[len(own.after):]...)
	if s.stepLimit != own.stepLimit {
		o.StepLimit, o.From = s.stepLimit, from
	}
	if s.maxConcurrency != own.maxConcurrency {
		o.MaxConcurrency = s.maxConcurrency
	}
	return o
}

// adopt adds the lasting settings of an earlier call, but for breakpoints at nodes that are gone.
func (s *settings) adopt(o *checkpoint.Options, g *machine.Graph) error {
	known := func(names []string) (current []string) {
		for _, name := range names {
			if _, err := g.Lookup(g.Current(name)); err == nil {
				current = append(current, g.Current(name))
			}
		}
		return current
	}
	s.before, s.after = slices.Concat(s.before, known(o.Before)), slices.Concat(s.after, known(o.After))
	s.stepLimit, s.maxConcurrency = cmp.Or(o.StepLimit, s.stepLimit), cmp.Or(o.MaxConcurrency, s.maxConcurrency)
	return s.resolve(g)
}

func (s *settings) steps() int { return cmp.Or(s.stepLimit, s.defaultStepLimit, DefaultStepLimit) }

func (s *settings) resolve(g *machine.Graph) error {
	var errs []error
	if s.stepLimit < 0 || s.defaultStepLimit < 0 || s.maxConcurrency < 0 {
		errs = append(errs, errors.New("the step limit must be positive, and the concurrency not negative"))
	}
	if s.durability < Sync || s.durability > OnExit {
		errs = append(errs, fmt.Errorf("%d is not a durability", s.durability))
	}
	if s.leaseTTL != 0 && s.leaseTTL < 10*time.Millisecond {
		errs = append(errs, fmt.Errorf("a lease of %v is too short to keep", s.leaseTTL))
	}
	if len(s.before)+len(s.after) > 0 {
		s.breakpoints = make([]machine.Breakpoint, len(g.Nodes))
	}
	for i, name := range slices.Concat(s.before, s.after) {
		id, err := g.Lookup(name)
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("a breakpoint is at %w", err))
		case i < len(s.before):
			s.breakpoints[id].Before = true
		default:
			s.breakpoints[id].After = true
		}
	}
	return errors.Join(errs...)
}

// inherit returns the settings of a subgraph, own, under those of its caller.
func (s *settings) inherit(own *settings) *settings {
	merged := *s
	merged.breakpoints, merged.maxConcurrency = own.breakpoints, own.maxConcurrency // the caller's slots come on top
	merged.defaultStepLimit = cmp.Or(own.defaultStepLimit, s.defaultStepLimit)
	merged.middleware = slices.Concat(s.middleware, own.middleware)
	merged.runMiddleware = slices.Concat(s.runMiddleware, own.runMiddleware)
	if own.stepLimit != 0 && (s.stepLimit == 0 || own.stepLimit < s.stepLimit) {
		merged.stepLimit = own.stepLimit
	}
	return &merged
}
