package main

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockagentcore"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/memory"
)

func TestAgentCoreMemoryKeepsOneTextToANamespace(t *testing.T) {
	service := new(memoryService)
	web := httptest.NewServer(signed(service))
	defer web.Close()
	store := agentCoreMemory{id: memoryID, client: bedrockagentcore.New(bedrockagentcore.Options{
		Region: region, BaseEndpoint: &web.URL,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey, SessionToken: sessionToken}, nil
		}),
	})}
	for _, put := range [][3]string{{"CUS-1", "a", "replaced"}, {"CUS-1", "a", "first"}, {"CUS-1", "b", "second"}, {"CUS-10", "a", "another's"}} {
		require.NoError(t, store.Put(t.Context(), put[:2], put[2]))
	}
	for query, want := range map[string][]string{"": {"second", "first"}, "bags": {"first", "second"}} {
		found, err := store.Search(t.Context(), memory.Namespace{"CUS-1"}, query)
		require.NoError(t, err)
		assert.Equal(t, want, found)
	}

	service.mu.Lock()
	service.full = true
	service.mu.Unlock()
	for _, key := range []string{"a", "new"} {
		assert.ErrorContains(t, store.Put(t.Context(), memory.Namespace{"CUS-1", key}, "lost"), "the quota is used up")
	}
}
