package graph

import (
	"context"
	"crypto/sha256"
	"strconv"

	"github.com/google/uuid"
)

// IdempotencyKey returns the key of the task, or of the branch or [Once] within
// it, that ctx belongs to. It is the same in every attempt, and after a crash:
// the steps so far are stored first, and a failure to do so ends ctx. Outside any
// node it is random.
func IdempotencyKey(ctx context.Context) string {
	a := attemptOf(ctx)
	if a == nil {
		return uuid.NewString()
	}
	if a.frame.run.durable && a.frame.settings.durability != Sync {
		_ = a.frame.session.Flush()
	}
	return a.idempotencyKey()
}

func (a *attempt) idempotencyKey() string { return a.keyFor("") }

// keyFor derives an id that belongs to this try at this step of this thread.
func (a *attempt) keyFor(name string) string {
	return derive(a.frame.run.identity().incarnation, strconv.FormatInt(a.frame.run.epoch.Load(), 10)+"|"+a.site().Within(a.path()+name))
}

// NewID returns a UUID that is unique in the thread's history, on all its branches,
// and the same each time that the task runs this far again. Outside any node it is
// random.
func NewID(ctx context.Context) string {
	a := attemptOf(ctx)
	return a.nthID(a.countID())
}

// countID numbers the next id that the attempt is asked for.
func (a *attempt) countID() int {
	if a.enter() != nil {
		return 0
	}
	defer a.leave()
	a.more().ids++
	return a.ids
}

func (a *attempt) nthID(n int) string {
	if a.enter() != nil {
		return uuid.NewString()
	}
	defer a.leave()
	id := derive(a.frame.run.identity().seed, a.site().Within(a.path()+"#"+strconv.Itoa(n)))
	a.noteID(id)
	return id
}

func derive(space uuid.UUID, name string) string {
	const customVersion = 8
	return uuid.NewHash(sha256.New(), space, []byte(name), customVersion).String()
}
