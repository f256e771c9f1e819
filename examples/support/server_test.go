package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const adaToken, boToken = "token-of-ada-0123", "token-of-bo-01234"

func TestChat(t *testing.T) {
	d, _ := open(t, offline)
	known, err := parseCustomers("ada=" + adaToken + ", bo=" + boToken + "\r\n")
	require.NoError(t, err)
	handler := d.handler(known)
	post := func(token, body string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(http.MethodPost, "/chat", strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(w, r)
		return w
	}
	var waiting, answered outcome
	require.NoError(t, json.Unmarshal(post(adaToken, `{"message":"Open a ticket."}`).Body.Bytes(), &waiting))
	require.NoError(t, json.Unmarshal(post(adaToken, `{"message":"What does delivery cost?"}`).Body.Bytes(), &answered))
	confirm := func(o outcome) string { return `{"id":"` + o.ID + `","confirm":true}` }
	message := func(n int) string { return `{"message":"` + strings.Repeat("a", n) + `"}` }

	for _, tc := range []struct {
		token, body string
		status      int
		want        string
	}{
		{boToken, `{"message":"Where is order 2077?"}`, 200, `"decision":"SEND"`},
		{adaToken, `{"message":"Where is order 2077?"}`, 200, `"decision":"ESCALATE"`},
		{adaToken, message(maxMessage), 200, `"reason":"ungrounded"`},
		{boToken, confirm(waiting), 404, "no ticket of yours"},
		{adaToken, confirm(answered), 404, "no ticket of yours"},
		{adaToken, confirm(waiting), 200, "Ticket 1 is open."},
		{"", `{"message":"Hello"}`, 401, "bearer token"},
		{"ada", `{"message":"Hello"}`, 401, "bearer token"},
		{adaToken, `{"message":"Hello","customer":"bo"}`, 400, "customer"},
		{adaToken, `{"message":" "}`, 400, "either a message"},
		{adaToken, `{"id":"../bo","confirm":true}`, 400, "either a message"},
		{adaToken, `Hello`, 400, "invalid character"},
		{adaToken, message(maxMessage + 1), 413, "2000 bytes"},
		{adaToken, message(maxBody), 413, "2000 bytes"},
	} {
		w := post(tc.token, tc.body)
		assert.Equal(t, tc.status, w.Code, "%.60s", tc.body)
		assert.Contains(t, w.Body.String(), tc.want, "%.60s", tc.body)
	}
	assert.HTTPBodyContains(t, handler.ServeHTTP, http.MethodGet, "/health", nil, `{"status":"ok"}`)
}

func TestBadTokensAreRefusedWithoutBeingShown(t *testing.T) {
	for _, list := range []string{"", adaToken, "ada=short", "a/b=" + adaToken, "ada=" + adaToken + ",bo=" + adaToken} {
		_, err := parseCustomers(list)
		require.ErrorContains(t, err, "SUPPORT_TOKENS", list)
		assert.NotContains(t, err.Error(), adaToken)
	}
}
