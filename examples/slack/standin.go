package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/slack-go/slack"

	"github.com/superstep-go/superstep/nodes/chat"
)

// A standIn plays both Slack's Web API and Jira. It creates the first ticket, and
// then fails to say so. Like the real one, its search shows a ticket only after a lag.
type standIn struct {
	*httptest.Server
	posts chan string

	mu      sync.Mutex
	tickets []ticket
}

type ticket struct {
	Summary string   `json:"summary"`
	Labels  []string `json:"labels"`
	created time.Time
}

const searchLag = 100 * time.Millisecond

func newStandIn() *standIn {
	s := &standIn{posts: make(chan string, 10)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/chat.postMessage", s.postMessage)
	mux.HandleFunc("POST /rest/api/3/issue", s.createIssue)
	mux.HandleFunc("POST /rest/api/3/search/jql", s.search)
	s.Server = httptest.NewServer(mux)
	return s
}

func (s *standIn) desk(model chat.Model) desk {
	return desk{model, slack.New("xoxb-stand-in", slack.OptionAPIURL(s.URL+"/api/")), jira{url: s.URL, project: "OPS"}, 2 * searchLag}
}

func (s *standIn) postMessage(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"ok":true,"ts":"1700000001.000200"}`)
	s.posts <- fmt.Sprintf("%s/%s %s", r.FormValue("channel"), r.FormValue("thread_ts"), r.FormValue("text"))
}

func (s *standIn) createIssue(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Fields ticket `json:"fields"`
	}
	if json.UnmarshalRead(r.Body, &body) != nil || body.Fields.Summary == "" || strings.Contains(body.Fields.Summary, "\n") {
		http.Error(w, `{"errors":{"summary":"one line is required"}}`, http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	body.Fields.created = time.Now()
	if s.tickets = append(s.tickets, body.Fields); len(s.tickets) == 1 {
		http.Error(w, "no answer from upstream", http.StatusGatewayTimeout)
		return
	}
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, `{"key":"OPS-%d"}`, len(s.tickets))
}

func (s *standIn) search(w http.ResponseWriter, r *http.Request) {
	var body struct {
		JQL string `json:"jql"`
	}
	var label string
	_ = json.UnmarshalRead(r.Body, &body) // which leaves no query
	if _, err := fmt.Sscanf(body.JQL, "labels = %q", &label); err != nil {
		http.Error(w, `{"errorMessages":["the JQL is not understood"]}`, http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []issue
	for i, t := range s.tickets {
		if slices.Contains(t.Labels, label) && time.Since(t.created) > searchLag {
			found = append(found, issue{fmt.Sprint("OPS-", i+1)})
		}
	}
	_ = json.MarshalWrite(w, object{"issues": found, "isLast": true})
}

func (s *standIn) ticketCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.tickets)
}

const sampleEvent = `{"type":"event_callback","event_id":"Ev01","event":{"type":"app_mention","channel":"C1",
	"ts":"1700000000.000100","text":"<@U0BOT> the printer on floor 2 is jammed again"}}`

// deliver sends an event as Slack would, signed at a given time.
func deliver(h http.Handler, secret string, at time.Time, body string) *httptest.ResponseRecorder {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "v0:%s:%s", timestamp, body)
	r, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("X-Slack-Request-Timestamp", timestamp)
	r.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	h.ServeHTTP(w, r)
	return w
}
