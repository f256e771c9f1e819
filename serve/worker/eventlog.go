package worker

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const (
	// maxUnsaved is the number of bytes at which a run waits for its events to be saved.
	maxUnsaved = 1 << 20
	// eventSize is about what an event takes beside its data.
	eventSize = 200
)

// An eventLog holds an execution's latest events for followers in this process, and has
// them saved for everyone else. A follower that falls behind reads the saved ones, so
// none holds the run up.
type eventLog struct {
	// saving is held while events are being saved. It is taken before mu.
	saving sync.Mutex

	mu    sync.Mutex
	saver *saver // nil unless the log is open
	run   *Run
	// IDs are above base. events holds all that come after floor, of which so many are saved.
	events            []Event
	base, floor, last int64
	saved             int
	unsavedSize       int
	// followed means that another process follows the run, and scheduled that the saver has the log.
	followed, scheduled bool
	followers           []*subscription
}

// open numbers events above those of every earlier attempt, saved or not.
func (l *eventLog) open(run *Run, s *saver) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saver, l.run, l.base = s, run, int64(run.Attempt-1)<<32
	l.floor, l.last = l.base, l.base
}

// start returns the ID that the attempt's first event comes after.
func (l *eventLog) start() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.base
}

func (l *eventLog) add(e Event) {
	l.mu.Lock()
	l.last++
	e.ID, e.Time = l.last, time.Now().UnixMilli()
	l.events = append(l.events, e)
	l.unsavedSize += eventSize + len(e.Data)
	s, full := l.saver, l.unsavedSize > maxUnsaved
	for _, s := range l.followers {
		select {
		case s.grown <- struct{}{}:
		default:
		}
	}
	if !l.scheduled {
		l.schedule()
	}
	l.mu.Unlock()
	if full && s != nil {
		l.saving.Lock()
		s.save([]*eventLog{l})
	}
}

// schedule is called with mu held.
func (l *eventLog) schedule() {
	if l.scheduled = true; l.saver != nil {
		l.saver.schedule(l, l.followed)
	}
}

// saveSooner is called when another process begins to follow the run.
func (l *eventLog) saveSooner() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followed = true
	l.schedule()
}

// unsaved begins a save. It is called with saving held.
func (l *eventLog) unsaved() []Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.scheduled, l.unsavedSize = false, 0; l.saver == nil {
		return nil
	}
	return l.events[l.saved:]
}

// finishSave has these n events tried again, or else forgets those that were saved before
// them, and those among them that every follower has taken.
func (l *eventLog) finishSave(n int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.schedule()
	} else if n > 0 {
		floor, taken := l.floor+int64(l.saved), 0
		if len(l.followers) > 0 {
			slowest := slices.MinFunc(l.followers, func(a, b *subscription) int { return cmp.Compare(a.taken, b.taken) })
			taken = int(min(max(slowest.taken-floor, 0), int64(n)))
		}
		kept := l.events[l.saved+taken:]
		l.events, l.floor, l.saved = append(make([]Event, 0, len(kept)+n+1), kept...), floor+int64(taken), n-taken
	}
}

// close returns the events that have yet to be saved.
func (l *eventLog) close() []Event {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saver = nil
	return l.events[l.saved:]
}

// A subscription is a follower's place in an [eventLog].
type subscription struct {
	// grown gets a value when there are new events.
	grown chan struct{}
	// taken is the ID of the last event that it has been given.
	taken int64
}

func (l *eventLog) subscribe() *subscription {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers = append(l.followers, &subscription{grown: make(chan struct{}, 1)})
	return l.followers[len(l.followers)-1]
}

func (l *eventLog) unsubscribe(s *subscription) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers = slices.DeleteFunc(l.followers, func(other *subscription) bool { return other == s })
}

// since gives s the events after an ID. It reports false if some of them are no longer in memory.
func (l *eventLog) since(s *subscription, after int64) (events []Event, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if after < l.floor {
		return nil, false
	}
	s.taken = l.last
	return slices.Clip(l.events[min(after-l.floor, int64(len(l.events))):]), true
}
