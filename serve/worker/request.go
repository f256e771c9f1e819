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
	"github.com/superstep-go/superstep/serve/internal/untyped"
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
	// Rollback cancels them, and moves the thread back to where they found it. A
	// run that only continued the thread is not undone: whoever could do that
	// could repeat an approved step at will.
	Rollback Strategy = "rollback"
)

// A Request describes a run. With no Input, Goto, Update or answer, the run
// continues its thread as [graph.Thread.Continue] does.
type Request struct {
	Graph string `json:"-"`
	// Thread is by default the run's ID. It is created if need be, unless MustExist
	// is set. If it is created as Transient, no search finds it, and it is deleted
	// [Config.Retention] after its last run.
	Thread               string `json:"-"`
	MustExist, Transient bool   `json:"-"`
	// Owner, if set, must be the thread's, and owns a thread that is created.
	Owner string `json:"-"`
	// ID is by default random. Asking again under one ID returns the first run.
	ID       string   `json:"-"`
	Strategy Strategy `json:"-"`
	// Delay holds the run, and those behind it, back.
	Delay time.Duration `json:"-"`
	// Metadata is any JSON, to be kept with the run. It is never encrypted.
	Metadata jsontext.Value `json:"-"`

	// Input, an object of channel names and values, starts the graph afresh: at its
	// start, or at the nodes of Goto. If the thread has unfinished tasks the run
	// fails, unless DiscardPending is set.
	Input          jsontext.Value `json:"input,omitzero"`
	Goto           []string       `json:"goto,omitzero"`
	DiscardPending bool           `json:"discard,omitzero"`
	// Update is written first, as by [graph.Thread.Update].
	Update jsontext.Value `json:"update,omitzero"`
	// Answers resume the thread, by [graph.Question.ID].
	Answers map[string]jsontext.Value `json:"answers,omitzero"`
	// At forks the thread from that checkpoint.
	At int64 `json:"at,omitzero"`
	// PauseBefore and PauseAfter add breakpoints.
	PauseBefore []string `json:"before,omitzero"`
	PauseAfter  []string `json:"after,omitzero"`
	// Context is any JSON, for nodes to read from [RunOf].
	Context jsontext.Value `json:"context,omitzero"`

	// Record lists the events to keep for [Worker.Follow], and Subgraphs includes
	// those of subgraphs.
	Record    []EventKind `json:"record,omitzero"`
	Subgraphs bool        `json:"subgraphs,omitzero"`
}

// An order is a request as it is stored.
type order struct {
	Request
	// Wake has the run recover its thread.
	Wake bool `json:"wake,omitzero"`
	// Asked holds the questions that Answers answer, if an Update comes between.
	Asked []graph.Question `json:"asked,omitzero"`
}

// complete checks an order and fills in its defaults.
func (w *Worker) complete(ctx context.Context, o *order) error {
	if o.ID == "" {
		o.ID = uuid.Must(uuid.NewV7()).String()
	}
	o.Thread, o.Strategy = cmp.Or(o.Thread, o.ID), cmp.Or(o.Strategy, Enqueue)
	if err := w.check(o.Request); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if o.Update == nil || o.Answers == nil {
		return nil
	}
	head, err := w.graphs[o.Graph].State(ctx, o.Thread, 0)
	if err == nil {
		o.Asked = head.Interrupts
	}
	return err
}

// maxRunID leaves room for the suffixes of a run's further calls.
const maxRunID = 200

func (w *Worker) check(r Request) error {
	g, known := w.graphs[r.Graph]
	afresh := r.Input != nil || r.Goto != nil
	switch {
	case !known:
		return fmt.Errorf("there is no graph %q", r.Graph)
	case !slices.Contains([]Strategy{Enqueue, Reject, Interrupt, Rollback}, r.Strategy):
		return fmt.Errorf("the strategy is enqueue, reject, interrupt or rollback, not %q", r.Strategy)
	case afresh && (r.Update != nil || r.Answers != nil):
		return errors.New("input and goto start afresh, so they cannot come with an update or an answer")
	case r.At != 0 && r.Answers != nil:
		return errors.New("an earlier checkpoint has no open question; run from it first, then answer")
	case r.Delay < 0 || r.At < 0:
		return errors.New("the delay and the checkpoint cannot be negative")
	case len(r.ID) > maxRunID:
		return fmt.Errorf("the run id is %w of %d bytes", checkpoint.ErrTooLarge, maxRunID)
	case len(r.Metadata) > checkpoint.MaxMetadataSize:
		return fmt.Errorf("the metadata is %w of %d bytes", checkpoint.ErrTooLarge, checkpoint.MaxMetadataSize)
	case r.Metadata != nil && !r.Metadata.IsValid():
		return errors.New("the metadata is not JSON")
	}
	for _, writes := range []jsontext.Value{r.Input, r.Update} {
		if writes != nil {
			if err := g.CheckInput(writes); err != nil {
				return err
			}
		}
	}
	for _, kind := range r.Record {
		if !slices.Contains([]EventKind{Values, Updates, Messages, Custom}, kind) {
			return fmt.Errorf("events of kind %q cannot be recorded", kind)
		}
	}
	gotos := slices.DeleteFunc(slices.Clone(r.Goto), func(name string) bool { return name == graph.End })
	return cmp.Or(
		checkNodes(g, slices.Concat(gotos, r.PauseBefore, r.PauseAfter)),
		checkpoint.CheckID("run id", r.ID), checkpoint.CheckID("thread id", r.Thread), checkOwner(r.Owner))
}

func checkNodes(g Graph, names []string) error {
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

func checkOwner(owner string) error {
	if owner == "" {
		return nil
	}
	return checkpoint.CheckID("owner", owner)
}

// requestIDs returns the request ids of the calls that carry out run id.
func requestIDs(id string) (update, ask, main string) { return id + "/update", id + "/ask", id }

// apply makes the calls that the order stands for. Each has a request id, so
// applying an order again only finishes what the first time left undone.
func (o *order) apply(ctx context.Context, g Graph, call untyped.Call) (*untyped.Snapshot, error) {
	update, ask, main := requestIDs(o.ID)
	first := call.At(o.At)
	if o.Update != nil {
		if _, err := g.Update(ctx, first.With(graph.WithRequestID(update)), o.Update); err != nil {
			return nil, err
		}
		first = call
	}
	last := first.With(graph.WithRequestID(main))
	switch {
	case o.Wake:
		return g.Recover(ctx, last)
	case o.Input != nil || o.Goto != nil:
		if o.Goto != nil {
			last = last.With(graph.GoingTo(o.Goto...))
		}
		if o.DiscardPending {
			last = last.With(graph.DiscardPending())
		}
		if o.Input == nil {
			return g.Invoke(ctx, last, jsontext.Value("{}"))
		}
		return g.Invoke(ctx, last, o.Input)
	case o.Answers == nil:
		return g.Continue(ctx, last)
	case o.Update == nil:
		answers := graph.Answers{}
		for id, answer := range o.Answers {
			answers[id] = answer
		}
		return g.Resume(ctx, last, answers)
	}
	// An update withdraws the questions, so the nodes must ask them again.
	head, err := g.Continue(ctx, call.With(graph.WithRequestID(ask)))
	if err != nil {
		return nil, err
	}
	result, err := g.Resume(ctx, last, o.carryOver(head.Interrupts))
	switch {
	case !errors.Is(err, graph.ErrNoQuestion):
		return result, err
	case head.Status == graph.Running: // drained before they could
		return head, nil
	default:
		return nil, fmt.Errorf("the update changed the question, so the answer was not given: %w", err)
	}
}

// carryOver returns the answers to those questions that are asked again unchanged.
func (o *order) carryOver(questions []graph.Question) graph.Answers {
	answers, asked := graph.Answers{}, slices.Clone(o.Asked)
	for _, q := range questions {
		i := slices.IndexFunc(asked, func(old graph.Question) bool {
			return old.Node == q.Node && slices.Equal(old.Path, q.Path) && string(old.Value) == string(q.Value)
		})
		if i < 0 {
			continue
		}
		if answer, ok := o.Answers[asked[i].ID]; ok {
			answers[q.ID] = answer
		}
		asked = slices.Delete(asked, i, i+1)
	}
	return answers
}
