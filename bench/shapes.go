package main

import (
	"time"

	"github.com/superstep-go/superstep/bench/subject"
	"github.com/superstep-go/superstep/bench/trial"
)

// A shape is a workload that has no target and no peer. It runs at its size and at ten times that.
type shape struct {
	name string
	// title has a %s for the size.
	title string
	size  int
	// work is how many times as much there is to do at ten times the size.
	work     float64
	distance time.Duration
	setup    func(size int) trial.Setup
}

func (s shape) String() string { return s.name }

const far = 20 * time.Millisecond

var shapes = []shape{
	{"nested", "20 steps that each edit a map of %s nested structs", 200, 10, 0,
		func(n int) trial.Setup { return subject.Nested(n, 20) }},
	{"state", "a state of %s MB: write it, 100 steps, cold load", 10, 10, 0,
		func(n int) trial.Setup { return subject.Large(n, 100) }},
	{"nodes", "compile %s nodes and run 20 threads, in memory", 200, 10, 0,
		func(n int) trial.Setup { return subject.Long(n, 20) }},
	{"subgraphs", "subgraphs %s deep, 20 steps in each", 3, 10, 0,
		func(n int) trial.Setup { return subject.Deep(n, 20) }},
	{"streaming", "%s steps of 10 tokens, every event streamed", 200, 10, 0,
		func(n int) trial.Setup { return subject.Streamed(n, 10) }},
	{"encryption", "W6 encrypted, %s turns", 500, 10, 0,
		func(n int) trial.Setup { return subject.Chat{Turns: n, Encrypted: true}.Setup }},
	{"history", "W6 reading every message in each of %s turns", 500, 100, 0,
		func(n int) trial.Setup { return subject.Chat{Turns: n, Rereads: true}.Setup }},
	{"sends", "%s durable Send tasks", 1000, 10, 0,
		func(n int) trial.Setup { return subject.FanOut(subject.Postgres, n, 1) }},
	{"far-steps", "20 ms away: %s steps", 10, 10, far,
		func(n int) trial.Setup { return subject.Steps(subject.Postgres, 1, n) }},
	{"far-chat", "20 ms away: %s turns of W6", 10, 10, far,
		func(n int) trial.Setup { return subject.Chat{Turns: n}.Setup }},
	{"far-pauses", "20 ms away: %s threads of W7", 2, 10, far, subject.Pause},
	{"far-sends", "20 ms away: %s durable Send tasks", 100, 10, far,
		func(n int) trial.Setup { return subject.FanOut(subject.Postgres, n, 1) }},
	{"threads", "%s threads at once, 3 steps each", 10_000, 10, 0,
		func(n int) trial.Setup { return subject.Crowd(n, 3) }},
	{"table", "run, read and list threads among %s checkpoints", 1_000_000, 1, 0, subject.Archive},
}
