package main

import (
	"context"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

type booking struct {
	What string `json:"what" enum:"train,bus,hotel"`
}

// book stands in for a booking service, on a day with no trains.
var book = chat.NewTool("book", "Makes a booking.", func(_ context.Context, b booking) (string, error) {
	if b.What == "train" {
		return "", chat.Refuse("the line is closed")
	}
	return "The " + b.What + " is booked.", nil
})

// script stands in for the model, as planner and as worker.
func script() *chattest.Scripted {
	return chattest.Script(
		chattest.Say(`{"steps":["Book a train","Book a hotel"],"answer":""}`),
		chattest.Call("book", `{"what":"train"}`), chattest.Say("The line is closed."),
		chattest.Say(`{"steps":["Book a bus","Book a hotel"],"answer":""}`),
		chattest.Call("book", `{"what":"bus"}`), chattest.Say("Booked."),
		chattest.Say(`{"steps":["Book a hotel"],"answer":""}`),
		chattest.Call("book", `{"what":"hotel"}`), chattest.Say("Booked."),
		chattest.Say(`{"steps":[],"answer":"No trains run, so you have a bus and a hotel."}`),
	)
}
