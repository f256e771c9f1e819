package api

import (
	"fmt"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
)

// Access says what a caller may do with a graph's threads. With the zero value a
// caller adds user messages and reads the conversation. Without Update, Goto or Fork,
// no request repeats an effect or skips a node that follows one.
type Access struct {
	// Read and Write name the channels that callers see and give input to, or hold
	// [AllChannels]. Nil means the channel "messages", if there is one. Read also
	// applies, by name, to the channels of subgraphs, and may hold [Questions].
	Read, Write []string
	// Subgraphs shows those channels in subgraphs that have a state of their own,
	// such as a sub-agent's conversation. A subgraph that shares its parent's state
	// is always shown.
	Subgraphs bool
	// Resume allows seeing and answering questions, and continuing a thread that is
	// paused or has failed.
	Resume bool
	// Edit allows an answer to change a guarded tool call's arguments. Without it,
	// Resume allows only the other decisions that the tool takes.
	Edit bool
	// Update allows any change to the channels in Write: in the middle of a thread's
	// work, with messages of any role, and replacing or removing a message.
	Update bool
	// Goto allows choosing the next node: by a goto command, whose Sends may have any argument, or
	// by an update that has as_node.
	Goto bool
	// Fork allows running from an earlier checkpoint and copying a thread, as chat
	// interfaces do to edit or regenerate a message. Either runs steps again, even
	// one that comes after an approval.
	Fork bool
	// Crons allows scheduling runs, which then start without a request.
	Crons bool
}

const (
	// AllChannels stands for every channel in [Access.Read] or [Access.Write].
	AllChannels = "*"
	// Questions in [Access.Read] shows what a thread asks to callers who may not
	// answer it. Otherwise they see only that a question is open.
	Questions = "__interrupt__"
)

func allows(channels []string, name string) bool {
	if channels == nil {
		return name == "messages"
	}
	return slices.Contains(channels, name) || slices.Contains(channels, AllChannels)
}

func (a Access) seesQuestions() bool { return a.Resume || slices.Contains(a.Read, Questions) }

// notGranted is the 403 for what the named field of [Access] would allow.
func notGranted(what, field string) error {
	return forbidden("%s is not allowed: the server must grant Access.%s", what, field)
}

func (a Access) check(t *checkpoint.Topology) error {
	for _, name := range slices.Concat(a.Read, a.Write) {
		if name != AllChannels && name != Questions && !hasChannel(t, name) {
			return fmt.Errorf("it has no channel %q", name)
		}
	}
	return nil
}

func hasChannel(t *checkpoint.Topology, name string) bool {
	return slices.ContainsFunc(t.Channels, func(c checkpoint.Channel) bool { return c.Name == name }) ||
		slices.ContainsFunc(t.Nodes, func(n checkpoint.Node) bool {
			return slices.ContainsFunc(n.Subgraphs, func(sub *checkpoint.Topology) bool { return hasChannel(sub, name) })
		})
}
