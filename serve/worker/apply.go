package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// A storedRequest is what a run is to do. Its JSON is stored until the run ends, so a
// later version must still read it. A member that this version does not know
// leaves the run to another worker.
type storedRequest struct {
	requestFields
	// Wake has the run recover its thread.
	Wake bool `json:"wake,omitzero"`
	// Asked holds the questions that Answers answer, if an Update comes between.
	Asked []asked `json:"asked,omitzero"`
}

// requestFields is a [Request] with its stored names. The run's row has the other fields.
type requestFields struct {
	Graph                string                    `json:"-"`
	Thread               string                    `json:"-"`
	MustExist, Transient bool                      `json:"-"`
	Owner                string                    `json:"-"`
	Caller               string                    `json:"-"`
	MaxOpenRuns          int                       `json:"-"`
	ID                   string                    `json:"-"`
	Strategy             Strategy                  `json:"-"`
	Key                  string                    `json:"-"`
	Priority             Priority                  `json:"-"`
	Delay                time.Duration             `json:"-"`
	Metadata             jsontext.Value            `json:"-"`
	Input                jsontext.Value            `json:"input,omitzero"`
	Goto                 []string                  `json:"goto,omitzero"`
	Sends                []Send                    `json:"sends,omitzero"`
	Supersede            bool                      `json:"supersede,omitzero"`
	DiscardPending       bool                      `json:"discard,omitzero"`
	AddOnly              bool                      `json:"add_only,omitzero"`
	Update               jsontext.Value            `json:"update,omitzero"`
	Answers              map[string]jsontext.Value `json:"answers,omitzero"`
	Cancel               string                    `json:"cancel,omitzero"`
	At                   int64                     `json:"at,omitzero"`
	PauseBefore          []string                  `json:"before,omitzero"`
	PauseAfter           []string                  `json:"after,omitzero"`
	StepLimit            int                       `json:"step_limit,omitzero"`
	Context              jsontext.Value            `json:"context,omitzero"`
	Record               []EventKind               `json:"record,omitzero"`
	Subgraphs            bool                      `json:"subgraphs,omitzero"`
}

// An asked is what identifies a [graph.Question].
type asked struct {
	ID    string         `json:"id"`
	Path  []string       `json:"path,omitempty"`
	Node  string         `json:"node"`
	Value jsontext.Value `json:"value,omitzero"`
}

// requestIDs returns the request ids of the calls that carry out run id.
func requestIDs(id string) (update, ask, main string) { return id + "/update", id + "/ask", id }

// apply makes the calls that the request stands for. Each has a request id, so
// applying it again only finishes what the first time left undone.
func (o *storedRequest) apply(ctx context.Context, g hostedGraph, call untyped.Call) (*untyped.Snapshot, error) {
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
	case o.Cancel != "":
		return g.Cancel(ctx, last, o.Cancel)
	case o.startsAfresh():
		input, err := o.input(ctx, g)
		if err != nil {
			return nil, err
		}
		return g.Invoke(ctx, last, input, o.inputOptions()...)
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
		return nil, fmt.Errorf("%w: %w", errQuestionChanged, err)
	}
}

// options returns those of every call that the request stands for.
func (o *storedRequest) options(g hostedGraph) []graph.RunOption {
	options := []graph.RunOption{graph.PauseBefore(o.PauseBefore...), graph.PauseAfter(o.PauseAfter...)}
	if o.StepLimit > 0 && o.StepLimit < g.StepLimit() {
		options = append(options, graph.WithStepLimit(o.StepLimit))
	}
	return options
}

func (o *storedRequest) inputOptions() (options []graph.InvokeOption) {
	if o.Goto != nil {
		options = append(options, graph.GoingTo(o.Goto...))
	}
	for _, send := range o.Sends {
		options = append(options, graph.Sending(send.Node, send.Arg))
	}
	if o.DiscardPending {
		return append(options, graph.DiscardPending())
	} else if o.Supersede {
		return append(options, graph.Supersede())
	}
	return options
}

func (o *storedRequest) input(ctx context.Context, g hostedGraph) (jsontext.Value, error) {
	switch {
	case o.Input == nil:
		return jsontext.Value("{}"), nil
	case o.AddOnly && o.At != graph.Beginning:
		return g.withoutKnownMessages(ctx, o.Thread, o.At, o.Input)
	}
	return o.Input, nil
}

// carryOver returns the answers to those questions that are asked again unchanged.
func (o *storedRequest) carryOver(questions []graph.Question) graph.Answers {
	answers, before := graph.Answers{}, slices.Clone(o.Asked)
	for _, q := range questions {
		i := slices.IndexFunc(before, func(old asked) bool {
			return old.Node == q.Node && slices.Equal(old.Path, q.Path) && string(old.Value) == string(q.Value)
		})
		if i < 0 {
			continue
		}
		if answer, ok := o.Answers[before[i].ID]; ok {
			answers[q.ID] = answer
		}
		before = slices.Delete(before, i, i+1)
	}
	return answers
}
