package graph

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
)

// A RunOption configures any one call on a thread. Every [Setting] is one.
type RunOption interface {
	InvokeOption
	UpdateOption
	forRun()
}

// An InputOption configures a call that has an input: [Graph.Invoke], [Thread.Invoke] or
// [Thread.Update]. Every [Setting] is one.
type InputOption interface {
	InvokeOption
	UpdateOption
	forInput()
}

// An InvokeOption configures [Thread.Invoke]. Every [RunOption] and [InputOption] is one.
type InvokeOption interface {
	adjuster
	forInvoke()
}

// An UpdateOption configures [Thread.Update]. Every [RunOption] and [InputOption] is one.
type UpdateOption interface {
	adjuster
	forUpdate()
}

type adjuster interface{ adjust(*callOptions) }

// RunOptions are several options as one, so that calls of different kinds can share a list.
type RunOptions []RunOption

func (options RunOptions) adjust(c *callOptions) {
	for _, o := range options {
		o.adjust(c)
	}
}

func (RunOptions) forRun()    {}
func (RunOptions) forInvoke() {}
func (RunOptions) forUpdate() {}

// A callOption fits every call. The type that a function returns it as says which calls take it.
type callOption func(*callOptions)

func (o callOption) adjust(c *callOptions) { o(c) }
func (callOption) forRun()                 {}
func (callOption) forInput()               {}
func (callOption) forInvoke()              {}
func (callOption) forUpdate()              {}

// callOptions are the settings and the particulars of one call.
type callOptions struct {
	settings
	request  string
	metadata map[string]string
	at       int64
	as       string
	goingTo  []string
	sending  []checkpoint.Task
	actor    string
	asOf     time.Time
	revision *int64

	discard, supersede, keepTasks bool

	stream *emitter
}

// optionsOf applies a call's options on top of the program's settings.
func optionsOf[O adjuster](p *program, options []O) *callOptions {
	c := &callOptions{settings: p.settings}
	for _, o := range options {
		o.adjust(c)
	}
	return c
}

// WithRequestID names a call on a thread, so that delivering it again applies
// nothing twice. The repeat returns the thread as it stands, after finishing the
// first delivery's run if that crashed or failed.
func WithRequestID(id string) RequestID { return RequestID(id) }

// A RequestID is an option of a call on a thread, and of [Signal.Send].
type RequestID string

func (id RequestID) adjust(c *callOptions)             { c.request = string(id) }
func (id RequestID) adjustSignal(s *checkpoint.Signal) { s.ID = cmp.Or(string(id), s.ID) }
func (RequestID) forRun()                              {}
func (RequestID) forInvoke()                           {}
func (RequestID) forUpdate()                           {}

// WithMetadata merges metadata into the thread's, for [Graph.Threads] to filter
// by. It is never encrypted.
func WithMetadata(metadata map[string]string) RunOption {
	return callOption(func(c *callOptions) { c.metadata = metadata })
}

// At makes a call start from an earlier checkpoint, which forks the thread. If
// it names the head, it changes nothing.
func At(checkpointID int64) RunOption {
	return callOption(func(c *callOptions) { c.at = cmp.Or(checkpointID, -1) })
}

// Beginning stands, in [At], for the thread before its first input.
const Beginning int64 = -2

// As names the node, or [Start], that a [Thread.Update] writes as.
func As(node string) UpdateOption { return callOption(func(c *callOptions) { c.as = node }) }

// GoingTo has an input or an update lead to these nodes, or to [End], instead of
// along any edges.
func GoingTo(nodes ...string) InputOption {
	return callOption(func(c *callOptions) { c.goingTo = append(c.goingTo, nodes...) })
}

// Sending has an input or an update send a node an argument, given as JSON, instead of
// leading along any edges. It can be given several times, and beside [GoingTo].
func Sending(node string, arg jsontext.Value) InputOption {
	return callOption(func(c *callOptions) { c.sending = append(c.sending, checkpoint.Task{Node: node, Arg: arg}) })
}

// KeepingTasks has a [Thread.Update] that names no node leave the unfinished tasks
// planned, whichever nodes ran last and whatever their routes would now choose.
func KeepingTasks() UpdateOption { return callOption(func(c *callOptions) { c.keepTasks = true }) }

// IfRevision refuses a call with [ErrChanged] unless the thread is still at this
// [checkpoint.Thread.Revision].
func IfRevision(revision int64) RunOption {
	return callOption(func(c *callOptions) { c.revision = &revision })
}

// AsOf has a call that waited in a queue judge deadlines and timers by the time at which it was accepted.
func AsOf(t time.Time) RunOption { return callOption(func(c *callOptions) { c.asOf = t }) }

// WithActor stores who makes the call with its input, update or answer.
func WithActor(name string) RunOption { return callOption(func(c *callOptions) { c.actor = name }) }

func (c *callOptions) now() time.Time {
	if c.asOf.IsZero() {
		return time.Now()
	}
	return c.asOf
}

// directed reports whether the call says where its input leads.
func (c *callOptions) directed() bool { return c.goingTo != nil || c.sending != nil }
