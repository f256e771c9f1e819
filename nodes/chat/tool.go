package chat

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/superstep-go/superstep/graph"
)

// A Tool is a function that a model may call. Make one with [NewTool], or fill
// in the fields when the schema is known only at run time.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	// Schema is the JSON Schema of the arguments.
	Schema jsontext.Value `json:"schema,omitzero"`
	// Pure promises that running the tool again does no harm. A graph then does not store its
	// result as a side effect, and runs it again when a step is repeated or a thread is replayed.
	Pure bool `json:"-"`
	// Final makes a successful call end an agent's run, with the result as its answer.
	Final bool `json:"-"`
	// PageSize is the most bytes of a result that an agent shows its model at once.
	// The model can ask for the rest. The default is 64,000.
	PageSize int `json:"-"`
	// NeedsApproval, if set, says which calls a person must approve first. The
	// tools node asks, and [Tool.Call], which cannot, fails.
	NeedsApproval func(args jsontext.Value) bool `json:"-"`
	// ApprovalOptions apply to the question that the person is asked.
	ApprovalOptions []graph.InterruptOption `json:"-"`
	// Decisions are those that the person may make. By default they are approve, edit and reject.
	// Set this and the two fields above with nodes.Approve, nodes.ApproveIf and
	// nodes.AllowDecisions.
	Decisions []string `json:"-"`
	// Run gets the arguments as a JSON object. It may be called concurrently.
	// In a graph, graph.IdempotencyKey(ctx) identifies the call across retries
	// and crashes. [CallOf] returns the call as the model made it.
	//
	// An error from [Refuse] goes to the model, which can try something else. Any other error
	// fails the step, so that the step can be retried, and the model never sees it.
	Run func(ctx context.Context, args jsontext.Value) (Result, error) `json:"-"`
	// OnDrop, if set, runs in Run's place when new input drops a call that has not
	// finished, to tell the model how far it got. It runs as a graph.OnDrop handler does.
	OnDrop func(ctx context.Context, args jsontext.Value) (Result, error) `json:"-"`
}

// A Result is what a tool shows the model.
type Result struct {
	Text  string
	Parts []Part
}

// NoResult is what the model reads in place of an empty result.
const NoResult = "The call succeeded and returned no result."

// NewTool returns a tool that checks the model's arguments against the schema of
// the struct A and passes them to fn.
//
// A field's json tag gives its name, and omitzero or omitempty makes it optional,
// as a pointer is. Its jsonschema tag describes it to the model, and its enum tag lists the values
// that a string may take:
//
//	type args struct {
//		City string `json:"city" jsonschema:"the city's English name"`
//		Unit string `json:"unit,omitzero" enum:"celsius,fahrenheit"`
//	}
//
// The model sees a string or a [Result] as it is, and any other R as JSON.
// NewTool panics if A or R has no JSON form.
func NewTool[A, R any](name, description string, fn func(context.Context, A) (R, error)) Tool {
	schema, err := schemaFor[A]()
	if err != nil {
		panic(fmt.Sprintf("chat: the arguments of tool %q: %v", name, err))
	}
	if err := checkResult[R](); err != nil {
		panic(fmt.Sprintf("chat: the result of tool %q: %v", name, err))
	}
	run := func(ctx context.Context, raw jsontext.Value) (Result, error) {
		args, err := schema.decode(raw)
		if err != nil {
			return Result{}, Refuse("invalid arguments: %w", err)
		}
		out, err := fn(ctx, args)
		if err != nil {
			return Result{}, err
		}
		return resultOf(out)
	}
	return Tool{Name: name, Description: description, Schema: schema.json, Run: run}
}

func resultOf(out any) (Result, error) {
	switch out := out.(type) {
	case Result:
		return out, nil
	case string:
		return Result{Text: out}, nil
	}
	data, err := json.Marshal(out, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsonv1.FormatDurationAsNano(true))
	if err != nil {
		return Result{}, err
	}
	switch text := string(data); text {
	case "null", "[]", "{}", `""`:
		return Result{}, nil
	default:
		return Result{Text: text}, nil
	}
}

// AsPure returns t with [Tool.Pure] set: running it again does no harm.
func (t Tool) AsPure() Tool {
	t.Pure = true
	return t
}

// AsFinal returns t with [Tool.Final] set: a successful call ends an agent's run.
func (t Tool) AsFinal() Tool {
	t.Final = true
	return t
}

// A callContext is the context of a tool's Run function.
type callContext struct {
	context.Context
	call ToolCall
}

type callKey struct{}

func (c *callContext) Value(key any) any {
	if key == (callKey{}) {
		return &c.call
	}
	return c.Context.Value(key)
}

// CallOf returns the call that a tool is answering, given the context of its Run
// function. Outside a tool it returns the zero call.
func CallOf(ctx context.Context) ToolCall {
	if call, ok := ctx.Value(callKey{}).(*ToolCall); ok {
		return *call
	}
	return ToolCall{}
}

// ErrNotApproved means that a call which needs approval was made through [Tool.Call]. Only a
// graph's tools node can ask a person.
var ErrNotApproved error = permanentError("the call needs a person's approval")

// Call runs the tool, tells the context's observers, and returns the message
// that answers call. A refusal is such a message, marked Failed, and no error.
func (t Tool) Call(ctx context.Context, call ToolCall) (answer Message, err error) {
	ctx, end := observe(ctx, func(ctx context.Context, o Observer) (context.Context, func(Message, error)) {
		return o.StartTool(ctx, call)
	})
	defer func() { end(answer, err) }()

	args := ParseArgs(string(call.Args))
	if args.Kind() != '{' {
		return call.Fail(fmt.Sprintf("the arguments must be one JSON object, not %.200s", args)), nil
	}
	if t.NeedsApproval != nil && t.NeedsApproval(args) {
		return Message{}, fmt.Errorf("tool %q: %w", t.Name, ErrNotApproved)
	}
	result, err := t.Run(&callContext{ctx, call}, args)
	if refusal, ok := errors.AsType[refusalError](err); ok {
		return call.Fail(storable(refusal.Error())), nil
	}
	if err != nil {
		return Message{}, fmt.Errorf("tool %q: %w", t.Name, err)
	}
	if strings.TrimSpace(result.Text) == "" && len(result.Parts) == 0 {
		result.Text = NoResult
	}
	return Message{Role: RoleTool, Name: t.Name, CallID: call.ID, Text: storable(result.Text), Parts: result.Parts, Final: t.Final}, nil
}

// Refuse returns an error for a tool to return when the model should read it,
// such as a broken business rule. It formats as [fmt.Errorf] does.
func Refuse(format string, args ...any) error {
	return refusalError{fmt.Errorf(format, args...)}
}

type refusalError struct{ error }

func (e refusalError) Unwrap() error { return e.error }
