package checkpoint

import (
	"iter"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Format is the version of the record format that this package writes. It reads all
// earlier ones, and a thread may have records of several.
const Format = 2

// A Record is one event in a thread's log. Its parts take effect in the order
// of its fields; a step of one task is a single record with a Result and a Plan.
type Record struct {
	// Seq is the record's place in the log. A checkpoint's ID is the Seq of the
	// record that holds its Plan.
	Seq    int64 `json:"seq,omitzero"`
	Format int   `json:"v"`
	// Time is in microseconds since the Unix epoch.
	Time int64 `json:"t"`
	// Schema is the version of the state at the record's checkpoint.
	Schema int `json:"schema,omitzero"`
	// Request is the caller's id for the call that wrote the record.
	Request string `json:"request,omitzero"`
	// Actor is who made that call, if it said.
	Actor string `json:"actor,omitzero"`
	// For is the id of a request whose input waits for the records that follow. Supersede
	// means that those finish the run without its droppable nodes.
	For       string `json:"for,omitzero"`
	Supersede bool   `json:"supersede,omitzero"`
	// Options replace those of the earlier calls.
	Options *Options `json:"options,omitzero"`

	// At is the checkpoint that the record follows, and Task an index into
	// that checkpoint's tasks.
	At   int64 `json:"at,omitzero"`
	Task int   `json:"task,omitzero"`

	// Rewind makes At the head and forgets the progress of its step. If At was
	// pruned, the record also holds its Plan and a Snapshot.
	Rewind bool `json:"rewind,omitzero"`
	// Reseed comes with a Rewind, so that the new branch makes ids of its own.
	Reseed string `json:"reseed,omitzero"`
	// Rollback comes with a Rewind that takes up an earlier try at the step again.
	// Copies of that try's records follow.
	Rollback *Rollback `json:"rollback,omitzero"`
	// Pass lifts the breakpoints that hold At and the subgraphs of its step.
	Pass bool `json:"pass,omitzero"`
	// Cancel has the step at At dropped, and the run go where its graph declares.
	Cancel *Cancel `json:"cancel,omitzero"`
	Answer *Answer `json:"answer,omitzero"`
	// Begun lists side effects that the task began, and has no result for.
	Begun  []Begun `json:"begun,omitzero"`
	Once   *Once   `json:"once,omitzero"`
	Result *Result `json:"result,omitzero"`
	// Attempts is how many of the task's attempts have failed and count towards its limit.
	Attempts int `json:"attempts,omitzero"`
	// Drained means that the run stopped between steps, with no task under way.
	Drained bool `json:"drained,omitzero"`
	// Failure says why the run stopped at At.
	Failure *Failure `json:"failure,omitzero"`
	// Plan makes a checkpoint whose parent is At.
	Plan *Plan `json:"plan,omitzero"`
	// Snapshot, if not nil, builds that checkpoint's whole state from nothing.
	Snapshot []Op `json:"snapshot,omitzero"`

	// Base is where to start reading in order to fold At. Only top-level
	// checkpoints and rewinds have one.
	Base int64 `json:"base,omitzero"`
	// Refs stand in for values that are stored elsewhere. Each is the index of
	// a value in this record, and the Seq and index of its twin. They are
	// resolved and cleared on reading.
	Refs [][3]int64 `json:"refs,omitzero"`
}

// Opens reports whether the record begins a call on the thread: it is an input, an update,
// an answer, a rewind, a cancellation or the passing of a breakpoint.
func (r *Record) Opens() bool {
	return r.Rewind || r.Pass || r.Cancel != nil || r.Answer != nil && !r.Answer.Expired && r.Answer.Signal == nil ||
		r.Base != 0 && r.Plan != nil && (r.Plan.Source == FromInput || r.Plan.Source == FromUpdate)
}

// Options are the breakpoints and limits of one call. They hold when the thread is
// recovered or woken.
type Options struct {
	Before         []string `json:"before,omitempty"`
	After          []string `json:"after,omitempty"`
	MaxConcurrency int      `json:"max_concurrency,omitzero"`
	// StepLimit, if set, counts from the step From.
	StepLimit int `json:"step_limit,omitzero"`
	From      int `json:"from,omitzero"`
}

// A Rollback holds the [Checkpoint.Epoch] and [Checkpoint.Held] of an earlier try.
type Rollback struct {
	Epoch int64 `json:"epoch"`
	Held  bool  `json:"held,omitzero"`
}

// A Cancel is a caller's order to give up a run.
type Cancel struct {
	Reason string `json:"reason"`
}

// A Failure is why a run ended in an error. Node is empty unless a task failed.
type Failure struct {
	Node   string `json:"node,omitzero"`
	Reason string `json:"reason"`
}

// Source says what made a checkpoint.
type Source string

// The sources of a checkpoint.
const (
	FromInput  Source = "input"
	FromLoop   Source = "loop"
	FromUpdate Source = "update"
	FromCancel Source = "cancel"
)

// A Plan is the stored form of a checkpoint: how it differs from its parent,
// and what runs next.
type Plan struct {
	// Step counts the checkpoint's ancestors.
	Step   int    `json:"step"`
	Source Source `json:"source"`
	// By names the node that made the checkpoint, if just one did.
	By string `json:"by,omitzero"`
	// Call marks the first checkpoint of a subgraph.
	Call *Call `json:"call,omitzero"`
	// Seed is what the ids made in the thread derive from. It is stored with
	// the first checkpoint and with snapshots; the others inherit it.
	Seed string `json:"seed,omitzero"`

	// AfterEffect means that a side effect happened, or may have, since the last input.
	// Cancelled means that a checkpoint since then was made [FromCancel]. Both are stored
	// and inherited as Seed is.
	AfterEffect bool    `json:"after_effect,omitzero"`
	Cancelled   *Cancel `json:"cancelled,omitzero"`
	// Pruned holds the side effects since the last input whose checkpoints were pruned.
	Pruned []Effect `json:"pruned,omitzero"`

	// Discard leaves out the results of the parent's tasks, except those whose indexes
	// are in Keep. In a subgraph it also means that the subgraph was dropped.
	Discard bool  `json:"discard,omitzero"`
	Keep    []int `json:"keep,omitzero"`
	// Amends marks an update that named no node, and so left ephemeral channels alone.
	Amends bool `json:"amends,omitzero"`
	// Input holds the writes of an input or an update. They apply after the results.
	Input []Op `json:"input,omitzero"`
	// GoingTo, if set, is where the caller sent it, instead of along any edges.
	GoingTo []string `json:"going_to,omitzero"`
	// Set holds what reducers produced. It stands in for all writes to its channels.
	Set []Op `json:"set,omitzero"`

	Tasks []Task `json:"tasks,omitzero"`
	// Fixed means that following the edges of By once more would not plan Tasks, so
	// an update that names no node keeps them.
	Fixed bool `json:"fixed,omitzero"`
	// Joins lists the sources that have arrived at each unfinished join, and
	// Due the deferred nodes that wait for their turn.
	Joins []Join   `json:"joins,omitzero"`
	Due   []string `json:"due,omitzero"`
	// Deadlines are those of the questions that an amending update withdrew.
	Deadlines []Deadline `json:"deadlines,omitempty"`
	// Pause reports that a breakpoint stopped the run here.
	Pause bool `json:"pause,omitzero"`
}

// A Call identifies one run of a subgraph within a task.
type Call struct {
	// Name is unique within the task.
	Name  string `json:"name"`
	Graph string `json:"graph"`
	// Shared subgraphs start from their caller's state.
	Shared bool `json:"shared,omitzero"`
}

// A Task is a planned run of a node. It has an Arg if it comes from a Send.
type Task struct {
	Node string         `json:"node"`
	Arg  jsontext.Value `json:"arg,omitzero"`
}

// A Join is the progress of an edge that waits for all of From.
type Join struct {
	From    []string `json:"from"`
	To      string   `json:"to"`
	Arrived []string `json:"arrived"`
}

// A Deadline holds for a question that a task of Node is to ask again.
type Deadline struct {
	Node string    `json:"node"`
	Key  string    `json:"key"`
	Time time.Time `json:"time"`
}

// OpKind is what an [Op] does to a channel's JSON value.
type OpKind string

// The kinds of operation.
const (
	OpSet    OpKind = "set"    // replace the value
	OpEdit   OpKind = "edit"   // change the value at paths inside it; see [Checkpoint.Whole]
	OpAppend OpKind = "append" // add the elements of an array to an array
	OpPut    OpKind = "put"    // set the member Key of an object
	OpDelete OpKind = "delete" // remove the member Key of an object
	OpUpsert OpKind = "upsert" // replace an array's element Key, or add it at the end
	OpRemove OpKind = "remove" // remove an array's element Key
	OpReduce OpKind = "reduce" // hand the value to the channel's reducer; see [Plan.Set]
)

// An Op is one write to one channel.
type Op struct {
	Channel string         `json:"ch"`
	Kind    OpKind         `json:"op"`
	Key     string         `json:"key,omitzero"`
	Value   jsontext.Value `json:"value,omitzero"`
	// Schema is the version of the state that the write was made to.
	Schema int `json:"schema,omitzero"`
}

// A Result is how one run of a task ended.
type Result struct {
	// Status is Done, Failed or Interrupted, which covers sleeping; or, if a
	// subgraph stopped at a breakpoint or for a drain, Paused or Running.
	Status Status `json:"status"`
	Outcome
	// Questions are those that the task is left waiting on.
	Questions []Question `json:"questions,omitzero"`
	// Dropped means that the node did not run. Its writes are those of its drop handler.
	Dropped bool `json:"dropped,omitzero"`
	// Hooked means that it was stored in one transaction with hooks.
	Hooked bool `json:"hooked,omitzero"`
	// Errors holds the message of each attempt that failed.
	Errors []string `json:"errors,omitzero"`
	// Micros is how long the task ran, up to its record's Time.
	Micros int64 `json:"us,omitzero"`
}

// An Outcome is what a finished task wrote and where it chose to go.
type Outcome struct {
	Writes []Op     `json:"writes,omitzero"`
	Goto   []string `json:"goto,omitzero"`
	Sends  []Task   `json:"sends,omitzero"`
	// Jumped means that the node, and not only its routes, called Goto or sent a task.
	Jumped bool `json:"jumped,omitzero"`
	// Diverted means that the node's own edges and joins do not apply.
	Diverted bool `json:"diverted,omitzero"`
	// Parent is a command to the graph one level up.
	Parent *Outcome `json:"parent,omitzero"`
}

// A Question is what a task waits for: an answer, a signal, a time, or the first of these.
type Question struct {
	ID string `json:"id"`
	// Slot says which of the task's questions this is: its branch and its turn there.
	Slot  string         `json:"slot"`
	Value jsontext.Value `json:"value,omitzero"`
	// Schema is the JSON Schema of an answer.
	Schema jsontext.Value `json:"schema,omitzero"`
	// Deadline, if set, is when the question expires.
	Deadline time.Time `json:"deadline,omitzero"`
	// Since is set if the deadline is that of a timer, and is when the timer started.
	Since time.Time `json:"since,omitzero"`
	// Sleep marks a question that takes no answer from a caller, but waits for a time or a signal.
	Sleep bool `json:"sleep,omitzero"`
	// Signals are those that settle the question.
	Signals []Awaited `json:"signals,omitzero"`
	// Retry is set in the wait before an attempt, and is that attempt's number.
	Retry int `json:"retry,omitzero"`
	// Reason says why the answer to an earlier question in this slot did not hold.
	Reason string `json:"reason,omitzero"`
}

// An Awaited is a signal's name, and the JSON Schema of its value.
type Awaited struct {
	Name   string         `json:"name"`
	Schema jsontext.Value `json:"schema,omitzero"`
}

// A SignalRecord is a [Signal] as a log or a [Dump] has it.
type SignalRecord struct {
	ID   string    `json:"id"`
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Value and Consumed are set only in a Dump.
	Value    jsontext.Value `json:"value,omitzero"`
	Consumed bool           `json:"consumed,omitzero"`
}

// An Answer settles a [Question].
type Answer struct {
	ID      string         `json:"id"`
	Value   jsontext.Value `json:"value,omitzero"`
	Expired bool           `json:"expired,omitzero"`
	// Signal is set if Value came with one.
	Signal *SignalRecord `json:"signal,omitzero"`
}

// A Begun is a side effect that was begun. Unless it Failed, it may have happened. It has
// no name if the task's process died, and so anything in the task may have. That holds
// until the task has run again, to its end or to a wait.
type Begun struct {
	Name   string `json:"name"`
	Key    string `json:"key,omitzero"`
	Failed bool   `json:"failed,omitzero"`
	// Running means that it had not returned yet, so a later record may say that it failed.
	Running bool `json:"running,omitzero"`
}

// A Once is the stored result of a side effect, or a recorded result.
type Once struct {
	// Name is unique within the task.
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value,omitzero"`
	// Recorded means that getting the result changed nothing in the world.
	Recorded bool `json:"recorded,omitzero"`
	// Lost, if set, says why the result of an effect that succeeded could not be stored.
	Lost string `json:"lost,omitzero"`
	// Outcome is what it wrote and where it chose to go.
	Outcome Outcome `json:"outcome,omitzero"`
}

// ops yields the record's lists of operations.
func (r *Record) ops(yield func([]Op) bool) {
	outcome := func(o *Outcome) bool { return yield(o.Writes) && (o.Parent == nil || yield(o.Parent.Writes)) }
	_ = (r.Once == nil || outcome(&r.Once.Outcome)) &&
		(r.Result == nil || outcome(&r.Result.Outcome)) &&
		(r.Plan == nil || yield(r.Plan.Input) && yield(r.Plan.Set)) &&
		yield(r.Snapshot)
}

// values yields every place that Refs may speak of, with its index. The order
// is part of the format.
func (r *Record) values() iter.Seq2[int64, *jsontext.Value] {
	return func(yield func(int64, *jsontext.Value) bool) {
		n, more := int64(0), true
		visit := func(v *jsontext.Value) {
			more = more && yield(n, v)
			n++
		}
		visitArgs := func(tasks []Task) {
			for i := range tasks {
				visit(&tasks[i].Arg)
			}
		}
		if r.Once != nil {
			visit(&r.Once.Value)
		}
		for ops := range r.ops {
			for i := range ops {
				visit(&ops[i].Value)
			}
		}
		if r.Result != nil {
			visitArgs(r.Result.Sends)
		}
		if r.Plan != nil {
			visitArgs(r.Plan.Tasks)
		}
	}
}
