package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

const transcript = `A forged event:   401
A mention:        200
Posted to Slack:  "C1/1700000000.000100 I filed OPS-1: the printer on floor 2 is jammed again"
The same again:   200
Tickets in Jira:  1
`

func TestALostAnswerAndARedeliveryMakeOneTicket(t *testing.T) {
	var out strings.Builder
	require.NoError(t, demonstrate(t.Context(), &out, script))
	assert.Equal(t, transcript, out.String())
}

func standIns(t *testing.T) *standIn {
	services := newStandIn()
	t.Cleanup(services.Close)
	return services
}

func started(t *testing.T, d desk, store checkpoint.Store) (*handler, func()) {
	h, stop, err := start(d, store, "secret")
	require.NoError(t, err)
	t.Cleanup(stop)
	return h, stop
}

func TestEveryDeliveryIsAcknowledgedWhileTheWorkRunsOnce(t *testing.T) {
	services, asked, release := standIns(t), make(chan struct{}, 10), make(chan struct{})
	slow := chat.NewModel("slow", func(context.Context, chat.Request) (chat.Message, error) {
		asked <- struct{}{}
		<-release
		return chat.Assistant(`{"summary":"Printer\n<!channel>"}`), nil
	})
	h, stop := started(t, services.desk(slow), checkpoint.NewMemory())
	assert.Equal(t, 200, deliver(h, "secret", time.Now(), sampleEvent).Code)
	<-asked
	var again sync.WaitGroup
	for range 5 {
		again.Go(func() { assert.Equal(t, 200, deliver(h, "secret", time.Now(), sampleEvent).Code) })
	}
	again.Wait()
	close(release)
	assert.Contains(t, <-services.posts, "OPS-1: Printer &lt;!channel&gt;")

	deliver(h, "secret", time.Now(), sampleEvent)
	stop()
	assert.Empty(t, asked)
	assert.Empty(t, services.posts)
	assert.Equal(t, 1, services.ticketCount())
}

func TestOnlyAFreshSignedMentionByAPersonStartsWork(t *testing.T) {
	h, _ := started(t, standIns(t).desk(script), checkpoint.NewMemory())
	now := time.Now()
	assert.Equal(t, 401, deliver(h, "guess", now, sampleEvent).Code)
	assert.Equal(t, 401, deliver(h, "secret", now.Add(-6*time.Minute), sampleEvent).Code)
	assert.HTTPStatusCode(t, h.ServeHTTP, "POST", "/", nil, 401)
	assert.Equal(t, 400, deliver(h, "secret", now, "{").Code)
	assert.Equal(t, 400, deliver(h, "secret", now, strings.Replace(sampleEvent, "Ev01", "x OR y", 1)).Code)
	assert.Equal(t, 200, deliver(h, "secret", now, strings.Replace(sampleEvent, `"channel"`, `"bot_id":"B1","channel"`, 1)).Code)
	assert.Equal(t, 200, deliver(h, "secret", now, `{"event_id":"Ev02","event":{"type":"channel_created","channel":{"id":"C2"}}}`).Code)
	assert.Equal(t, "abc", deliver(h, "secret", now, `{"type":"url_verification","challenge":"abc"}`).Body.String())
	for thread, err := range h.tickets.Threads(t.Context(), checkpoint.Filter{}) {
		require.NoError(t, err)
		assert.Fail(t, "work was started", thread.ID)
	}
}

func TestARunCutShortJustAfterCreatingTheTicketMakesNoOther(t *testing.T) {
	services := standIns(t)
	ctx, cut := context.WithCancel(t.Context())
	defer cut()
	g, err := services.desk(script).compile(checkpoint.NewMemory())
	require.NoError(t, err)
	_, err = g.Thread("Ev01").Invoke(ctx, func(s *state) { s.Mention.Set(mention{EventID: "Ev01", Text: "Help"}) },
		graph.WithMiddleware(func(ctx context.Context, task graph.Task, next func(context.Context) error) error {
			err := next(ctx)
			if task.Node == "file" {
				cut()
			}
			return err
		}))
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 1, services.ticketCount())

	result, err := g.Thread("Ev01").Continue(t.Context())
	require.NoError(t, err)
	assert.Equal(t, graph.Sleeping, result.Status)
	started(t, services.desk(script), g.Checkpointer())
	assert.Contains(t, <-services.posts, "I filed OPS-1")
	assert.Equal(t, 1, services.ticketCount())
}

func TestWithTheModelAndJiraDownThePersonIsTold(t *testing.T) {
	services := standIns(t)
	var tries atomic.Int32
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	d := services.desk(chattest.Script())
	d.jira.url, d.settle = down.URL, 10*time.Millisecond
	h, _ := started(t, d, checkpoint.NewMemory())
	deliver(h, "secret", time.Now(), sampleEvent)
	assert.Contains(t, <-services.posts, "Jira did not confirm a ticket")
	assert.EqualValues(t, maxTries, tries.Load())
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := desk{}.compile(checkpoint.NewMemory())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
