package graph

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
)

// Errors that end or refuse a run. Test for them with [errors.Is].
var (
	// ErrStepLimit means that a run took all its steps with tasks still planned.
	// The thread can be continued.
	ErrStepLimit = errors.New("the step limit was reached")
	// ErrConflict means that two tasks of one step set or overwrote one channel.
	ErrConflict = errors.New("conflicting writes")
	// ErrTimeout means that a node ran past its [Timeout].
	ErrTimeout = errors.New("the node timed out")
	// ErrUnknownNode means that a name is not that of a node.
	ErrUnknownNode = errors.New("unknown node")
	// ErrBusy means that another caller is running the thread. No node ran.
	ErrBusy = checkpoint.ErrBusy
	// ErrEmptyThread means that the thread does not exist or has no checkpoint.
	ErrEmptyThread = errors.New("the thread has no checkpoint")
	// ErrUnfinished means that an input would drop the thread's planned tasks, or an
	// update would repeat their side effects.
	ErrUnfinished = errors.New("the thread has unfinished tasks; resume or continue it, or pass graph.DiscardPending")
	// ErrNoQuestion means that an answer matches no pending interrupt.
	ErrNoQuestion = errors.New("no such interrupt is pending")
	// ErrAmbiguousResume means that one answer was given to several interrupts.
	ErrAmbiguousResume = errors.New("several interrupts are pending; answer by id with graph.Answers")
	// ErrInvalidAnswer means that an answer is not of the type that was asked for.
	ErrInvalidAnswer = errors.New("the answer does not fit the question")
	// ErrInvalidInput means that JSON input does not fit the state.
	ErrInvalidInput = errors.New("the input does not fit the state")
	// ErrAmbiguousUpdate means that it is not clear which node an update stands for.
	ErrAmbiguousUpdate = errors.New("several nodes ran in the last step; name one with graph.As")
	// ErrIncompatible means that a stored thread does not fit this graph.
	ErrIncompatible = errors.New("the stored thread does not fit this graph")
	// ErrNoCheckpointer means that a call needs a graph compiled [WithCheckpointer].
	ErrNoCheckpointer = errors.New("the graph has no checkpointer; compile it with graph.WithCheckpointer")
)

// Errors that a node gets from this package.
var (
	// ErrInterrupted means that the task is pausing. Return it; the task pauses
	// even if you do not.
	ErrInterrupted = errors.New("the task is interrupted")
	// ErrDeadline means that an interrupt's [Deadline] passed with no answer.
	ErrDeadline = errors.New("the interrupt's deadline has passed")
	// ErrNoTask means that the context is not that of a running node: it never
	// was, or that attempt has returned or timed out.
	ErrNoTask = errors.New("the context is not that of a running node")
)

// An Error says where in a graph something went wrong. That of a subgraph is
// wrapped in the error of the node that ran it.
type Error struct {
	Graph string
	// Thread is empty without a checkpointer.
	Thread string
	// Step counts from 1, and is 0 outside any step. Node is empty unless a task failed.
	Step int
	Node string
	Err  error
}

func (e *Error) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "graph %q", e.Graph)
	if e.Thread != "" {
		fmt.Fprintf(&b, ", thread %q", e.Thread)
	}
	if e.Step != 0 {
		fmt.Fprintf(&b, ", step %d", e.Step)
	}
	if e.Node != "" {
		fmt.Fprintf(&b, ", node %q", e.Node)
	}
	return b.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// A PanicError is a panic in a node, a route or a reducer. It is never retried.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// Permanent reports true.
func (*PanicError) Permanent() bool { return true }

// catch, when deferred, turns a panic into *err.
func catch(err *error) {
	if v := recover(); v != nil {
		*err = &PanicError{v, debug.Stack()}
	}
}

// Permanent marks an error as one that [Retry] gives up on at once. So does any
// error with a method Permanent() bool that reports true.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
func (permanentError) Permanent() bool { return true }

func unknownNode(name string) error { return Permanent(fmt.Errorf("%w %q", ErrUnknownNode, name)) }

// joinSome joins the first few errors and counts the rest.
func joinSome(errs []error) error {
	const most = 10
	if len(errs) == 1 {
		return errs[0]
	}
	if len(errs) > most {
		errs = append(errs[:most:most], fmt.Errorf("and %d more", len(errs)-most))
	}
	return errors.Join(errs...)
}

// wrapf says what err, if there is one, is about.
func wrapf(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
