package graph

import "github.com/superstep-go/superstep/checkpoint"

// A headCache keeps the decoded heads of recently used threads, so that a turn
// costs the same however long its thread is. An entry has one user at a time, who
// checks it against the thread's row.
type headCache struct{ lru[*cachedHead] }

type cachedHead struct {
	stored
	log *checkpoint.Log
}

// The cache is weighed in bytes of log, with an allowance for each thread.
const (
	headCacheSize = 128 << 20
	headOverhead  = 8 << 10
)

func (c *headCache) take(thread string) *cachedHead { return c.get(thread, true) }

// put keeps the head of a frame that has stopped, if the store has all of its log.
func (c *headCache) put(thread string, f *frame) {
	if f.head != nil && !f.spoiled {
		c.keep(thread, &cachedHead{stored{f.state, f.unknown, f.stale.Load()}, f.session.Log()})
	}
}

func (c *headCache) keep(thread string, head *cachedHead) {
	c.set(thread, head, head.log.Size()+headOverhead, headCacheSize)
}
