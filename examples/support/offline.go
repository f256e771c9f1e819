package main

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/nodes/chat"
)

// offline stands in for a language model, by rules. As guard it objects to nothing,
// which leaves the rail its keywords. As writer it quotes the source that shares
// most words with the message, and as judge it accepts only such a quotation.
var offline = chat.NewModel("offline", func(_ context.Context, req chat.Request) (chat.Message, error) {
	text := req.Messages[len(req.Messages)-1].Text
	switch {
	case len(req.Tools) > 0:
		return write(req.System, text)
	case bytes.Contains(req.Schema, []byte(`"injection"`)):
		return chat.Assistant(`{"reason":"not checked offline","injection":false}`), nil
	}
	for _, source := range sourceLine.FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(text, fmt.Sprintf("Answer: %q\n", quotation(source))) {
			return chat.Assistant(`{"reason":"a quotation","assertions":[1,1]}`), nil
		}
	}
	return chat.Assistant(`{"reason":"no quotation","assertions":[0,0]}`), nil
})

var (
	sourceLine = regexp.MustCompile(`(?m)^(\[\S+\]) (.*)$`)
	longWord   = regexp.MustCompile(`\w{4,}`)
)

func quotation(source []string) string { return source[2] + " " + source[1] }

func write(system, message string) (chat.Message, error) {
	lower := strings.ToLower(message)
	if strings.Contains(lower, "ticket") {
		args, err := json.Marshal(ticket{message})
		return chat.Assistant("", chat.ToolCall{Name: openTicket, Args: args}), err
	}
	answer, most := "I do not know.", 1
	for _, source := range sourceLine.FindAllStringSubmatch(system, -1) {
		shared := 0
		for _, word := range longWord.FindAllString(lower, -1) {
			if strings.Contains(strings.ToLower(source[2]), word) {
				shared++
			}
		}
		if shared > most {
			answer, most = quotation(source), shared
		}
	}
	return chat.Assistant(answer), nil
}
