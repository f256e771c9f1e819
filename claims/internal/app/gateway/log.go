package gateway

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// A Decision is what the policies said of one call. It holds no argument but
// the claim's id, and no result.
type Decision struct {
	At      time.Time `json:"at"`
	Caller  string    `json:"caller"`
	Tool    string    `json:"tool"`
	Claim   string    `json:"claim_id,omitzero"`
	Allowed bool      `json:"allowed"`
	// Enforced is false in log-only mode, where a denied call goes ahead.
	Enforced bool   `json:"enforced"`
	Reason   string `json:"reason"`
}

// Outcome is "allowed", "denied" or "would deny".
func (d Decision) Outcome() string {
	switch {
	case d.Allowed:
		return "allowed"
	case d.Enforced:
		return "denied"
	}
	return "would deny"
}

// kept is how many decisions stay in memory.
const kept = 1000

type decisionLog struct {
	mu     sync.Mutex
	file   io.Writer
	recent []Decision
}

func (l *decisionLog) add(d Decision) error {
	line, err := json.Marshal(d)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && l.file != nil {
		_, err = l.file.Write(append(line, '\n'))
	}
	if err == nil {
		l.recent = append(l.recent[max(0, len(l.recent)-kept+1):], d)
	}
	return err
}

// Decisions returns the last thousand decisions, newest first.
func (g *Gateway) Decisions() []Decision {
	g.log.mu.Lock()
	defer g.log.mu.Unlock()
	decisions := slices.Clone(g.log.recent)
	slices.Reverse(decisions)
	return decisions
}
