package chat

import (
	"fmt"
	"slices"
)

// mend returns messages as a transcript that providers accept: every tool call
// is followed at once by its result, and there are no other results.
//
// A cancelled run, or a user who spoke while a call awaited approval, leaves a
// call without a result. It gets one which says that the outcome is unknown.
// mend does not modify messages, and returns them as they are if they are valid.
func mend(messages []Message) []Message {
	if valid(messages) {
		return messages
	}
	mended := make([]Message, 0, len(messages)+1)
	awaited := map[string]int{} // where in mended each call's result belongs
	for _, m := range messages {
		if m.Role == RoleTool {
			if i, ok := awaited[m.CallID]; ok {
				mended[i] = m
				delete(awaited, m.CallID)
			}
			continue
		}
		mended = append(mended, m)
		for _, call := range m.ToolCalls {
			awaited[call.ID] = len(mended)
			mended = append(mended, call.Fail("the call was cut short, and it is not known whether it took effect"))
		}
	}
	return mended
}

func valid(messages []Message) bool {
	var awaited []ToolCall
	for i := range messages {
		m := &messages[i]
		switch {
		case m.Role != RoleTool && len(awaited) == 0:
			awaited = m.ToolCalls
		case m.Role == RoleTool && len(awaited) > 0 && awaited[0].ID == m.CallID:
			awaited = awaited[1:]
		default:
			return false
		}
	}
	return len(awaited) == 0
}

// identify returns calls with valid arguments and distinct IDs. Some servers
// give no IDs, or the same one to every call. The reply's position in the
// conversation keeps the new IDs apart from those of earlier replies.
func identify(calls []ToolCall, position int) []ToolCall {
	calls = slices.Clone(calls)
	seen := make(map[string]bool, len(calls))
	for i := range calls {
		call := &calls[i]
		for n := i; call.ID == "" || seen[call.ID]; n += len(calls) {
			call.ID = fmt.Sprintf("call_%d_%d", position, n)
		}
		seen[call.ID] = true
		call.Args = ParseArgs(string(call.Args))
	}
	return calls
}
