package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/superstep-go/superstep/nodes/chat"
)

type order struct {
	Number int `json:"number" jsonschema:"the order's number"`
}

var refund = chat.NewTool("refund", "Refunds an order in full.", func(_ context.Context, o order) (string, error) {
	return fmt.Sprintf("Order %d is refunded.", o.Number), nil
})

var refundRequest = regexp.MustCompile(`(?i)refund\D*0*(\d{1,9})\b`)

// offline stands in for a language model. It knows one kind of request, and types
// its replies word by word.
var offline = chat.NewModel("offline", func(ctx context.Context, req chat.Request) (chat.Message, error) {
	var last chat.Message
	if n := len(req.Messages); n > 0 {
		last = req.Messages[n-1]
	}
	reply := chat.Assistant(`I am an offline example. Say "refund order 1042", and I will ask for your approval.`)
	if asked := refundRequest.FindStringSubmatch(last.Text); last.Role == chat.RoleTool && last.Failed {
		reply.Text = "Very well. Nothing was refunded."
	} else if last.Role == chat.RoleTool {
		reply.Text = "Done. " + last.Text
	} else if asked != nil {
		reply = chat.Assistant("That needs approval.", chat.ToolCall{Name: refund.Name, Args: chat.ParseArgs(`{"number":` + asked[1] + `}`)})
	}
	if req.Stream != nil {
		for word := range strings.SplitAfterSeq(reply.Text, " ") {
			req.Stream(chat.Delta{Text: word})
			time.Sleep(20 * time.Millisecond)
		}
	}
	return reply, ctx.Err()
})
