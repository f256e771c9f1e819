package graph

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// Cache reuses a node's writes and jumps, for ttl, when it is run again with the
// same key and argument, on any thread. A nil key stands for the whole state.
//
// The cache is in memory, one for each node of a compiled graph, and holds up to
// 64 MiB. A run that asked a question or used OnCommit, itself or in a
// subgraph, is not kept. Routes always run.
func Cache[S any](ttl time.Duration, key func(*S) string) NodeOption {
	return nodeOption(func(p *policy, l *layout) error {
		if p.cache = (&nodeCache{ttl: ttl}); key != nil {
			p.cache.key = func(s state) string { return key(typed[S](s)) }
		}
		if ttl <= 0 {
			return errors.New("its cache needs a positive TTL")
		}
		return sameState[S](l, "its cache")
	})
}

const nodeCacheSize = 64 << 20

type nodeCache struct {
	ttl     time.Duration
	key     func(state) string
	results lru[*cachedResult]
}

type cachedResult struct {
	checkpoint.Outcome
	ids     []string // that the run made
	expires time.Time
}

// withNewIDs returns the outcome with ids of its own for a, as running the node
// would give. With the old ones, an item would replace that of an earlier hit.
func (r *cachedResult) withNewIDs(a *attempt) (o checkpoint.Outcome, err error) {
	if len(r.ids) == 0 {
		return r.Outcome, nil
	}
	var pairs []string
	for _, id := range r.ids {
		pairs = append(pairs, id, NewID(a))
	}
	data, err := codec.Marshal(&r.Outcome)
	if err == nil {
		err = codec.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(data))), &o)
	}
	return o, err
}

// An idList collects the ids that are made under a cached node.
type idList struct {
	mu  sync.Mutex
	ids []string
}

// noteID tells the cached nodes that a locked attempt runs under of an id that it made.
func (a *attempt) noteID(id string) {
	for ; a != nil; a = a.frame.caller {
		if x := a.whole().extras; x != nil && x.made != nil {
			x.made.mu.Lock()
			x.made.ids = append(x.made.ids, id)
			x.made.mu.Unlock()
		}
	}
}

func (c *nodeCache) around(run nodeFunc) nodeFunc {
	return func(ctx context.Context, s state) error {
		a := attemptOf(ctx)
		key, err := c.keyOf(a)
		if err != nil {
			return err
		}
		if hit := c.results.get(key, false); hit != nil && time.Now().Before(hit.expires) {
			outcome, err := hit.withNewIDs(a)
			if err != nil {
				return err
			}
			return a.obey(&outcome)
		}
		if err := a.enter(); err != nil {
			return err
		}
		a.more().made = new(idList)
		a.leave()
		if err := run(ctx, s); err != nil {
			return err
		}
		if err := a.frame.layout.intact(s); err != nil {
			return err
		}
		if err := a.enter(); err != nil {
			return err
		}
		x := a.more()
		personal := x.personal || x.misuse != nil || x.stop != ""
		outcome, err := a.outcome()
		if a.leave(); err != nil || personal {
			return err
		}
		size := 256
		for _, op := range outcome.Writes {
			size += len(op.Value) + 64
		}
		for _, send := range outcome.Sends {
			size += len(send.Arg) + 64
		}
		c.results.set(key, &cachedResult{outcome, x.made.ids, time.Now().Add(c.ttl)}, size, nodeCacheSize)
		return nil
	}
}

func (c *nodeCache) keyOf(a *attempt) (string, error) {
	var of any
	var err error
	if c.key != nil {
		of = []byte(c.key(a.draft))
	} else if of, err = a.frame.layout.dump(a.draft); err != nil {
		return "", err
	}
	data, err := codec.Marshal([]any{of, a.arg})
	sum := sha256.Sum256(data)
	return string(sum[:]), err
}
