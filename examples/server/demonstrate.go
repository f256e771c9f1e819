package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/superstep-go/superstep/nodes/chat"
)

// demonstrate serves on a scratch database, asks for a refund and approves it.
func demonstrate(ctx context.Context, out io.Writer, model chat.Model) (err error) {
	dir, err := os.MkdirTemp("", "superstep-server-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error)
	go func() {
		err := run(ctx, io.Discard, listener, filepath.Join(dir, "server.db"), model)
		stop()
		ended <- err
	}()
	defer func() {
		stop()
		err = errors.Join(<-ended, err)
	}()

	url := fmt.Sprintf("http://%s/threads/%s/runs/wait", listener.Addr(), uuid.New())
	waiting, err := post(ctx, out, url, `{"assistant_id":"agent","if_not_exists":"create","input":{"messages":"Please refund order 1042."}}`)
	if waiting {
		_, err = post(ctx, out, url, `{"assistant_id":"agent","command":{"resume":{"decisions":[{"type":"approve"}]}}}`)
	}
	return err
}

// post starts a run, prints how it ends and reports whether it waits for approval.
func post(ctx context.Context, out io.Writer, url, body string) (waiting bool, err error) {
	fmt.Fprintln(out, "POST /threads/ID/runs/wait", body)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return false, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return false, err
	}
	defer res.Body.Close()
	var state struct {
		Messages []struct {
			Content any `json:"content"`
		} `json:"messages"`
		Interrupts []any `json:"__interrupt__"`
	}
	switch err := json.UnmarshalRead(res.Body, &state); {
	case err != nil:
		return false, err
	case len(state.Interrupts) > 0:
		fmt.Fprintln(out, "  the run waits for approval")
		return true, nil
	case len(state.Messages) == 0:
		return false, fmt.Errorf("the run gave no reply (%s)", res.Status)
	}
	fmt.Fprintf(out, "  the agent says %q\n", state.Messages[len(state.Messages)-1].Content)
	return false, nil
}
