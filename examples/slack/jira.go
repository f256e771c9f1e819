package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
)

// jira is the little of Jira Cloud's REST API, version 3, that is needed here.
type jira struct{ url, email, token, project string }

type object = map[string]any

type issue struct {
	Key string `json:"key"`
}

// find returns the key of a ticket that has label, or "" if the search shows none.
func (j jira) find(ctx context.Context, label string) (string, error) {
	var found struct {
		Issues []issue `json:"issues"`
	}
	err := j.post(ctx, "/search/jql", object{"jql": fmt.Sprintf("labels = %q", label), "fields": []string{"key"}, "maxResults": 1}, &found)
	if err != nil || len(found.Issues) == 0 {
		return "", err
	}
	return found.Issues[0].Key, nil
}

func (j jira) create(ctx context.Context, label, summary, description string) (string, error) {
	// In a text node of Atlassian's document format, nothing is markup.
	paragraph := object{"type": "paragraph", "content": []object{{"type": "text", "text": description}}}
	var created issue
	err := j.post(ctx, "/issue", object{"fields": object{
		"project":     object{"key": j.project},
		"issuetype":   object{"name": "Task"},
		"labels":      []string{label},
		"summary":     cmp.Or(summary, "A request from Slack"),
		"description": object{"type": "doc", "version": 1, "content": []object{paragraph}},
	}}, &created)
	return created.Key, err
}

func (j jira) post(ctx context.Context, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(j.url, "/")+"/rest/api/3"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.SetBasicAuth(j.email, j.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 500))
		return fmt.Errorf("jira: %s: %s", resp.Status, bytes.TrimSpace(reason))
	}
	return json.UnmarshalRead(io.LimitReader(resp.Body, 1<<20), out)
}
