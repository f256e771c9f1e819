// Package langgraph is the side of LangGraph JS in each workload. It drives
// workloads.js in a Node.js process, which keeps its own time.
package langgraph

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/bench/trial"
)

type options struct {
	URL string `json:"url"`
	// Size is the steps, tasks or turns of one call, and Calls how many a run makes.
	Size  int `json:"size"`
	Calls int `json:"calls"`

	PoolSize     int `json:"poolSize"`
	MessageBytes int `json:"messageBytes"`
	ColdLoads    int `json:"coldLoads"`
}

// Loop is W1.
func Loop(steps, calls int) trial.Setup { return inMemory("loop", options{Size: steps, Calls: calls}) }

// Chain is W2.
func Chain(calls int) trial.Setup { return inMemory("chain", options{Calls: calls}) }

// FanOut is W3.
func FanOut(tasks, calls int) trial.Setup {
	return inMemory("fanOut", options{Size: tasks, Calls: calls})
}

// Steps is W4 and W5.
func Steps(threads, steps int) trial.Setup {
	return onPostgres("steps", options{Size: steps, Calls: threads})
}

// Chat is W6, on the delta channel.
func Chat(turns int) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		url, err := lab.Database(ctx)
		if err != nil {
			return nil, err
		}
		run, err := start(ctx, lab, "chat", options{URL: url, Size: turns})
		return trial.Weigh(url, turns, run), err
	}
}

// Pause is W7.
func Pause(threads int) trial.Setup { return onPostgres("pause", options{Calls: threads}) }

func inMemory(workload string, o options) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) { return start(ctx, lab, workload, o) }
}

func onPostgres(workload string, o options) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (_ trial.Run, err error) {
		if o.URL, err = lab.Database(ctx); err != nil {
			return nil, err
		}
		return start(ctx, lab, workload, o)
	}
}

func start(ctx context.Context, lab *trial.Lab, workload string, o options) (trial.Run, error) {
	o.PoolSize, o.MessageBytes, o.ColdLoads = trial.PoolSize, trial.MessageBytes, trial.ColdLoads
	argument, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	node := exec.CommandContext(ctx, "node", "--expose-gc", "main.js", workload, string(argument))
	node.Dir, node.Stderr = dir, os.Stderr
	// Tracing would send the runs to LangSmith, and slow them.
	node.Env = append(os.Environ(), "NODE_ENV=production",
		"LANGSMITH_TRACING=", "LANGSMITH_TRACING_V2=", "LANGCHAIN_TRACING=", "LANGCHAIN_TRACING_V2=")
	requests, err := node.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := node.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := node.Start(); err != nil {
		return nil, err
	}
	lab.Defer(func() error {
		requests.Close()
		return node.Wait()
	})

	replies := bufio.NewReader(output)
	return func(context.Context) (sample trial.Sample, err error) {
		var reply []byte
		if _, err = io.WriteString(requests, "\n"); err == nil {
			reply, err = replies.ReadBytes('\n')
		}
		if err != nil {
			return sample, fmt.Errorf("node has stopped: %w", err)
		}
		err = json.Unmarshal(reply, &sample)
		return sample, err
	}, nil
}
