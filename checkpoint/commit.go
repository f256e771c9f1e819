package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

// SetStatus says what the next commit records in the thread's row.
func (s *Session) SetStatus(status Status, wakeAt time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next.Status, s.next.WakeAt = status, wakeAt
}

// Flush returns once all that was added before it is stored. Concurrent calls
// share commits. After a failure the session accepts nothing more.
func (s *Session) Flush() error {
	if s.store == nil {
		return nil
	}
	s.mu.Lock()
	needed, err := s.added, s.err
	s.mu.Unlock()
	if err != nil {
		return err
	}

	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	s.mu.Lock()
	if s.held.Load() && s.stored.Revision >= needed && s.stored.Status == s.next.Status {
		s.mu.Unlock()
		return nil
	}
	c, err := s.take()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	if err = s.commit(c); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.fail(err)
	}
	return nil
}

// Secure is Flush that also makes sure that the lease has some time to run, as it
// may not in a process that was frozen or cut off. Call it before a side effect.
func (s *Session) Secure() error {
	if err := s.Flush(); err != nil || s.store == nil {
		return err
	}
	s.mu.Lock()
	err := s.err
	s.mu.Unlock()
	if err != nil || s.left() > s.lease.TTL/2 {
		return err
	}
	if err = s.explain(s.renew(s.io)); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.fail(err)
	}
	return nil
}

// FlushLater has a Flush happen in the background. Its failure ends the session.
func (s *Session) FlushLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flushing || s.store == nil {
		return
	}
	s.flushing = true
	go func() {
		for more := true; more; {
			err := s.Flush()
			s.mu.Lock()
			more = err == nil && len(s.next.Entries) > 0
			s.flushing = more
			s.mu.Unlock()
		}
	}()
}

// CommitWith stores a record in one transaction with hooks. If it returns a
// [HookError], the record is not in the log and the session goes on.
func (s *Session) CommitWith(r *Record, hooks []Hook) error {
	if s.store == nil {
		return &HookError{errors.New("the graph has no checkpointer")}
	}
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()

	// What came before is stored first, as it must not share the hooks' fate.
	if len(s.next.Entries) > 0 || len(s.next.Metadata) > 0 {
		c, err := s.take()
		if err == nil {
			err = s.commit(c)
		}
		if err != nil {
			return s.fail(err)
		}
	}
	entry, err := s.encode(r)
	if err != nil {
		return err
	}
	c, _ := s.take()
	c.Entries, c.Hooks = []Entry{entry}, hooks
	err = s.commit(c)
	if _, refused := errors.AsType[*HookError](err); refused && !errors.Is(err, ErrUnavailable) {
		s.encoder.reset()
		return err
	} else if err != nil {
		return s.fail(err)
	}
	return s.accept(r, entry)
}

// Close commits what is left and gives up the lease, in one call to the store.
func (s *Session) Close() error { return s.end(true) }

// Abandon gives up the lease and drops whatever has not been committed.
func (s *Session) Abandon() error { return s.end(false) }

func (s *Session) end(keep bool) error {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	defer s.stop(errClosed)
	s.mu.Lock()
	c, failure := s.take()
	s.err = errClosed
	s.mu.Unlock()

	if !s.held.Load() {
		return failure
	}
	if keep && failure == nil && (len(c.Entries) > 0 || s.stored.Revision > 0) {
		c.Release = true
		if failure = s.commit(c); failure == nil {
			s.log.Thread = s.stored
			s.log.trim()
			return nil
		}
		failure = fmt.Errorf("saving a checkpoint: %w", failure)
	}
	if errors.Is(failure, ErrLeaseLost) || errors.Is(failure, ErrUnavailable) || errors.Is(failure, errClosed) {
		return failure
	}
	if err := s.release(); failure == nil {
		return err
	}
	return failure
}

// release leaves the thread as it is stored, or removes it if this session made
// it and put nothing in it.
func (s *Session) release() error {
	if s.created && s.stored.Revision == 0 {
		return s.remove()
	}
	c := s.unchanged()
	c.Release = true
	return s.commit(c)
}

func (s *Session) unchanged() Commit {
	return Commit{Base: s.stored.Base, Status: s.stored.Status, WakeAt: s.stored.WakeAt, Version: s.stored.Version}
}

func (s *Session) remove() error {
	doubtful := false
	return s.explain(retryFor(s.io, s.lease.TTL, func() error {
		err := s.store.Delete(s.io, s.lease)
		if doubtful && errors.Is(err, ErrLeaseLost) {
			if _, _, gone := s.store.Read(s.io, rowOnly(s.lease.Thread)); errors.Is(gone, ErrNotFound) {
				return nil
			}
		}
		doubtful = true
		return err
	}))
}

// take hands over what has yet to be committed. The caller holds mu.
func (s *Session) take() (Commit, error) {
	c := s.next
	s.next.Entries, s.next.Requests, s.next.Metadata = nil, nil, nil
	return c, s.err
}

// fail ends the session. The caller holds mu.
func (s *Session) fail(err error) error {
	if s.err == nil {
		s.err = fmt.Errorf("saving a checkpoint: %w", err)
		s.stopWork(s.err)
	}
	return s.err
}

// commit stores c exactly once. The caller holds commitMu.
func (s *Session) commit(c Commit) error {
	if s.held.Load() {
		return s.send(c)
	}
	c.Take, c.Create, c.Graph = true, s.created, s.stored.Graph
	return s.obtain(s.lease.TTL, func() error {
		// Had it landed, nobody could have touched the thread for as long as a lease
		// lasts. After that, a refused retry no longer shows that it did not.
		sent := s.now()
		err := s.send(c)
		if errors.Is(err, ErrLeaseLost) && s.now()-sent < s.lease.TTL {
			return ErrBusy
		}
		return err
	})
}

func (s *Session) send(c Commit) error {
	c.Lease, c.Incarnation, c.Revision = s.lease, s.stored.Incarnation, s.stored.Revision
	for _, e := range c.Entries {
		s.sending.Add(int64(len(e.Body)))
	}
	defer s.sending.Store(0)
	sent := s.now()
	err := s.store.Append(s.io, c)
	if errors.Is(err, ErrUnavailable) {
		err = retryFor(s.io, s.lease.TTL, func() error { return s.recommit(c) })
	}
	if errors.Is(err, ErrLeaseLost) && !s.appended && !c.Take && s.left() > 0 && s.reclaim() {
		err = retryFor(s.io, s.lease.TTL, func() error { return s.recommit(c) })
	}
	if err != nil {
		return s.explain(err)
	}
	s.confirm(sent)
	s.appended = true
	s.stored.Base, s.stored.Status, s.stored.WakeAt, s.stored.Version = c.Base, c.Status, c.WakeAt, c.Version
	if n := len(c.Entries); n > 0 {
		s.stored.Revision = c.Entries[n-1].Seq
	}
	return nil
}

// reclaim takes again a lease that cannot have expired, but that the store may have
// forgotten in a crash, and reports whether the thread is as it was.
func (s *Session) reclaim() bool {
	var grant Grant
	err := retryFor(s.io, s.lease.TTL, func() (err error) {
		grant, err = s.store.Acquire(s.io, Claim{Lease: s.lease, Create: s.created, Graph: s.stored.Graph})
		return err
	})
	if err != nil {
		return false
	}
	if grant.Incarnation == s.stored.Incarnation && grant.Revision == s.stored.Revision {
		return true
	}
	// Another caller got in first. If this release fails, the lease just expires.
	_ = s.store.Append(s.io, Commit{
		Lease: s.lease, Incarnation: grant.Incarnation, Revision: grant.Revision, Release: true,
		Base: grant.Base, Status: grant.Status, WakeAt: grant.WakeAt, Version: grant.Version,
	})
	return false
}

// recommit tries again a commit that may have landed with its reply lost, or
// may be landing right now. The fence lets at most one try through; a record's
// bytes, which include its time, tell whose it was.
func (s *Session) recommit(c Commit) error {
	if len(c.Entries) == 0 {
		if err := s.store.Append(s.io, c); !c.Release || !errors.Is(err, ErrLeaseLost) {
			return err
		}
		return nil
	}
	last := c.Entries[len(c.Entries)-1]
	landed := func() (bool, error) {
		_, found, err := s.store.Read(s.io, Span{c.Thread, last.Seq, last.Seq})
		switch missing := errors.Is(err, ErrNotFound); {
		case missing && c.Create:
			err = nil
		case missing:
			err = ErrLeaseLost
		}
		return len(found) == 1 && bytes.Equal(found[0].Body, last.Body), err
	}
	if ok, err := landed(); ok || err != nil {
		return err
	}
	refusal := s.store.Append(s.io, c)
	if refusal == nil {
		return nil
	}
	if ok, err := landed(); ok || err != nil {
		return err
	}
	return refusal
}
