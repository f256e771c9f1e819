package graphtest

import (
	"context"
	"fmt"
	"sync"
)

// Effect reports, from a fake service, that something happened in the world, so
// that [Crash] and [Shuffle] can count it. ctx is the node's, or derived from it.
//
// key is the idempotency key that the service was given, if the real one honours
// such keys: a repeat with the same key is then not counted. With no key, every
// call counts. Outside a [Scenario], Effect does nothing.
func Effect(ctx context.Context, what, key string) {
	if l, ok := ctx.Value(ledgerKey{}).(*ledger); ok {
		l.add(what, key)
	}
}

type ledgerKey struct{}

// A ledger counts the effects of one play of a scenario.
type ledger struct {
	mu     sync.Mutex
	counts map[string]int
	keys   map[string]bool
}

func (l *ledger) add(what, key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if key != "" && l.keys[key+" "+what] {
		return
	}
	put(&l.keys, key+" "+what, true)
	put(&l.counts, what, l.counts[what]+1)
}

// against lists the effects that happened more or less often than in want.
func (l *ledger) against(want *ledger) (faults []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, what := range distinct(append(sorted(l.counts), sorted(want.counts)...)) {
		if got := l.counts[what]; got != want.counts[what] {
			faults = append(faults, fmt.Sprintf("effect %q happened %s, not %s", what, times(got), times(want.counts[what])))
		}
	}
	return faults
}

func times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprintf("%d times", n)
}
