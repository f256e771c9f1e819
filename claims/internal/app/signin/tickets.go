package signin

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"github.com/superstep-go/superstep/claims/internal/dataset"
)

// tickets are secrets that stand for handlers. Only their hashes are kept, so a look-up's timing tells nothing.
type tickets struct {
	mu   sync.Mutex
	live map[[sha256.Size]byte]ticket
}

type ticket struct {
	handler dataset.Handler
	expires time.Time
}

func (t ticket) valid() bool { return time.Now().Before(t.expires) }

func (t *tickets) issue(h dataset.Handler) (secret string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live == nil {
		t.live = map[[sha256.Size]byte]ticket{}
	}
	maps.DeleteFunc(t.live, func(_ [sha256.Size]byte, old ticket) bool { return !old.valid() })
	secret = rand.Text()
	t.live[sha256.Sum256([]byte(secret))] = ticket{h, time.Now().Add(lifetime)}
	return secret
}

func (t *tickets) find(secret string) (dataset.Handler, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.live[sha256.Sum256([]byte(secret))]
	return found.handler, found.valid()
}

// take is find, once.
func (t *tickets) take(secret string) (dataset.Handler, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := sha256.Sum256([]byte(secret))
	found := t.live[key]
	delete(t.live, key)
	return found.handler, found.valid()
}
