package checkpoint

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/superstep-go/superstep/internal/lease"
)

// A Store keeps threads: for each one a row, a log of opaque entries and signals.
// Folding, snapshots, retries and sealing happen above it, so a Store is only
// these calls, each atomic and safe for concurrent use. Package storetest
// checks the whole contract in one call.
//
// A failure that may pass, such as a dropped connection, wraps
// [ErrUnavailable]. The call may or may not have taken effect; callers find
// out and retry.
type Store interface {
	// Acquire takes the thread's lease if nobody holds it, its holder let it
	// expire by the store's clock, or it is already held under the same token.
	// Otherwise it returns [ErrBusy]. A missing thread is [ErrNotFound] unless
	// the claim creates it. A lease need not survive a crash of the store
	// until something is appended under it.
	Acquire(ctx context.Context, claim Claim) (Grant, error)

	// Renew extends a lease by its TTL from now, even one that has expired,
	// as long as nobody else took it. Otherwise it returns [ErrLeaseLost].
	Renew(ctx context.Context, lease Lease) error

	// Append applies a commit durably and renews its lease as Renew does. If
	// the lease is neither held nor taken by the commit, or the thread is at
	// another revision, it changes nothing and returns [ErrLeaseLost]. It does
	// not keep the commit's slices.
	Append(ctx context.Context, commit Commit) error

	// Delete removes the leased thread and everything stored for it, or
	// returns [ErrLeaseLost]. If the same lease created the thread and appended no
	// entry, the signals stay: they were sent for a run that has not begun.
	//
	// A call that timed out may still arrive afterwards, and must not create the
	// thread again. So for a long while (a day, in the SQL stores) no commit creates
	// a thread of this id, and no claim does with the token that created it.
	Delete(ctx context.Context, lease Lease) error

	// Read returns a thread's row and entries, oldest first, as of one
	// moment, or [ErrNotFound]. It takes no lease and writes nothing. The
	// caller must not change the bodies.
	Read(ctx context.Context, span Span) (Thread, []Entry, error)

	// List returns the threads that match, most recently created first.
	List(ctx context.Context, filter Filter) ([]Thread, error)

	// SetMetadata merges metadata into a thread's, or returns [ErrNotFound].
	// An empty value removes its key. It needs no lease and leaves the
	// revision alone.
	SetMetadata(ctx context.Context, thread string, metadata map[string]string) error

	// Requests returns the thread's [Commit.Requests] in byte order. A missing
	// thread has none.
	Requests(ctx context.Context, thread string) ([]string, error)

	Sender

	// Inbox returns the thread's unconsumed signals that have one of the names,
	// oldest first. No names means any name, and a limit of 0 means no limit.
	// The caller must not change the bodies.
	Inbox(ctx context.Context, thread string, names []string, limit int) ([]Signal, error)

	// Signals is like Inbox, but returns all signals, the consumed ones too.
	Signals(ctx context.Context, thread string) ([]Signal, error)

	// Watch calls wake with the id of each thread that a signal may have made due,
	// until ctx ends, and then returns ctx's error. It calls wake with "" when it
	// starts to watch, and again after a gap. wake must not block, and may be called
	// concurrently. A store may miss signals, such as those from other processes,
	// so the caller also polls [Filter.Due].
	Watch(ctx context.Context, wake func(thread string)) error

	// PutTopology stores a graph's encoded [Topology] under its version,
	// unless that version is already there.
	PutTopology(ctx context.Context, version string, body []byte) error

	// Topology returns what PutTopology stored, or [ErrNotFound].
	Topology(ctx context.Context, version string) ([]byte, error)
}

var (
	// ErrNotFound means that there is no such thread, checkpoint or topology.
	ErrNotFound = errors.New("not found")
	// ErrBusy means that another caller holds the thread's lease.
	ErrBusy = lease.ErrBusy
	// ErrLeaseLost means that the thread was taken over or deleted, so this
	// caller may no longer write to it.
	ErrLeaseLost = lease.ErrLost
	// ErrUnavailable marks a store's failure that a retry may get past.
	ErrUnavailable = lease.ErrUnavailable
)

// Status says where a thread stands.
type Status string

// The statuses of a thread.
const (
	Empty       Status = "empty"       // it has no checkpoint yet
	Running     Status = "running"     // a run is under way, or its owner died or was drained
	Interrupted Status = "interrupted" // it waits for an answer
	Sleeping    Status = "sleeping"    // it waits only for a time or a signal
	Paused      Status = "paused"      // it stands at a breakpoint, or an update left tasks planned
	Failed      Status = "failed"      // its last run ended in an error or was cancelled
	Done        Status = "done"        // nothing is planned
)

// A Thread is a thread's row. Nothing in it is encrypted.
type Thread struct {
	ID string `json:"id"`
	// Incarnation tells this thread from an earlier one with the same ID. It
	// is the token of the lease that created it.
	Incarnation uuid.UUID `json:"incarnation"`
	// Serial grows with each thread that the store creates.
	Serial int64 `json:"serial"`
	// Graph names the graph that the thread belongs to, and Version the
	// [Topology] that last wrote to it.
	Graph   string `json:"graph"`
	Version string `json:"version,omitzero"`
	// Revision is the Seq of the last entry, and Base that of the first one
	// needed to load the head. Both are 0 in an empty thread.
	Revision int64  `json:"revision"`
	Base     int64  `json:"base"`
	Status   Status `json:"status"`
	// WakeAt is the earliest deadline or end of a sleep, if there is one.
	WakeAt time.Time `json:"wake_at,omitzero"`
	// Awaits names the signals that the thread waits for.
	Awaits []string `json:"awaits,omitempty"`
	// Leased reports whether an unexpired lease is held.
	Leased   bool              `json:"leased,omitzero"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// Created and Updated are by the store's clock. Updated moves when entries
	// are appended without a Reset, so looking after a thread does not make it young.
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// Unchanged returns a commit that would leave the row as it is. It is for the runtime.
func (t Thread) Unchanged() Commit {
	return Commit{Incarnation: t.Incarnation, Revision: t.Revision, Base: t.Base, Status: t.Status, WakeAt: t.WakeAt, Awaits: t.Awaits, Version: t.Version}
}

// An Entry is one encoded [Record] and its place in the log.
type Entry struct {
	Seq  int64
	Body []byte
}

// A Lease is the right to write to a thread.
type Lease struct {
	Thread string
	// Token is the fence: random, and new for each acquisition.
	Token uuid.UUID
	TTL   time.Duration
}

// A Claim asks for a lease.
type Claim struct {
	Lease
	// Create makes a missing thread, [Empty] and belonging to Graph. A thread
	// that has no graph yet gets Graph.
	Create bool
	Graph  string
	// Request, if set, is looked up among the thread's [Commit.Requests].
	Request string
	// Load asks for [Grant.Entries]. If the caller has the entries of the
	// incarnation Known up to the revision After, those are left out.
	Load  bool
	Known uuid.UUID
	After int64
}

// A Grant is the thread as it stood when its lease was taken. A store need not
// fill in Serial, Leased, Metadata, Created or Updated.
type Grant struct {
	Thread
	// Repeated reports that the claim's Request was committed before.
	Repeated bool
	// Entries are those from Base to Revision that a claim with Load lacks. If they
	// are many or large a store may return none, and the caller uses [Store.Read].
	Entries []Entry
}

// A Commit is one atomic change to a leased thread.
type Commit struct {
	Lease
	// Take saves a caller who knows the thread an Acquire: it takes the lease if
	// that is free, the thread is still of this Incarnation, and it has had none of
	// the Requests. Create, which comes with Take and Revision 0, first makes a missing
	// thread as a [Claim] would; its Incarnation is the lease's token. See
	// [Store.Delete] for when it is refused.
	Take, Create bool
	Graph        string
	// Incarnation is the thread's.
	Incarnation uuid.UUID
	// Revision is the revision that the thread must be at.
	Revision int64
	// Entries have rising Seqs, not always consecutive; the last becomes the
	// revision. They are above Revision unless Reset is set. There may be none.
	Entries []Entry
	// Reset removes all of the thread's entries before adding Entries.
	Reset bool

	// These replace the row's fields of the same names.
	Base    int64
	Status  Status
	WakeAt  time.Time
	Awaits  []string
	Version string

	// Signals are added to the thread's as they are, which is how a copy gets them.
	// One with a known ID only replaces that signal's body.
	Signals []Signal
	// The signals whose IDs are in Restored return to their places in the inbox.
	// Then those in Consumed leave it. Unknown IDs are ignored.
	Restored, Consumed []string

	// Metadata is merged as by [Store.SetMetadata].
	Metadata map[string]string
	// Requests are remembered until the thread is deleted. Repeats are ignored.
	Requests []string
	// Hooks run in order in the commit's transaction, before the lease is
	// checked. If one fails, nothing is stored and Append returns its error in
	// a [HookError].
	Hooks []Hook
	// Release gives the lease up.
	Release bool
}

// A Span selects the entries of a thread with From <= Seq <= To.
type Span struct {
	Thread string
	// From 0 stands for the thread's Base, and To 0 for its Revision. So the
	// zero span is what loads the head. One that ends before it starts is empty.
	From, To int64
}

// rowOnly is the span that selects no entry.
func rowOnly(thread string) Span { return Span{Thread: thread, From: 2, To: 1} }

// A Filter selects threads. Every field that is set must match.
type Filter struct {
	// IDs matches any of those listed.
	IDs   []string
	Graph string
	// Status matches any of those listed.
	Status []Status
	// Metadata matches threads that have all of these pairs.
	Metadata map[string]string
	// UpdatedBefore and UpdatedAfter are exclusive.
	UpdatedBefore, UpdatedAfter time.Time
	// Due matches threads without an unexpired lease that are [Running], whose
	// WakeAt has come by the store's clock, or whose inbox has a signal that they await.
	Due bool
	// Before matches threads with a lower Serial: pass the last of one page
	// to get the next.
	Before int64
	// Limit caps the number returned; 0 means no cap.
	Limit int
}
