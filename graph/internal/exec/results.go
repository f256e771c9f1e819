package exec

import (
	"sync"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/fault"
	"github.com/superstep-go/superstep/graph/internal/machine"
)

// Results holds the side effects that are under way in this process, and those that
// have succeeded and are in no log. So none runs again after a time-out or a failure
// of the store. Its zero value is empty.
type Results struct {
	mu sync.Mutex
	// first is the only entry of most steps, and others has the rest.
	first  *result
	others map[resultKey]*result
}

// put puts r, or nothing if that is nil, in the place of the entry with this key.
func (t *Results) put(key resultKey, r *result) {
	switch {
	case t.first != nil && t.first.key == key || t.first == nil && len(t.others) == 0:
		t.first = r
	case r == nil:
		delete(t.others, key)
	case t.others == nil:
		t.others = map[resultKey]*result{key: r}
	default:
		t.others[key] = r
	}
}

func (t *Results) get(key resultKey) *result {
	if t.first != nil && t.first.key == key {
		return t.first
	}
	return t.others[key]
}

// A resultKey has an idempotency key for its name, or with no log a name within a task.
type resultKey struct {
	task int32
	name string
}

// A result belongs to whoever has claimed it.
type result struct {
	// once is set when the effect has succeeded. With a log it has the result, and hooks
	// go with it. Without one the result is in value and outcome.
	once    *checkpoint.Once
	hooks   []checkpoint.Hook
	value   any
	outcome machine.Outcome

	table *Results // nil if it is in none
	key   resultKey
	busy  bool
	freed chan struct{}
}

// claim returns the result for the scope's effect, which is own if no other attempt needs it.
// It waits for an abandoned attempt that is still running the effect, unless repeating that does no harm.
func (s *Scope) claim(name string, recorded bool, own *result) (*result, error) {
	t, key := s.Attempt.Results, resultKey{s.Index, name}
	if t == nil || recorded && s.Attempt.Memory != nil {
		return own, nil
	} else if s.Attempt.Memory != nil {
		key = resultKey{name: s.Key()}
	}
	for {
		t.mu.Lock()
		r := t.get(key)
		if r == nil || r.busy && recorded {
			r = &result{table: t, key: key}
			t.put(key, r)
		}
		if !r.busy {
			r.busy = true
			t.mu.Unlock()
			return r, nil
		}
		if r.freed == nil {
			r.freed = make(chan struct{})
		}
		freed := r.freed
		t.mu.Unlock()
		select {
		case <-freed:
		case <-s.Done():
			return nil, fault.Stopped(s)
		}
	}
}

func (r *result) release() {
	t := r.table
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.freed != nil {
		close(r.freed)
	}
	if r.busy, r.freed = false, nil; r.once == nil && t.get(r.key) == r {
		t.put(r.key, nil)
	}
}
