// Package journal is the one writer of a thread's log. It holds the lease, groups
// records into commits, takes snapshots, and keeps the heads of recent threads.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/lease"
)

// A Writer holds a thread's lease, applies the records that it is given to the
// thread's log, and commits them when told to. It is safe for concurrent use, and
// must be closed or abandoned.
type Writer struct {
	// Head has the log. While others may be adding records, read it only inside
	// [Writer.View]. Once the writer has ended, it no longer touches it.
	Head *Head
	// Found is the thread's row as it was taken.
	Found checkpoint.Thread
	// Repeated reports whether the thread has had this request before.
	Repeated bool

	store   checkpoint.Store
	lease   checkpoint.Lease
	keeper  lease.Keeper
	request string
	actor   string

	// commitMu admits one commit at a time. It is taken before mu.
	commitMu sync.Mutex
	stored   checkpoint.Thread // the row as the store has it
	appended bool              // under this lease, which has made the lease durable

	mu       sync.Mutex
	added    int64               // Seq of the last record added
	opened   bool                // a record has carried the request
	options  *checkpoint.Options // for the next record
	encoder  checkpoint.Encoder
	next     checkpoint.Commit // what has yet to be committed
	flushing bool              // in the background
	err      error             // ends the writer
}

// Context is the one that the writer was opened with, cancelled as well when the
// lease is lost or a commit fails.
func (w *Writer) Context() context.Context { return w.keeper.Work }

// Explain adds the loss of the lease to the error of a call that it cut short.
func (w *Writer) Explain(err error) error {
	if cause := context.Cause(w.keeper.Work); errors.Is(err, context.Canceled) && errors.Is(cause, checkpoint.ErrLeaseLost) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}

// View runs fn while no record is being added.
func (w *Writer) View(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

// Add puts records in the log, to be stored by the next commit. They belong to the
// writer from then on.
func (w *Writer) Add(records ...*checkpoint.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range records {
		if err := w.add(r); err != nil {
			return err
		}
	}
	return nil
}

// SetOptions has the next record carry a call's options, unless the log has them.
func (w *Writer) SetOptions(o checkpoint.Options) {
	if had := cmp.Or(w.Head.Log.Options, new(checkpoint.Options)); !reflect.DeepEqual(*had, o) {
		w.options = &o
	}
}

// AddCall adds a record for the call's request and options, unless others have carried them.
// It also ends what the record of a drain says.
func (w *Writer) AddCall() error {
	r := &checkpoint.Record{At: w.Head.Log.Head.ID}
	if !w.opened && !w.Repeated {
		r.Request = w.request
	}
	if r.Request == "" && w.options == nil && !w.Head.Log.Drained {
		return nil
	}
	return w.Add(r)
}

// A State is that of a new checkpoint. It is asked only when a snapshot may be due.
type State interface {
	// Dump returns the operations that build it from nothing, and DumpSize estimates their bytes.
	Dump() ([]checkpoint.Op, error)
	DumpSize() int
}

// AddCheckpoint adds a record that has a Plan and returns its checkpoint. The record
// gets a snapshot of state if that halves what a load reads, or if force is set. The
// writer keeps neither r nor r.Plan, but only what they refer to.
func (w *Writer) AddCheckpoint(r *checkpoint.Record, state State, force bool) (*checkpoint.Checkpoint, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return nil, w.err
	}
	l := w.Head.Log
	at := l.Find(r.At)
	if at == nil && r.At != 0 {
		return nil, lease.ErrReleased
	}
	top := r.Plan.Call == nil && (at == nil || at.Base != 0)
	if top {
		if r.Base = l.Thread.Revision + 1; at != nil {
			r.Base = at.Base
		} else if l.Head != nil {
			r.Base, force = l.Head.Base, true // a new root, from which history leads on to the old branch
		}
	}
	if force || top {
		snapshot, err := w.snapshot(state, force)
		if err != nil {
			return nil, err
		}
		if snapshot != nil {
			if r.Snapshot, r.Request, r.Options = snapshot, l.Request, l.Options; at != nil && r.Plan.Call == nil {
				r.Plan.AfterEffect = r.Plan.Source != checkpoint.FromInput && r.HasEffect() // at has yet to see the step's last task
				at.Bequeath(r.Plan)
			}
		}
	}
	if err := w.add(r); err != nil {
		return nil, err
	}
	if l.Head.Base == r.Seq {
		w.Head.nextCheck, w.Head.skipped = 2*l.Size(), 0
	}
	c := l.Find(r.Seq)
	if top {
		l.Trim()
	}
	return c, nil
}

// snapshot returns the operations of a snapshot, or nil if none is due.
func (w *Writer) snapshot(state State, force bool) ([]checkpoint.Op, error) {
	loaded := w.Head.Log.Size() + w.Head.skipped
	halves := func(size int) bool {
		// Looking again only after the log has grown by a quarter keeps the cost of
		// measuring in proportion to what is written.
		w.Head.nextCheck = max(2*size, loaded+loaded/4)
		return loaded > 2*size
	}
	if !force && (loaded <= max(w.Head.nextCheck, minSnapshotGain) || !halves(state.DumpSize())) {
		return nil, nil
	}
	ops, err := state.Dump()
	if err != nil || !halves(sizeOf(ops)) && !force {
		return nil, err
	}
	return append([]checkpoint.Op{}, ops...), nil
}

// minSnapshotGain is the size below which a load is too quick to improve on.
const minSnapshotGain = 32 << 10

func sizeOf(ops []checkpoint.Op) (size int) {
	const envelope = 32
	for _, op := range ops {
		size += envelope + len(op.Channel) + len(op.Key) + len(op.Value)
	}
	return size
}

func (w *Writer) add(r *checkpoint.Record) error {
	entry, err := w.encode(r)
	if err == nil {
		err = w.apply(r, entry)
	}
	if err != nil {
		return err
	}
	if w.next.Entries = append(w.next.Entries, entry); r.Request != "" && r.Request == w.request {
		w.next.Requests = append(w.next.Requests, r.Request)
	}
	if r.Answer != nil && r.Answer.Signal != nil {
		w.next.Consumed = append(w.next.Consumed, r.Answer.Signal.ID)
	}
	if r.Plan != nil {
		if c := w.Head.Log.Find(r.Seq); c != nil {
			w.returnSignals(c.Ran, c.Kept)
		}
	}
	return nil
}

func (w *Writer) encode(r *checkpoint.Record) (checkpoint.Entry, error) {
	if w.err != nil {
		return checkpoint.Entry{}, w.err
	}
	r.Seq, r.Format, r.Time = w.Head.Log.Thread.Revision+1, checkpoint.Format, cmp.Or(r.Time, time.Now().UnixMicro())
	if r.Opens() {
		r.Request, r.Actor, w.opened = w.request, cmp.Or(r.Actor, w.actor), true
	}
	r.Options, w.options = cmp.Or(w.options, r.Options), nil
	return w.encoder.Encode(r)
}

func (w *Writer) apply(r *checkpoint.Record, entry checkpoint.Entry) error {
	l := w.Head.Log
	if w.err = l.Append(r, len(entry.Body)); w.err == nil {
		w.added, w.next.Base = r.Seq, l.Head.Base
	}
	return w.err
}
