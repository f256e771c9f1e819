package checkpoint

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
)

// A Session is the one writer of a thread. It holds the lease, keeps a [Log] in
// step with the records it is given, and commits them when told to. It is safe
// for concurrent use, and must be closed. It is for the runtime, and may change
// between releases.
type Session struct {
	keeper
	repeated, created bool

	// commitMu admits one commit at a time. It is taken before mu.
	commitMu sync.Mutex
	stored   Thread // the row as the store has it
	appended bool   // under this lease, which has made the lease durable

	mu       sync.Mutex
	log      *Log  // not to be touched once err is set: it may have a new owner
	added    int64 // Seq of the last record added
	encoder  encoder
	next     Commit // what has yet to be committed
	flushing bool   // in the background
	err      error  // ends the session
}

var errClosed = errors.New("the run has ended")

// Context is the one that the session was opened with, cancelled as well when
// the lease is lost or a commit fails.
func (s *Session) Context() context.Context { return s.work }

// Repeated reports whether the thread has had the session's request before.
func (s *Session) Repeated() bool { return s.repeated }

// Log returns the session's log. A top-level checkpoint that is added can no
// longer be folded, since the caller has its state. While others may be adding
// records, read the log only inside [Session.View].
func (s *Session) Log() *Log { return s.log }

// View runs fn while no record is being added.
func (s *Session) View(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// Add puts a record in the log, to be stored by the next commit. The record
// belongs to the session from then on.
func (s *Session) Add(r *Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(r)
}

// AddCheckpoint adds a record that has a Plan and returns its checkpoint. state
// returns the operations that build the checkpoint's state from nothing. It is
// called only when a snapshot may be due, or if force is set.
func (s *Session) AddCheckpoint(r *Record, state func() ([]Op, error), force bool) (*Checkpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.log
	at := l.byID[r.At]
	if at == nil && r.At != 0 {
		return nil, errClosed
	}
	top := r.Plan.Call == nil && (at == nil || at.caller == nil)
	if top {
		if r.Base = l.Thread.Revision + 1; at != nil {
			r.Base = at.base
		}
	}
	if force || top && l.size > max(l.quiet, minSnapshotGain) {
		ops, err := state()
		if err != nil {
			return nil, err
		}
		// Looking again only after the log has grown by a quarter keeps the
		// cost of measuring in proportion to what is written.
		size := sizeOf(ops)
		if l.quiet = max(2*size, l.size+l.size/4); force || l.size > 2*size {
			if r.Snapshot = append([]Op{}, ops...); at != nil {
				r.Plan.Seed = at.StepSeed
			}
		}
	}
	if err := s.add(r); err != nil {
		return nil, err
	}
	c := l.byID[r.Seq]
	if top {
		l.trim()
	}
	return c, nil
}

// minSnapshotGain is the size below which a load is too quick to improve on.
const minSnapshotGain = 32 << 10

func sizeOf(ops []Op) (size int) {
	const envelope = 32
	for _, op := range ops {
		size += envelope + len(op.Channel) + len(op.Key) + len(op.Value)
	}
	return size
}

func (s *Session) add(r *Record) error {
	entry, err := s.encode(r)
	if err != nil {
		return err
	}
	if err := s.accept(r, entry); err != nil {
		return err
	}
	if s.store != nil {
		s.next.Entries = append(s.next.Entries, entry)
	}
	if r.Request != "" {
		s.next.Requests = append(s.next.Requests, r.Request)
	}
	return nil
}

func (s *Session) encode(r *Record) (Entry, error) {
	if s.err != nil {
		return Entry{}, s.err
	}
	r.Seq, r.Format, r.Time = s.log.Thread.Revision+1, Format, time.Now().UnixMicro()
	if r.Snapshot != nil && r.Plan.Source == FromLoop {
		r.Request = s.log.Request
	}
	if s.store == nil {
		return Entry{}, nil
	}
	return s.encoder.encode(r)
}

func (s *Session) accept(r *Record, entry Entry) error {
	l := s.log
	if err := l.apply(r); err != nil {
		s.err = err
		return err
	}
	l.Thread.Revision, l.Thread.Base = r.Seq, l.Head.base
	s.added, s.next.Base = r.Seq, l.Head.base
	if l.size += len(entry.Body); l.Head.base == r.Seq {
		l.size, l.quiet = len(entry.Body), 2*len(entry.Body)
	}
	return nil
}

// Rewind moves the head to the top-level checkpoint id and forgets what became
// of its step. It must come before any other record. Afterwards the session has
// a new Log.
func (s *Session) Rewind(id int64, request string) error {
	l, err := LoadAt(s.work, s.store, s.lease.Thread, id)
	if err != nil {
		return err
	}
	// A later load also reads the records in between. Their size only decides when to
	// take a snapshot, so it is guessed from those that led to the head.
	l.size += int(s.stored.Revision-id) * (s.log.size / int(s.stored.Revision-s.stored.Base+1))
	// Each seed follows from the one before, so the same calls give the same ids.
	seed := uuid.NewSHA1(uuid.Nil, []byte(s.log.Head.StepSeed)).String()
	s.log = l
	return s.Add(&Record{At: id, Rewind: true, Reseed: seed, Base: l.Head.base, Request: request})
}
