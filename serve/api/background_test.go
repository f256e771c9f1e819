package api_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/api"
	"github.com/superstep-go/superstep/serve/internal/servetest"
	"github.com/superstep-go/superstep/serve/worker"
)

func TestAWebhookIsCalledUntilItAnswersThoughItsReplicaStops(t *testing.T) {
	servetest.Each(t, func(t *testing.T, store checkpoint.Store) {
		var calls atomic.Int32
		delivered := make(chan string, 8)
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/hook", r.URL.Path, "a redirect was followed")
			if body, _ := io.ReadAll(r.Body); calls.Add(1) == 1 {
				http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			} else {
				delivered <- string(body)
			}
		}))
		defer receiver.Close()
		allow := func(c *api.Config) {
			c.AllowWebhook = func(u *url.URL) bool { return u.String() == receiver.URL+"/hook" }
		}
		gates := new(servetest.Gates)
		first := newSite(t, store, gates, allow)
		first.refuses(403, "Config.AllowWebhook", "POST /runs", say("x", `"webhook":"`+receiver.URL+`/other"`))
		_, run := first.hold(first.thread(), "g", `"webhook":"`+receiver.URL+`/hook"`)
		first.kill()
		gates.Open("g")
		newSite(t, store, gates, allow)

		body := <-delivered
		assert.Contains(t, run, field(t, body, "run_id"))
		assert.Equal(t, "success", field(t, body, "status"))
		assert.Equal(t, "You said hold g", field(t, body, "values", "messages", 1, "content"))
	})
}

func TestByDefaultThereAreNoWebhooksOrCrons(t *testing.T) {
	s := soloSite(t)
	s.refuses(403, "Config.AllowWebhook", "POST /runs", say("x", `"webhook":"`+s.url+`/ok"`))
	s.refuses(403, "Access.Crons", "POST /runs/crons", say("x", `"schedule":"@daily"`))
}

func TestABadCronIsRefusedByName(t *testing.T) {
	s := soloSite(t, allowAll)
	for members, mention := range map[string]string{
		`"schedule":"often"`: "schedule", `"schedule":"0 0 31 2 *"`: "never", `"schedule":"TZ=UTC"`: "timezone",
		`"schedule":"@daily","timezone":"Mars/Olympus"`: "timezone", `"schedule":"@daily","end_time":"soon"`: "end_time",
	} {
		s.refuses(422, mention, "POST /runs/crons", say("x", members))
	}
	assert.Nil(t, field(t, s.must("POST /runs/crons", say("x", `"schedule":"@daily","end_time":"2001-01-01T00:00:00Z"`)), "next_run_date"))
}

func TestAThreadOutlivesItsTTLOnlyWhileItHasARun(t *testing.T) {
	servetest.Each(t, func(t *testing.T, store checkpoint.Store) {
		s := newSite(t, store, new(servetest.Gates), allowAll)
		busy, kept, idle := s.thread(), s.thread(), s.thread()
		s.hold(busy, "g")
		s.must("POST "+kept+"/runs/wait", say("x"))
		s.must("POST "+idle+"/runs/crons", say("x", `"schedule":"@yearly"`))
		s.must("PATCH "+busy, `{"ttl":0.0001}`)
		s.must("PATCH "+kept, `{"ttl":{"ttl":0.0001,"strategy":"keep_latest"}}`)
		s.must("PATCH "+idle, `{"ttl":{"ttl":0.0001,"strategy":"delete"}}`)
		eventually := func(holds func() bool) { require.Eventually(t, holds, 2*time.Minute, 20*time.Millisecond) }

		eventually(func() bool { return s.must("POST /runs/crons/count", "") == "0" })
		s.refuses(404, "not found", "GET "+idle, "")
		eventually(func() bool { return len(field(t, s.must("GET "+kept+"/history", "")).([]any)) == 1 })
		assert.Len(t, field(t, s.must("GET "+kept, ""), "values", "messages"), 2)
		assert.Equal(t, "busy", field(t, s.must("GET "+busy, ""), "status"))
		s.gates.Open("g")
		eventually(func() bool { status, _ := s.try("GET "+busy, ""); return status == http.StatusNotFound })
	})
}

func TestANamedAssistantGivesItsContextToRunsAnswersAndCrons(t *testing.T) {
	t.Parallel()
	store, contexts := servetest.SQLite(t), make(chan string, 100)
	b := graph.New[claim]("claim")
	b.AddNode("ask", func(ctx context.Context, _ *claim) error {
		run, _ := worker.RunOf(ctx)
		contexts <- string(run.Context)
		_, err := graph.Interrupt[string](ctx, "who approves?")
		return err
	})
	b.AddEdge(graph.Start, "ask")
	g, err := b.Compile(graph.WithCheckpointer(store))
	require.NoError(t, err)
	s := newSite(t, servetest.SQLite(t), nil, func(c *api.Config) {
		c.Worker = servetest.Started(t, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}})
		c.Assistants = map[string]api.Access{"claim": {Write: []string{"amount"}, Resume: true, Crons: true}}
	})
	id := field(t, s.must("POST /assistants", `{"graph_id":"claim","config":{"configurable":{"a":1}},"context":{"b":1}}`), "assistant_id").(string)
	thread, start := s.thread(), `{"assistant_id":"`+id+`","input":{"amount":5}`

	both := s.must("POST "+s.thread()+"/runs", start+`,"config":{"configurable":{"a":2,"c":2},"metadata":{"m":1}},"context":{"c":3}}`)
	assert.JSONEq(t, `{"a":2,"b":1,"c":3}`, <-contexts)
	assert.EqualValues(t, 1, field(t, both, "metadata", "m"))

	asked := s.must("POST "+thread+"/runs/wait", start+`,"context":{"b":2}}`)
	assert.JSONEq(t, `{"a":1,"b":2}`, <-contexts)
	s.command(thread, "input.respond", `{"response":"ada","interrupt_id":"`+field(t, asked, "__interrupt__", 0, "id").(string)+`"}`)
	assert.JSONEq(t, `{"a":1,"b":1}`, <-contexts)

	thread = s.thread()
	lines := bufio.NewReader(s.open("GET "+thread+"/stream?stream_mode=lifecycle", "").Body)
	cron := field(t, s.must("POST "+thread+"/runs/crons", start+`,"schedule":"@every 1s"}`), "cron_id")
	assert.JSONEq(t, `{"a":1,"b":1}`, <-contexts)
	run := s.must("GET /runs/"+field(t, nextFrame(lines).data, "run_id").(string), "")
	assert.Equal(t, []any{id, map[string]any{"cron_id": cron}}, []any{field(t, run, "assistant_id"), field(t, run, "metadata")})
}

func TestACronDoesNotIgnoreItsThreadOrWhatToKeep(t *testing.T) {
	s := soloSite(t, allowAll)
	const schedule = `"schedule":"@yearly"`
	s.refuses(422, "thread_id", "POST /runs/crons", say("hi", schedule, `"thread_id":"`+s.thread()[len("/threads/"):]+`"`))
	assert.Equal(t, "keep", field(t, s.must("POST /runs/crons", say("hi", schedule, `"on_completion":"keep"`)), "on_run_completed"))
}

func TestAnAnswerIsRefusedWhileAnEarlierOneWaitsToRun(t *testing.T) {
	s := soloSite(t, allowAll)
	thread := s.thread()
	id := field(t, s.must("POST "+thread+"/runs/wait", say("refund")), "__interrupt__", 0, "id").(string)
	s.must("POST "+thread+"/runs", `{"assistant_id":"agent","after_seconds":3600,"command":{"resume":`+approval+`}}`)
	assert.Regexp(t, "no_such_interrupt.*has been answered", s.command(thread, "input.respond", `{"interrupt_id":"`+id+`","response":`+approval+`}`))
}
