package api

import (
	"fmt"
	"sync"
	"time"
)

// heartbeatInterval is well inside the idle time-out of common proxies.
const heartbeatInterval = 10 * time.Second

// A line is a response that stays open. It sends a filler now and then, which keeps
// proxies from closing it and shows up a client that has gone.
type line struct {
	mu     sync.Mutex
	call   *call // nil once closed
	filler string
	timer  *time.Timer
}

func (c *call) keepOpen(filler string) *line {
	l := &line{call: c, filler: filler}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(heartbeatInterval, func() {
		if l.send([]byte(l.filler)) == nil {
			l.timer.Reset(heartbeatInterval)
		}
	})
	return l
}

// send writes data through to the client.
func (l *line) send(data []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.call == nil {
		return errClientGone
	}
	if err := l.call.write(data); err != nil {
		return err
	}
	if err := l.call.control.Flush(); err != nil {
		return fmt.Errorf("%w: %w", errClientGone, err)
	}
	// Under HTTP/2 a deadline that passes ends the response even if nothing is being written.
	_ = l.call.control.SetWriteDeadline(time.Time{})
	return nil
}

// close leaves the response to its handler.
func (l *line) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.call = nil
	l.timer.Stop()
}
