package untyped_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/reducers"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

type tagged struct {
	chat.Conversation
	Plain   graph.Value[int]
	Renamed graph.Value[int]      `json:"a/b~c"`
	Empty   reducers.List[string] `json:"empty,omitempty"`  //nolint:modernize // this JSON package omits an empty list
	Filled  reducers.List[string] `json:"filled,omitempty"` //nolint:modernize // this JSON package omits an empty list
	Zero    graph.Value[int]      `json:"zero,omitzero"`
}

type selfEncoding struct{ Secret graph.Value[string] }

func (*selfEncoding) MarshalJSON() ([]byte, error) { return []byte(`{"Secret":"hidden"}`), nil }

func TestChannelsAreTheMembersOfTheStatesJSON(t *testing.T) {
	s := new(tagged)
	s.Messages.Append(chat.Message{ID: "1", Role: chat.RoleUser, Text: "hello"})
	s.Renamed.Set(2)
	s.Filled.Append("x")
	for _, value := range []any{s, new(selfEncoding), jsontext.Value(`{"a":[1],"b":null}`)} {
		want, err := json.Marshal(value)
		require.NoError(t, err)
		channels, err := untyped.StateOf(value).Channels()
		require.NoError(t, err)
		got, err := json.Marshal(channels)
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(got))
	}
}

func TestChannelsDoesNotEncodeAConversation(t *testing.T) {
	s := new(tagged)
	channels, err := untyped.StateOf(s).Channels()
	require.NoError(t, err)
	require.Same(t, &s.Messages, channels["messages"])
}
