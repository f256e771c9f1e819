package checkpoint

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A TaskLog is all that is stored about one task.
type TaskLog struct {
	// Runs lists how each run of the task ended, oldest first.
	Runs []Run
	// Asked lists its questions, oldest first.
	Asked []*Exchange
	// Once holds the results of its side effects, by name.
	Once map[string]*Once
	// Calls holds the head of each of its subgraphs, by name.
	Calls map[string]*Checkpoint
	// Begun holds the side effects that were begun and have no result, by name.
	Begun map[string]Begun
	// Attempts is how many attempts have failed and count towards the task's limit.
	Attempts int

	effects []Effect             // those that have a result
	slots   map[string]*Exchange // the latest question in each
	ids     map[string]*Exchange
	acted   int64    // the last record that told of a side effect, here or in a subgraph
	woken   bool     // since its last run it has had an answer, or a subgraph has gone on
	caller  *TaskLog // the task whose subgraph this one belongs to
}

// A Run is a [Result] and when it came about.
type Run struct {
	*Result
	End time.Time
}

// An Exchange is a question and, once it has one, its answer.
type Exchange struct {
	Question
	Answer *Answer
	// Answered is when the answer was stored, and Actor who gave it, if that is known.
	Answered time.Time
	Actor    string

	seq int64 // of the answer's record
}

// TaskLog returns what is stored about task i. It is never nil.
func (c *Checkpoint) TaskLog(i int) *TaskLog {
	if c.Progress == nil {
		return &noProgress
	}
	return &c.Progress[i]
}

var noProgress TaskLog

func (c *Checkpoint) task(i int) *TaskLog {
	if c.Progress == nil {
		c.Progress = make([]TaskLog, len(c.Tasks))
	}
	t := &c.Progress[i]
	t.caller = c.caller
	return t
}

// Finished returns the task's result if it is done, and otherwise nil.
func (t *TaskLog) Finished() *Result {
	if t.status() != Done {
		return nil
	}
	return t.Runs[len(t.Runs)-1].Result
}

// Failed returns the result of the task's last run if that failed, and whether the task has
// had an answer since.
func (t *TaskLog) Failed() (result *Result, woken bool) {
	if t.status() != Failed {
		return nil, false
	}
	return t.Runs[len(t.Runs)-1].Result, t.woken
}

// Waiting reports whether running the task would only bring it back to
// questions that nobody has answered.
func (t *TaskLog) Waiting() bool { return t.status() == Interrupted && !t.woken }

func (t *TaskLog) status() Status {
	if len(t.Runs) == 0 {
		return Empty
	}
	return t.Runs[len(t.Runs)-1].Status
}

// Slot returns the latest exchange in a slot, or nil. It is for the runtime.
func (t *TaskLog) Slot(slot string) *Exchange { return t.slots[slot] }

func (t *TaskLog) apply(r *Record) error {
	if r.Answer != nil {
		x := t.ids[r.Answer.ID]
		if x == nil {
			return fmt.Errorf("it answers %q, which was never asked", r.Answer.ID)
		}
		x.Answer, x.Answered, x.Actor, x.seq = r.Answer, time.UnixMicro(r.Time), r.Actor, r.Seq
		for up := t; up != nil; up = up.caller {
			if up.woken = true; x.Retry == 0 {
				up.Attempts = 0
			}
		}
	}
	t.applyEffects(r)
	if r.Result != nil || r.Attempts != 0 {
		t.Attempts = r.Attempts
	}
	if r.Result != nil {
		for up := t.caller; up != nil; up = up.caller {
			up.woken = true
		}
		t.Runs, t.woken = append(t.Runs, Run{r.Result, time.UnixMicro(r.Time)}), false
		for _, q := range r.Result.Questions {
			// A question that is asked again beside a new timer keeps its id in a new slot.
			if was := t.ids[q.ID]; was == nil || was.Slot != q.Slot {
				if r.Format == 1 && q.Sleep {
					q.Since = time.UnixMicro(r.Time - r.Result.Micros) // the task's start is the earliest it can be
				}
				x := &Exchange{Question: q}
				t.Asked = append(t.Asked, x)
				put(&t.slots, q.Slot, x)
				put(&t.ids, q.ID, x)
			}
		}
	}
	return nil
}

func (t *TaskLog) setCall(head *Checkpoint) { put(&t.Calls, head.start.Call.Name, head) }

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// Kept reports whether the result of the parent's task i went into c.
func (c *Checkpoint) Kept(i int) bool {
	_, kept := slices.BinarySearch(c.Keep, i)
	return i < len(c.Ran) && c.Ran[i].Finished() != nil && (kept || !c.Discard)
}

// A Pending is a question that waits for its answer, and where it was asked.
type Pending struct {
	Question
	// Path names the nodes that lead down to the subgraph that asked, and Node
	// the one that did.
	Path []string
	Node string
	// At and Task address the record that answers it.
	At   int64
	Task int
}

// Pending lists the open questions of the checkpoint's step in task order,
// those inside subgraphs included.
func (c *Checkpoint) Pending() []Pending { return slices.Collect(c.EachPending) }

// EachPending yields what [Checkpoint.Pending] lists. It is for the runtime.
func (c *Checkpoint) EachPending(yield func(Pending) bool) { c.pending(nil, yield) }

func (c *Checkpoint) pending(path []string, yield func(Pending) bool) bool {
	for i := range c.Progress {
		t := &c.Progress[i]
		if t.status() == Done {
			continue
		}
		node := c.Tasks[i].Node
		if len(t.Runs) > 0 {
			for _, q := range t.Runs[len(t.Runs)-1].Questions {
				if t.ids[q.ID].Answer == nil && !yield(Pending{q, path, node, c.ID, i}) {
					return false
				}
			}
		}
		if t.Calls == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(t.Calls)) {
			if !t.Calls[name].pending(append(slices.Clip(path), node), yield) {
				return false
			}
		}
	}
	return true
}

// AtBreakpoint reports whether a breakpoint holds the checkpoint, or a subgraph of its step.
func (c *Checkpoint) AtBreakpoint() bool {
	for head := range c.heads {
		if head.Held {
			return true
		}
	}
	return false
}

// heads yields c and the heads of the subgraphs under its unfinished tasks.
func (c *Checkpoint) heads(yield func(*Checkpoint) bool) { c.walk(yield) }

func (c *Checkpoint) walk(yield func(*Checkpoint) bool) bool {
	more := yield(c)
	for i := range c.Progress {
		for _, call := range c.Progress[i].Calls {
			more = more && (c.Progress[i].status() == Done || call.walk(yield))
		}
	}
	return more
}

// Start returns the first checkpoint of the subgraph that c belongs to, which
// holds its [Call]. For a top-level checkpoint it returns the oldest ancestor
// that was read.
func (c *Checkpoint) Start() *Checkpoint {
	if c.start != nil {
		return c.start
	}
	for c.Parent != nil {
		c = c.Parent
	}
	return c
}
