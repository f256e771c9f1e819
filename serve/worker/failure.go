package worker

import (
	"errors"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

// A Code names the kind of a run's failure. It is safe to show to any caller.
type Code string

// The codes of failures. They are stored, so their values never change.
const (
	CodeInternal        Code = "internal"         // any error that has no other code
	CodePublic          Code = "public"           // an error marked with [Public]
	CodeUnfinished      Code = "unfinished"       // [graph.ErrUnfinished]
	CodeNoQuestion      Code = "no_question"      // [graph.ErrNoQuestion]
	CodeQuestionChanged Code = "question_changed" // the run's update changed the question that it answers
	CodeDeadline        Code = "deadline"         // [graph.ErrDeadline]
	CodeInvalidAnswer   Code = "invalid_answer"   // [graph.ErrInvalidAnswer]
	CodeInvalidInput    Code = "invalid_input"    // [graph.ErrInvalidInput]
	CodeAmbiguousUpdate Code = "ambiguous_update" // [graph.ErrAmbiguousUpdate]
	CodeIncompatible    Code = "incompatible"     // [graph.ErrIncompatible]
	CodeStepLimit       Code = "step_limit"       // [graph.ErrStepLimit]
	CodeTimeout         Code = "timeout"          // [graph.ErrTimeout]
	CodeTooLarge        Code = "too_large"        // [checkpoint.ErrTooLarge]
	CodeNotFound        Code = "not_found"        // the thread or the checkpoint does not exist
)

var errQuestionChanged = errors.New("the update changed the question, so the answer was not given")

// codes is searched in order. An error that refuses a call has its code only if no node
// returned it: a node's error of that kind is about some other thread.
var codes = []struct {
	code    Code
	err     error
	refusal bool
}{
	{CodeQuestionChanged, errQuestionChanged, true},
	{CodeUnfinished, graph.ErrUnfinished, true},
	{CodeNoQuestion, graph.ErrNoQuestion, true},
	{CodeInvalidAnswer, graph.ErrInvalidAnswer, true},
	{CodeInvalidInput, graph.ErrInvalidInput, true},
	{CodeAmbiguousUpdate, graph.ErrAmbiguousUpdate, true},
	{CodeNotFound, graph.ErrEmptyThread, true},
	{CodeNotFound, checkpoint.ErrNotFound, true},
	{CodeDeadline, graph.ErrDeadline, false},
	{CodeIncompatible, graph.ErrIncompatible, false},
	{CodeStepLimit, graph.ErrStepLimit, false},
	{CodeTimeout, graph.ErrTimeout, false},
	{CodeTooLarge, checkpoint.ErrTooLarge, false},
}

// CodeOf returns the code that a run which fails with err is given.
func CodeOf(err error) Code {
	if MessageOf(err) != "" {
		return CodePublic
	}
	inNode := fromNode(err)
	for _, c := range codes {
		if errors.Is(err, c.err) && (!c.refusal || !inNode) {
			return c.code
		}
	}
	return CodeInternal
}

// isRefusal reports whether err refused a call, which then left its thread as it was.
func isRefusal(err error) bool {
	for _, c := range codes {
		if c.refusal && errors.Is(err, c.err) {
			return !fromNode(err)
		}
	}
	return false
}

// fromNode reports whether a node returned err.
func fromNode(err error) bool {
	at, ok := errors.AsType[*graph.Error](err)
	return ok && at.Node != ""
}

// Public marks an error's text as meant for the run's caller. It becomes
// [Run.Message], without the text of any error that wraps it. An error with a method
// Public() string is marked too, and that method gives the text.
func Public(err error) error {
	if err == nil {
		return nil
	}
	return publicError{err}
}

type publicError struct{ error }

func (e publicError) Unwrap() error  { return e.error }
func (e publicError) Public() string { return e.Error() }

// MessageOf returns the text of err that is marked with [Public], or "" if none is. It is the
// [Run.Message] of a run that fails with err.
func MessageOf(err error) string {
	var marked interface{ Public() string }
	if !errors.As(err, &marked) {
		return ""
	}
	return strings.ToValidUTF8(marked.Public(), "\uFFFD")
}

// describe returns an error's text without a panic's stack, which is for the log.
func describe(err error) string {
	text := err.Error()
	if p, ok := errors.AsType[*graph.PanicError](err); ok {
		text, _, _ = strings.Cut(text, "\n\n"+string(p.Stack))
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
