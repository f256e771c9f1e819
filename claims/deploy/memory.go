package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockagentcore"
	"github.com/aws/aws-sdk-go-v2/service/bedrockagentcore/types"

	"github.com/superstep-go/superstep/nodes/memory"
)

// agentCoreMemory is a recall.Store in AgentCore Memory. It writes long-term
// records itself, so the memory needs no strategy and no model rewords them.
type agentCoreMemory struct {
	client *bedrockagentcore.Client
	id     string
}

// mostFound is the most texts that a search returns.
const mostFound = 10

func (m agentCoreMemory) String() string { return "AgentCore Memory " + m.id }

// pathOf ends with a slash, so that CUS-1 is no prefix of CUS-10.
func pathOf(ns memory.Namespace) string { return "/" + strings.Join(ns, "/") + "/" }

// Put updates every record in the namespace. Records have no keys, so two first
// writes at once may have left two.
func (m agentCoreMemory) Put(ctx context.Context, ns memory.Namespace, text string) error {
	path, now, content := pathOf(ns), time.Now(), &types.MemoryContentMemberText{Value: text}
	existing, err := m.list(ctx, &bedrockagentcore.ListMemoryRecordsInput{MemoryId: &m.id, Namespace: &path})
	if err != nil {
		return err
	}
	if len(existing) == 0 {
		created, err := m.client.BatchCreateMemoryRecords(ctx, &bedrockagentcore.BatchCreateMemoryRecordsInput{
			MemoryId: &m.id,
			Records:  []types.MemoryRecordCreateInput{{RequestIdentifier: new("text"), Namespaces: []string{path}, Content: content, Timestamp: &now}},
		})
		if err != nil {
			return err
		}
		return failure(created.FailedRecords)
	}
	update := &bedrockagentcore.BatchUpdateMemoryRecordsInput{MemoryId: &m.id}
	for _, r := range existing {
		update.Records = append(update.Records, types.MemoryRecordUpdateInput{MemoryRecordId: r.MemoryRecordId, Content: content, Timestamp: &now})
	}
	updated, err := m.client.BatchUpdateMemoryRecords(ctx, update)
	if err != nil {
		return err
	}
	return failure(updated.FailedRecords)
}

// failure reports a record that failed, in a batch that succeeded.
func failure(failed []types.MemoryRecordOutput) error {
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("AgentCore Memory refused the record: %s", aws.ToString(failed[0].ErrorMessage))
}

func (m agentCoreMemory) Search(ctx context.Context, ns memory.Namespace, query string) ([]string, error) {
	records, err := m.find(ctx, pathOf(ns), strings.TrimSpace(query))
	var texts []string
	seen := map[string]bool{}
	for _, r := range records {
		text, ok := r.Content.(*types.MemoryContentMemberText)
		if where := strings.Join(r.Namespaces, " "); ok && !seen[where] && len(texts) < mostFound {
			texts, seen[where] = append(texts, text.Value), true
		}
	}
	return texts, err
}

// find returns the best records first, or with no query the newest.
func (m agentCoreMemory) find(ctx context.Context, path, query string) ([]types.MemoryRecordSummary, error) {
	if query == "" {
		records, err := m.list(ctx, &bedrockagentcore.ListMemoryRecordsInput{MemoryId: &m.id, NamespacePath: &path})
		slices.SortFunc(records, func(a, b types.MemoryRecordSummary) int {
			return aws.ToTime(b.CreatedAt).Compare(aws.ToTime(a.CreatedAt))
		})
		return records, err
	}
	found, err := m.client.RetrieveMemoryRecords(ctx, &bedrockagentcore.RetrieveMemoryRecordsInput{
		MemoryId: &m.id, NamespacePath: &path, SearchCriteria: &types.SearchCriteria{SearchQuery: &query, TopK: aws.Int32(mostFound)},
	})
	if err != nil {
		return nil, err
	}
	return found.MemoryRecordSummaries, nil
}

func (m agentCoreMemory) list(ctx context.Context, which *bedrockagentcore.ListMemoryRecordsInput) (all []types.MemoryRecordSummary, _ error) {
	for pages := bedrockagentcore.NewListMemoryRecordsPaginator(m.client, which); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, page.MemoryRecordSummaries...)
	}
	return all, nil
}
