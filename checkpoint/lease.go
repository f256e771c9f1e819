package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultLeaseTTL is how long a thread stays closed to others after its owner
// was last heard from.
const DefaultLeaseTTL = 8 * time.Second

// A keeper takes a lease and renews it until it is stopped or the lease is lost.
type keeper struct {
	store Store
	lease Lease

	// work is the caller's context and io one that outlives its cancellation,
	// so that finished work can still be stored. Losing the lease ends both.
	work, io         context.Context
	stopWork, stopIO context.CancelCauseFunc

	began     time.Time
	confirmed atomic.Int64 // when the last call that renewed the lease set out, since began
	held      atomic.Bool
	// sending is the size of the commit in flight, which may hold up renewals.
	sending atomic.Int64

	mu    sync.Mutex
	timer *time.Timer
}

// prepare readies the keeper to obtain a lease.
func (k *keeper) prepare(ctx context.Context, lease Lease) {
	k.lease, k.began = lease, time.Now()
	k.work, k.stopWork = context.WithCancelCause(ctx)
	k.io, k.stopIO = context.WithCancelCause(context.WithoutCancel(ctx))
}

// obtain makes the call that takes the lease, and then keeps it. A call that is
// cut short may leave the thread busy, so when its caller gives up it still gets grace.
func (k *keeper) obtain(grace time.Duration, call func() error) error {
	defer context.AfterFunc(k.work, func() {
		time.AfterFunc(grace, func() {
			if !k.held.Load() {
				k.stopIO(context.Cause(k.work))
			}
		})
	})()
	if err := k.explain(call()); err != nil {
		k.stop(err)
		return err
	}
	k.held.Store(true)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer = time.AfterFunc(k.left()-k.lease.TTL*3/4, k.beat) // sooner if the call was slow
	return nil
}

// acquire asks for the lease, waiting for its holder if wait is set.
func (k *keeper) acquire(claim Claim, wait bool) (grant Grant, err error) {
	for delay := 2 * time.Millisecond; ; {
		k.confirm(k.now())
		err = retryFor(k.work, k.lease.TTL, func() error {
			grant, err = k.store.Acquire(k.io, claim)
			return err
		})
		if !wait || !errors.Is(err, ErrBusy) {
			return grant, err
		}
		if cause := backOff(k.work, &delay); cause != nil {
			return grant, fmt.Errorf("%w; gave up waiting: %w", err, cause)
		}
	}
}

func (k *keeper) now() time.Duration         { return time.Since(k.began) }
func (k *keeper) confirm(sent time.Duration) { k.confirmed.Store(int64(sent)) }

// left is how long the lease is sure to last.
func (k *keeper) left() time.Duration {
	return time.Duration(k.confirmed.Load()) + k.lease.TTL - k.now()
}

// beat renews the lease unless a commit has just done so. A store that stays
// silent until the lease could have passed to another counts as losing it.
func (k *keeper) beat() {
	period := k.lease.TTL / 4
	if k.left() < k.lease.TTL-period/2 {
		ctx, cancel := context.WithTimeout(k.io, max(k.left(), period))
		err := k.renew(ctx)
		cancel()
		if errors.Is(err, ErrLeaseLost) {
			// A commit in flight may be what released it, so let that one finish.
			k.stopWork(err)
		} else if err != nil && k.left() <= 0 {
			k.lapse(fmt.Errorf("%w: %w for %v: %w", ErrLeaseLost, ErrUnavailable, k.lease.TTL, err))
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.io.Err() == nil {
		k.timer.Reset(period)
	}
}

// lapse ends the work under a lease that may have passed to another. A large commit
// gets a second for each megabyte, and its fence decides whether it lands.
func (k *keeper) lapse(cause error) {
	if -k.left() < time.Duration(k.sending.Load()/1e6)*time.Second {
		k.stopWork(cause)
	} else {
		k.stop(cause)
	}
}

func (k *keeper) renew(ctx context.Context) error {
	return retryFor(ctx, k.lease.TTL, func() error {
		sent := k.now()
		err := k.store.Renew(ctx, k.lease)
		if err == nil {
			k.confirm(sent)
		}
		return err
	})
}

// explain prefers the reason that a store call was cut short to its error.
func (k *keeper) explain(err error) error {
	if err != nil && k.io.Err() != nil {
		return context.Cause(k.io)
	}
	return err
}

func (k *keeper) stop(cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.timer != nil {
		k.timer.Stop()
	}
	k.stopWork(cause)
	k.stopIO(cause)
}
