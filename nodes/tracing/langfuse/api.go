package langfuse

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/nodes/chat"
)

const retryDelay = 250 * time.Millisecond

// request calls the public API, and decodes its answer into out unless that is
// nil. Every call that this package makes is safe to repeat.
func (c *Client) request(ctx context.Context, method, path string, body []byte, out any) error {
	for delay := retryDelay; ; delay *= 2 {
		err := c.requestOnce(ctx, method, path, body, out)
		rejection, ok := errors.AsType[*chat.StatusError](err)
		if !ok || rejection.Permanent() || delay > 4*retryDelay || rejection.Wait > time.Minute {
			return err
		}
		select {
		case <-time.After(max(delay, rejection.Wait)):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *Client) requestOnce(ctx context.Context, method, path string, body []byte, out any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.config.BaseURL+"/api/public"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", c.authorization())
	req.Header.Set("Content-Type", "application/json")
	resp, err := api.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 500)) // the status is enough
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return &chat.StatusError{Status: resp.StatusCode, Message: string(reason), Wait: time.Duration(seconds) * time.Second}
	}
	if out == nil {
		out = new(struct{})
	}
	return json.UnmarshalRead(resp.Body, out)
}

// api follows no redirect, which would turn a POST into a GET that succeeds.
var api = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
