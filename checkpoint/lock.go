package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/superstep-go/superstep/internal/lease"
)

// DefaultLeaseTTL is how long a thread stays closed to others after its owner
// was last heard from.
const DefaultLeaseTTL = 8 * time.Second

// Lock waits until no other caller, in any process, holds the name, and holds it until
// unlock is called or the process dies. held ends if the lock is lost. Names are
// thread ids: locking a thread keeps it from running, and any other name shows as an
// empty thread while it is held.
func Lock(ctx context.Context, store Store, name string) (held context.Context, unlock func() error, err error) {
	return lock(ctx, store, name, true)
}

// TryLock is [Lock] that returns [ErrBusy] instead of waiting.
func TryLock(ctx context.Context, store Store, name string) (held context.Context, unlock func() error, err error) {
	return lock(ctx, store, name, false)
}

func lock(ctx context.Context, store Store, name string, wait bool) (context.Context, func() error, error) {
	h, err := hold(ctx, store, Claim{Lease: Lease{Thread: name}, Create: true}, wait)
	if err != nil {
		return nil, nil, err
	}
	return h.keeper.Work, h.release, nil
}

// A holder has a thread's lease. Each of release, remove and replace ends it.
type holder struct {
	store  Store
	lease  Lease
	row    Thread
	keeper lease.Keeper
}

func hold(ctx context.Context, store Store, claim Claim, wait bool) (*holder, error) {
	if err := errors.Join(CheckID("thread id", claim.Thread), context.Cause(ctx)); err != nil {
		return nil, err
	}
	claim.Token, claim.TTL = uuid.New(), DefaultLeaseTTL
	h := &holder{store: store, lease: claim.Lease}
	h.keeper.Init(ctx, claim.TTL, func(ctx context.Context) error { return store.Renew(ctx, h.lease) })
	return h, h.keeper.Acquire(wait, func(ctx context.Context) error {
		grant, err := store.Acquire(ctx, claim)
		h.row = grant.Thread
		return err
	})
}

func (h *holder) created() bool { return h.row.Incarnation == h.lease.Token }

// release leaves the thread as it was found.
func (h *holder) release() error {
	if h.created() {
		return h.remove()
	}
	return h.commit(h.row.Unchanged())
}

func (h *holder) remove() error {
	defer h.keeper.Stop(lease.ErrReleased)
	return h.keeper.Write(0, func() error { return h.store.Delete(h.keeper.IO, h.lease) }, func() (bool, error) {
		_, _, err := h.store.Read(h.keeper.IO, rowOnly(h.lease.Thread))
		if errors.Is(err, ErrNotFound) {
			return true, nil
		}
		return false, err
	})
}

// replace makes records the whole of the thread's log.
func (h *holder) replace(c Commit, records []*Record) error {
	c.Reset = true
	var encoder Encoder
	for _, r := range records {
		entry, err := encoder.Encode(r)
		if err == nil && r.Request != "" {
			err = CheckID("request id", r.Request)
			c.Requests = append(c.Requests, r.Request)
		}
		if err != nil {
			return errors.Join(err, h.release())
		}
		c.Entries = append(c.Entries, entry)
	}
	return h.commit(c)
}

func (h *holder) commit(c Commit) error {
	defer h.keeper.Stop(lease.ErrReleased)
	c.Lease, c.Incarnation, c.Revision, c.Release = h.lease, h.row.Incarnation, h.row.Revision, true
	io := h.keeper.IO
	return h.keeper.Write(c.Size(), func() error { return h.store.Append(io, c) }, func() (bool, error) { return c.Stored(io, h.store) })
}

// Size is the number of bytes in the commit's entries. It is for the runtime.
func (c *Commit) Size() (size int) {
	for _, e := range c.Entries {
		size += len(e.Body)
	}
	return size
}

// Stored reports whether a commit whose reply was lost has taken effect. A record's
// bytes, which include its time, tell whose it is. A commit with no entries counts
// as stored if it releases a lease that is no longer held. It is for the runtime.
func (c *Commit) Stored(ctx context.Context, store Store) (bool, error) {
	if len(c.Entries) == 0 {
		if !c.Release {
			return false, nil
		}
		err := store.Renew(ctx, c.Lease)
		if errors.Is(err, ErrLeaseLost) {
			return true, nil
		}
		return false, err
	}
	last := c.Entries[len(c.Entries)-1]
	_, found, err := store.Read(ctx, Span{c.Thread, last.Seq, last.Seq})
	switch missing := errors.Is(err, ErrNotFound); {
	case missing && c.Create:
		err = nil
	case missing:
		err = ErrLeaseLost
	}
	return len(found) == 1 && bytes.Equal(found[0].Body, last.Body), err
}
