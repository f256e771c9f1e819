package api

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/serve/internal/untyped"
)

// A stateReader returns the state that input will be written to, or nil if there is
// none. It is called only if that matters.
type stateReader func() (*untyped.Snapshot, error)

// input checks the values in the named field of a request against the caller's
// access, and turns them into the graph's input. It gives nil if there are none.
func (a *assistant) input(field string, values jsontext.Value, state stateReader) (jsontext.Value, error) {
	if !given(values) {
		return nil, nil
	}
	channels, err := decodeChannels(field, values)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		i := slices.IndexFunc(a.topology.Channels, func(c checkpoint.Channel) bool { return c.Name == name })
		if i < 0 || !allows(a.Write, name) {
			return nil, invalid("%s.%s: callers may write only the channels %q", field, name, a.writable())
		}
		if channel := a.topology.Channels[i]; untyped.IsChat(channel) {
			if channels[name], err = a.messageInput(field+"."+name, channel, channels[name], state); err != nil {
				return nil, err
			}
		}
	}
	return marshal(channels)
}

// decodeChannels reads an object, or LangGraph's list of [name, value] pairs.
func decodeChannels(field string, values jsontext.Value) (channels map[string]jsontext.Value, _ error) {
	var pairs [][2]jsontext.Value
	if values.Kind() != '[' || json.Unmarshal(values, &pairs) != nil || len(pairs) == 0 {
		err := json.Unmarshal(values, &channels)
		return channels, decodeError(field, err)
	}
	channels = map[string]jsontext.Value{}
	for i, pair := range pairs {
		var name string
		if json.Unmarshal(pair[0], &name) != nil || channels[name] != nil {
			return nil, invalid("%s.%d: a pair must name a channel that no other does", field, i)
		}
		channels[name] = pair[1]
	}
	return channels, nil
}

func (a *assistant) writable() (names []string) {
	for _, c := range a.topology.Channels {
		if allows(a.Write, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// placeholderPrefix begins the id of a result that agent-chat-ui makes up for each
// call that has none. It says that the call succeeded, so it is never stored.
const placeholderPrefix = "do-not-render-"

// messageInput is [assistant.input] for a channel of messages. It leaves out those
// that the thread already has, which chat clients send back.
func (a *assistant) messageInput(field string, channel checkpoint.Channel, value jsontext.Value, state stateReader) (jsontext.Value, error) {
	sent, err := parseMessages(field, value)
	if err != nil {
		return nil, err
	}
	overwrites := channel.Kind == checkpoint.OpSet
	var stored []chat.Message
	if overwrites && !a.Update || !overwrites && slices.ContainsFunc(sent, func(m chat.Message) bool { return m.ID != "" }) {
		if stored, err = storedMessages(state, channel.Name); err != nil {
			return nil, err
		}
	}
	byID := make(map[string]chat.Message, len(stored))
	for _, m := range stored {
		byID[m.ID] = m
	}
	var kept []chat.Message
	var removed []string
	if overwrites {
		kept = stored
	}
	for i, m := range sent {
		switch old, known := byID[m.ID]; {
		case m.Role == roleRemove && !a.Update:
			return nil, notGranted(fmt.Sprintf("%s.%d: removing a message", field, i), "Update")
		case m.Role == roleRemove && channel.Kind != checkpoint.OpUpsert:
			return nil, invalid("%s.%d: the channel does not keep messages by id, so none can be removed", field, i)
		case m.Role == roleRemove && m.ID == removeAll:
			removed, kept, byID = append(removed, slices.Sorted(maps.Keys(byID))...), nil, nil
		case m.Role == roleRemove && !known:
			return nil, invalid("%s.%d: the thread has no message %q to remove", field, i, m.ID)
		case m.Role == roleRemove:
			removed = append(removed, m.ID)
			delete(byID, m.ID)
		case m.Role == chat.RoleTool && strings.HasPrefix(m.ID, placeholderPrefix):
		case known && (m.ID != "" || overwrites) && sameContent(old, m):
			if a.Update && m.Extra != nil {
				kept = append(kept, withClientFields(old, m.Extra))
			}
		case a.Update:
			kept = append(kept, m)
		case known && m.ID != "":
			return nil, notGranted(fmt.Sprintf("%s.%d: replacing the message %q", field, i, m.ID), "Update")
		case m.Role != chat.RoleUser:
			return nil, notGranted(fmt.Sprintf("%s.%d: writing a message of type %q", field, i, messageTypes[m.Role]), "Update")
		default:
			kept = append(kept, m)
		}
	}
	if removed != nil {
		return marshal(object{"remove": removed, "add": kept})
	}
	return json.Marshal(kept)
}

// removeAll is the id with which LangGraph removes every message.
const removeAll = "__remove_all__"

// withClientFields returns m with what a client stores on it, beside what the program does.
func withClientFields(m chat.Message, extra jsontext.Value) chat.Message {
	m.Extra, _ = overlay(m.Extra, extra) // both were read as JSON
	return m
}

func storedMessages(state stateReader, channel string) ([]chat.Message, error) {
	snapshot, err := state()
	if err != nil || snapshot == nil {
		return nil, err
	}
	channels, err := snapshot.State.Channels()
	if err != nil {
		return nil, err
	}
	return untyped.Messages(channels[channel])
}

// sameContent compares what a model would read, apart from calls that are not valid,
// which clients do not send back.
func sameContent(stored, sent chat.Message) bool {
	samePart := func(p, q chat.Part) bool { return p.URL == q.URL && bytes.Equal(p.Data, q.Data) }
	isNew := func(call chat.ToolCall) bool {
		return !slices.ContainsFunc(stored.ToolCalls, func(old chat.ToolCall) bool {
			return old.ID == call.ID && old.Name == call.Name && sameJSON(chat.ParseArgs(string(old.Args)), call.Args)
		})
	}
	return stored.Role == sent.Role && stored.Text == sent.Text && stored.CallID == sent.CallID &&
		slices.EqualFunc(stored.Parts, sent.Parts, samePart) &&
		len(sent.ToolCalls) == len(showMessage(stored).ToolCalls) && !slices.ContainsFunc(sent.ToolCalls, isNew)
}

func sameJSON(a, b jsontext.Value) bool {
	a, b = a.Clone(), b.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}
