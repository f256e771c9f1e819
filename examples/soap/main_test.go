package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

const transcript = `service    HTTP 500, fault s:Server.Busy
service    HTTP 200
service    HTTP 200
service    HTTP 500, fault s:Client.UnknownCustomer
user `

func TestOneOrderAndManyAreBothLists(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, script()))
	text := strings.ReplaceAll(out.String(), `\"`, `"`)
	assert.Contains(t, text, transcript)
	assert.Contains(t, text, `{"orders":[{"id":"1042","status":"shipped"}]}`)
	assert.Contains(t, text, `{"orders":[{"id":"1043","status":"packed"},{"id":"977","status":"delivered"}]}`)
	assert.Contains(t, text, "there is no such customer")
}

// ask runs the agent against a service with one answer. It returns the tool's
// result or the run's error, and how many requests were made.
func ask(t *testing.T, status int, answer string) (string, int) {
	var requests atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><GetOrders xmlns="urn:example:orders">`+
			`<Customer>A&amp;&lt;B&gt;</Customer></GetOrders></Body></Envelope>`, string(body))
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	defer service.Close()
	agent, err := build(chattest.Script(chattest.Call("get_orders", `{"customer":"A&<B>"}`), chattest.Say("Done.")), service.URL)
	require.NoError(t, err)
	result, err := agent.Invoke(t.Context(), func(s *chat.Conversation) { s.Messages.Append(chat.User("Orders?")) })
	if err != nil {
		return err.Error(), int(requests.Load())
	}
	return result.State.Messages.Get()[2].Text, int(requests.Load())
}

func TestTheFaultCodeDecidesARetryWhateverTheStatus(t *testing.T) {
	for code, want := range map[string]int{"s:Server": 3, "\n  s:Server.Busy\n": 3, "s:Client": 1, "s:Client.Server": 1, "s:MustUnderstand": 1} {
		for _, status := range []int{200, 500} {
			text, requests := ask(t, status, fmt.Sprintf(envelopeXML, fmt.Sprintf(faultXML, code, "because")))
			assert.Equal(t, want, requests, "%s with HTTP %d", code, status)
			assert.Contains(t, text, "because")
		}
	}
}

func withStatus(status string) string {
	return fmt.Sprintf(envelopeXML, fmt.Sprintf(ordersXML, `<o:Order id="1"><o:Status>`+status+`</o:Status></o:Order>`))
}

func TestAnswersAreReadOrRefusedButNeverTakenForNoOrders(t *testing.T) {
	for _, c := range []struct{ answer, want string }{
		{fmt.Sprintf(envelopeXML, fmt.Sprintf(ordersXML, "")), `{"orders":[]}`},
		{`<?xml version="1.0" encoding="ISO-8859-1"?>` + withStatus("exp\xe9di\xe9"), "expédié"},
		{"\uFEFF" + withStatus("packed"), "packed"},
		{withStatus(strings.Repeat("x", maxResponse)), "larger than 1 MiB"},
		{fmt.Sprintf(envelopeXML, ""), "body is empty"},
		{fmt.Sprintf(envelopeXML, "<Other/>"), "not the SOAP message expected"},
		{"<html>Sign in</html>", "not the SOAP message expected"},
	} {
		text, _ := ask(t, 200, c.answer)
		assert.Contains(t, text, c.want)
	}
}

func TestNoEntityIsExpanded(t *testing.T) {
	file := filepath.Join(t.TempDir(), "note")
	require.NoError(t, os.WriteFile(file, []byte("private"), 0o600))
	for _, entity := range []string{`"private"`, `SYSTEM "file://` + file + `"`} {
		text, _ := ask(t, 200, `<!DOCTYPE s:Envelope [<!ENTITY e `+entity+`>]>`+withStatus("&e;"))
		assert.Contains(t, text, "invalid character entity &e;")
		assert.NotContains(t, text, "private")
	}
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	agent, err := build(script(), "")
	require.NoError(t, err)
	indextest.AssertDrawn(t, agent)
}
