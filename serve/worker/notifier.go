package worker

import (
	"context"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// A topic names something that may have changed in the database.
type topic string

const (
	cancelTopic topic = "c" // a run has been cancelled
	delayTopic  topic = "d" // a run has been stored with a delay
	joinedTopic topic = "j" // a process has begun to listen, and does not know what the others want
)

// threadTopic means that a run of the thread was stored, began, saved events or ended.
func threadTopic(thread string) topic { return topic("t" + thread) }

func (t topic) isOfThread() bool { return strings.HasPrefix(string(t), "t") }

// wantMark comes before a thread's topic in a message, to ask the other processes for it.
const wantMark = "w"

// followerTopic means that another process follows the events of the run.
func followerTopic(run string) topic { return topic("f" + run) }

// The time between two notifications from one process grows while it always has more to send.
// Each one wakes every connection that listens, so a busy database gets few and large ones.
const (
	minNotifyInterval = 2 * time.Millisecond
	maxNotifyInterval = 50 * time.Millisecond
)

const (
	// wantInterval is how often a process asks again for the threads that it watches.
	wantInterval = 15 * time.Second
	// withholdTime is how long such a request may take to arrive.
	withholdTime = time.Second
)

// A notifier passes topics to subscribers in this process and, where the database allows
// it, in the others. A topic can be lost, so every subscriber also polls.
//
// A thread's topic is sent only if another process has asked for it. Otherwise each run
// would wake every worker, and their work would grow with the square of their number.
type notifier struct {
	w *Worker
	// ctx ends when the worker is closed.
	ctx       context.Context
	cancel    context.CancelFunc
	listening sync.Once

	mu          sync.Mutex
	subscribers map[topic]map[*func()]bool
	// unsent is not nil while a goroutine is sending.
	unsent map[topic]bool
	// hears means that it is listening, and so knows which topics are wanted. withheld are
	// those that it did not send, since a request for one may be on its way.
	hears            bool
	wanted, withheld recentTopics
}

func (n *notifier) init(w *Worker) {
	n.w, n.subscribers = w, map[topic]map[*func()]bool{}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.wanted.lifetime, n.withheld.lifetime = 2*wantInterval, withholdTime
	n.subscribe(joinedTopic, n.askForThreads)
	n.subscribe(cancelTopic, w.cancelAlarm.ring)
	n.subscribe(delayTopic, func() { w.promoteAlarm.ringIn(minPromoteInterval) })
}

func (n *notifier) close() { n.cancel() }

// pollInterval returns how often to poll for what is wanted within d.
func (n *notifier) pollInterval(d time.Duration) time.Duration {
	if n.w.db.Notifies() {
		return max(d, n.w.sweepInterval())
	}
	return d
}

// subscribe has notify called for each publication of t. It must not block.
func (n *notifier) subscribe(t topic, notify func()) (unsubscribe func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.subscribers[t] == nil {
		if n.subscribers[t] = map[*func()]bool{}; t.isOfThread() {
			n.sendLater(wantMark + t)
		}
	}
	n.subscribers[t][&notify] = true
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if delete(n.subscribers[t], &notify); len(n.subscribers[t]) == 0 {
			delete(n.subscribers, t)
		}
	}
}

// publish is called after the commit that t tells of. It does not wait for the database.
func (n *notifier) publish(t topic) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.deliver(t); n.hears && t.isOfThread() && !n.wanted.has(t) {
		n.withheld.add(t)
	} else {
		n.sendLater(t)
	}
}

// askForThreads is called with mu held.
func (n *notifier) askForThreads() {
	for t := range n.subscribers {
		if t.isOfThread() {
			n.sendLater(wantMark + t)
		}
	}
}

// sendLater is called with mu held.
func (n *notifier) sendLater(t topic) {
	if n.unsent == nil {
		n.unsent = map[topic]bool{}
		go n.send()
	}
	n.unsent[t] = true
}

// deliver is called with mu held.
func (n *notifier) deliver(t topic) {
	for notify := range n.subscribers[t] {
		(*notify)()
	}
}

// send sends topics until there are none. A message is the worker's id and some topics.
func (n *notifier) send() {
	for interval := minNotifyInterval; ; interval = min(2*interval, maxNotifyInterval) {
		n.mu.Lock()
		topics := n.unsent
		if n.unsent = nil; len(topics) == 0 {
			n.mu.Unlock()
			return
		}
		n.unsent = map[topic]bool{}
		n.mu.Unlock()

		var messages []string
		message := []byte(n.w.id)
		for t := range topics {
			word := " " + url.QueryEscape(string(t))
			if len(message)+len(word) > sqldb.MaxMessageSize {
				messages, message = append(messages, string(message)), message[:len(n.w.id)]
			}
			message = append(message, word...)
		}
		ctx, cancel := context.WithTimeout(n.ctx, sqldb.Timeout)
		_ = n.w.db.Notify(ctx, append(messages, string(message))) // subscribers also poll
		cancel()
		time.Sleep(interval)
	}
}

// listen has topics from other processes delivered from now on.
func (n *notifier) listen() {
	if !n.w.db.Notifies() {
		return
	}
	n.listening.Do(func() {
		go func() {
			for ok := true; ok; ok = sleep(n.ctx, n.w.sweepInterval()) {
				if err := n.w.db.Listen(n.ctx, n.receive); n.ctx.Err() == nil {
					n.w.report("listening for notifications", err)
				}
				n.mu.Lock()
				n.hears = false
				n.mu.Unlock()
			}
		}()
		go func() {
			for sleep(n.ctx, wantInterval) {
				n.mu.Lock()
				n.askForThreads()
				n.mu.Unlock()
			}
		}()
	})
}

func (n *notifier) receive(message string) {
	sender, words, _ := strings.Cut(message, " ")
	if sender == n.w.id {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if message == "" { // it has just begun to listen, and anything may have been missed
		n.hears = true
		n.sendLater(joinedTopic)
		for t := range n.subscribers {
			n.deliver(t)
		}
	}
	for word := range strings.FieldsSeq(words) {
		word, _ := url.QueryUnescape(word) // a damaged one is empty
		if t, isRequest := strings.CutPrefix(word, wantMark); !isRequest {
			n.deliver(topic(t))
		} else if n.wanted.add(topic(t)); n.withheld.has(topic(t)) {
			n.sendLater(topic(t))
		}
	}
}

// recentTopics holds each topic for at least its lifetime, and then forgets it.
type recentTopics struct {
	lifetime     time.Duration
	newer, older map[topic]bool
	since        time.Time
}

func (r *recentTopics) add(t topic) {
	if r.age(); r.newer == nil {
		r.newer = map[topic]bool{}
	}
	r.newer[t] = true
}

func (r *recentTopics) has(t topic) bool {
	r.age()
	return r.newer[t] || r.older[t]
}

func (r *recentTopics) age() {
	if time.Since(r.since) > r.lifetime {
		r.newer, r.older, r.since = nil, r.newer, time.Now()
	}
}
