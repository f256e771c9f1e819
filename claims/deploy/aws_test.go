package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Local stand-ins for AWS, written from its documentation and without its SDK.

const accessKey, secretKey, sessionToken, region = "AKIDTEST", "a-test-secret", "a-test-session", "eu-west-1"

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=` + accessKey + `/(\d{8})/[^,]+, SignedHeaders=([^,]+), Signature=(\w+)$`)

// signed admits the requests that bear the test account's Signature Version 4 for AgentCore.
func signed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		given := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
		if given == nil || given[3] != signature(r, body, given[1], given[2]) || r.Header.Get("X-Amz-Security-Token") != sessionToken {
			http.Error(w, `{"message":"the signature does not match"}`, http.StatusForbidden)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func signature(r *http.Request, body []byte, day, names string) string {
	headers := r.Header.Clone()
	headers.Set("Host", r.Host)
	canonical := []string{r.Method, r.URL.EscapedPath(), r.URL.RawQuery}
	for name := range strings.SplitSeq(names, ";") {
		canonical = append(canonical, name+":"+strings.Join(headers.Values(name), ","))
	}
	canonical = append(canonical, "", names, fmt.Sprintf("%x", sha256.Sum256(body)))
	scope := []string{day, region, "bedrock-agentcore", "aws4_request"}
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), strings.Join(scope, "/"), sha256.Sum256([]byte(strings.Join(canonical, "\n"))))
	key := []byte("AWS4" + secretKey)
	for _, part := range append(scope, toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key)
}

const memoryID = "undercover-0123456789"

// A memoryService is four of AgentCore Memory's operations. It lists one record
// to a page, and takes every record to match a query.
type memoryService struct {
	mu      sync.Mutex
	records []memoryRecord
	full    bool
}

type memoryRecord struct {
	ID         string            `json:"memoryRecordId"`
	Content    map[string]string `json:"content"`
	Namespaces []string          `json:"namespaces"`
	CreatedAt  int64             `json:"createdAt"`
}

func (m *memoryService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var in struct {
		Records   []memoryRecord `json:"records"`
		Namespace string         `json:"namespace"`
		Path      string         `json:"namespacePath"`
		Next      int            `json:"nextToken,string"`
	}
	if err := json.UnmarshalRead(r.Body, &in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var found []memoryRecord
	for _, record := range m.records {
		if ns := record.Namespaces[0]; ns == in.Namespace || in.Path != "" && strings.HasPrefix(ns, in.Path) {
			found = append(found, record)
		}
	}
	out := map[string]any{}
	switch operation := strings.TrimPrefix(r.URL.Path, "/memories/"+memoryID); {
	case m.full && in.Records != nil:
		out["failedRecords"] = []any{map[string]any{"status": "FAILED", "errorMessage": "the quota is used up"}}
	case operation == "/memoryRecords/batchCreate":
		for _, record := range in.Records {
			record.ID, record.CreatedAt = fmt.Sprint("mem-", len(m.records)), time.Now().Unix()+int64(len(m.records))
			m.records = append(m.records, record)
		}
	case operation == "/memoryRecords/batchUpdate":
		for _, update := range in.Records {
			for i := range m.records {
				if m.records[i].ID == update.ID {
					m.records[i].Content = update.Content
				}
			}
		}
	case operation == "/retrieve":
		out["memoryRecordSummaries"] = found
	case operation == "/memoryRecords":
		out["memoryRecordSummaries"] = found[in.Next:min(in.Next+1, len(found))]
		if in.Next+1 < len(found) {
			out["nextToken"] = fmt.Sprint(in.Next + 1)
		}
	default:
		http.NotFound(w, r)
		return
	}
	reply(w, http.StatusOK, out)
}
