package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

// A Strategy says what a new run does about those of its thread that have not ended.
type Strategy string

// The strategies. Interrupt and Rollback are also the ways to [Worker.Cancel].
const (
	// Enqueue waits for them. It is the default.
	Enqueue Strategy = "enqueue"
	// Reject gives up with [ErrBusy].
	Reject Strategy = "reject"
	// Interrupt cancels them, and keeps the steps that they finished.
	Interrupt Strategy = "interrupt"
	// Rollback cancels them, and moves the thread back to where they found it, as
	// [graph.Thread.Rollback] does. That never undoes a run that had a side effect.
	Rollback Strategy = "rollback"
)

func (s Strategy) cancels() bool { return s == Interrupt || s == Rollback }

// A Request describes a run. With no Input, Goto, Sends, Update, answer or Cancel, the run
// continues its thread as [graph.Thread.Continue] does.
type Request struct {
	Graph string
	// Thread is by default the run's ID. It is created if need be, unless MustExist
	// is set. If it is created as Transient, no search finds it, and it is deleted
	// [Config.Retention] after its last run.
	Thread               string
	MustExist, Transient bool
	// Owner, if set, must be the thread's, and owns a thread that is created.
	Owner string
	// Caller is who asks, by default Owner. It is stored with the run and its answers.
	Caller string
	// MaxOpenRuns, if set, refuses the run with [ErrTooManyRuns] when Caller has that
	// many that have not ended, in all threads and processes.
	MaxOpenRuns int
	// ID is by default random. Asking again under one ID returns the first run.
	ID       string
	Strategy Strategy
	// Key groups runs for fairness and for [Config.KeyLimit]: when runs must wait for a
	// worker, keys take turns. The default is that of the thread's last run, or else its owner.
	Key string
	// Priority puts the run before all waiting runs of other threads that have a lower one.
	Priority Priority
	// Delay is how long the run waits before it can begin. Later runs of its thread wait for it.
	Delay time.Duration
	// Metadata is any JSON, to be kept with the run. It is never encrypted.
	Metadata jsontext.Value

	// Input, an object of channel names and values, starts the graph afresh: at its
	// start, or at Goto and Sends. If the thread has unfinished tasks the run fails, unless
	// one of the options [graph.Supersede] or [graph.DiscardPending] is set here.
	Input          jsontext.Value
	Goto           []string
	Sends          []Send
	Supersede      bool
	DiscardPending bool
	// AddOnly leaves out of Input the messages whose ids the thread has when the run begins,
	// so that a run which waited cannot replace a message.
	AddOnly bool
	// Update is written first, as by [graph.Thread.Update].
	Update jsontext.Value
	// Answers resume the thread, by [graph.Question.ID]. An answer to a question that
	// is not open is refused with [graph.ErrNoQuestion].
	Answers map[string]jsontext.Value
	// Cancel, if set, is the reason for [graph.Thread.Cancel]: the run gives up the thread's
	// unfinished work, and carries out the graph's [graph.OnCancel] node. With the strategy
	// [Interrupt] it does not wait for the runs before it.
	Cancel string
	// At forks the thread from that checkpoint, which may be [graph.Beginning].
	At int64
	// PauseBefore and PauseAfter add breakpoints.
	PauseBefore []string
	PauseAfter  []string
	// StepLimit, if set, lowers the graph's limit on steps. It cannot raise it.
	StepLimit int
	// Context is any JSON, for nodes to read from [RunOf].
	Context jsontext.Value

	// Record lists the events to keep for [Worker.Follow], and Subgraphs includes
	// those of subgraphs.
	Record    []EventKind
	Subgraphs bool
}

// A Send is a task with an argument of its own, as in [graph.Sending].
type Send struct {
	Node string         `json:"node"`
	Arg  jsontext.Value `json:"arg"`
}

func (r *requestFields) startsAfresh() bool { return r.Input != nil || r.Goto != nil || r.Sends != nil }

// complete checks a request and fills in its defaults.
func (w *Worker) complete(ctx context.Context, o *storedRequest) error {
	if o.ID == "" {
		o.ID = uuid.Must(uuid.NewV7()).String()
	}
	o.Thread, o.Strategy = cmp.Or(o.Thread, o.ID), cmp.Or(o.Strategy, Enqueue)
	o.Caller = cmp.Or(o.Caller, o.Owner)
	if err := w.check(Request(o.requestFields)); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if o.Answers == nil {
		return nil
	}
	return w.bindAnswers(ctx, o)
}

// bindAnswers checks that the questions which a request answers are open. If an update
// is to withdraw them first, it notes them in the request.
func (w *Worker) bindAnswers(ctx context.Context, o *storedRequest) error {
	head, err := w.graphs[o.Graph].State(ctx, o.Thread, 0)
	if errors.Is(err, graph.ErrIncompatible) && o.Update == nil {
		return nil // a worker with another version of the graph will check them
	} else if err != nil {
		return err
	}
	open := make(map[string]bool, len(head.Interrupts))
	for _, q := range head.Interrupts {
		if open[q.ID] = true; o.Update != nil {
			o.Asked = append(o.Asked, asked{q.ID, q.Path, q.Node, q.Value})
		}
	}
	for id := range o.Answers {
		if open[id] {
			continue
		}
		// A request that is sent again may have closed the question itself.
		if _, err := w.Run(ctx, o.ID); !errors.Is(err, ErrNotFound) {
			return err
		}
		return fmt.Errorf("%w: %q", graph.ErrNoQuestion, id)
	}
	return nil
}

// maxRunID leaves room for the suffixes of a run's further calls.
const maxRunID = 200

func (w *Worker) check(r Request) error {
	g, known := w.graphs[r.Graph]
	afresh := (*requestFields)(&r).startsAfresh()
	switch {
	case !known:
		return fmt.Errorf("there is no graph %q", r.Graph)
	case !slices.Contains([]Strategy{Enqueue, Reject, Interrupt, Rollback}, r.Strategy):
		return fmt.Errorf("the strategy is enqueue, reject, interrupt or rollback, not %q", r.Strategy)
	case afresh && (r.Update != nil || r.Answers != nil):
		return errors.New("input and goto start afresh, so they cannot come with an update or an answer")
	case r.At != 0 && r.Answers != nil:
		return errors.New("an earlier checkpoint has no open question; run from it first, then answer")
	case r.Priority < PriorityLow || r.Priority > PriorityUrgent:
		return fmt.Errorf("the priority is from %d to %d, not %d", PriorityLow, PriorityUrgent, r.Priority)
	case r.Cancel != "" && (afresh || r.Update != nil || r.Answers != nil || r.At != 0):
		return errors.New("a cancellation cannot come with input, an update, an answer or a checkpoint")
	case r.Delay < 0 || r.StepLimit < 0 || r.At < 0 && r.At != graph.Beginning:
		return errors.New("the delay, the step limit and the checkpoint cannot be negative")
	case r.MaxOpenRuns < 0 || r.MaxOpenRuns > 0 && r.Caller == "":
		return errors.New("MaxOpenRuns needs a Caller or an Owner, and cannot be negative")
	case len(r.ID) > maxRunID:
		return fmt.Errorf("the run id is %w of %d bytes", checkpoint.ErrTooLarge, maxRunID)
	case len(r.Metadata) > checkpoint.MaxMetadataSize:
		return fmt.Errorf("the metadata is %w of %d bytes", checkpoint.ErrTooLarge, checkpoint.MaxMetadataSize)
	case r.Metadata != nil && !r.Metadata.IsValid():
		return errors.New("the metadata is not JSON")
	}
	return cmp.Or(
		g.checkFit(r, g.CheckInput), checkpoint.CheckID("run id", r.ID), checkpoint.CheckID("thread id", r.Thread),
		checkOptionalID("owner", r.Owner), checkOptionalID("caller", r.Caller), checkOptionalID("key", r.Key))
}

// checkFit checks the parts of a request that one version of a program may take and another refuse.
func (g hostedGraph) checkFit(r Request, checkInput func(jsontext.Value) error) error {
	for _, writes := range []jsontext.Value{r.Input, r.Update} {
		if writes != nil {
			if err := checkInput(writes); err != nil {
				return err
			}
		}
	}
	for _, kind := range r.Record {
		if !slices.Contains([]EventKind{Values, Updates, Messages, Custom, Checkpoints, Tasks}, kind) {
			return fmt.Errorf("events of kind %q cannot be recorded", kind)
		}
	}
	gotos := slices.DeleteFunc(slices.Clone(r.Goto), func(name string) bool { return name == graph.End })
	for _, send := range r.Sends {
		gotos = append(gotos, send.Node)
	}
	return checkNodes(g, slices.Concat(gotos, r.PauseBefore, r.PauseAfter))
}

func checkNodes(g hostedGraph, names []string) error {
	if len(names) == 0 {
		return nil
	}
	nodes := g.Topology().Nodes
	for _, name := range names {
		if !slices.ContainsFunc(nodes, func(n checkpoint.Node) bool { return n.Name == name }) {
			return fmt.Errorf("%w %q", graph.ErrUnknownNode, name)
		}
	}
	return nil
}

func checkOptionalID(what, id string) error {
	if id == "" {
		return nil
	}
	return checkpoint.CheckID(what, id)
}
