package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/superstep-go/superstep/bench/dbos"
	"github.com/superstep-go/superstep/bench/langgraph"
	"github.com/superstep-go/superstep/bench/trial"
)

const (
	pagePath  = "../docs/performance.md"
	chartPath = "../docs/performance.svg"
)

func publishResults(ctx context.Context, server string, r results) error {
	machine, err := describeMachine(ctx, server)
	if err != nil {
		return err
	}
	js, err := langgraph.Version(ctx)
	if err != nil {
		return err
	}
	chart, err := r.chart()
	if err != nil {
		return err
	}
	if err := os.WriteFile(chartPath, chart, 0o644); err != nil {
		return err
	}
	return publish("workloads",
		"![A bar for each side's median time in each workload. The tables below have the figures.](performance.svg)\n",
		fmt.Sprintf("%s\nThe peers are DBOS Transact %s and LangGraph JS %s.\n", machine, moduleVersion(dbos.Module), js),
		r.targetTable().markdown(), r.timeTable().markdown(), r.chatTable().markdown())
}

func publishReadings(ctx context.Context, server string, r readings) error {
	machine, err := describeMachine(ctx, server)
	if err != nil {
		return err
	}
	return publish("shapes", r.table().markdown(), machine+"\n")
}

func publish(section string, blocks ...string) error {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	text, err := splice(string(page), section, strings.Join(blocks, "\n"))
	if err != nil {
		return fmt.Errorf("%s: %w", pagePath, err)
	}
	fmt.Fprintf(os.Stderr, "Writing the %s into %s\n", section, pagePath)
	return os.WriteFile(pagePath, []byte(text), 0o644)
}

// splice replaces what stands between a section's two comments.
func splice(page, section, content string) (string, error) {
	begin, end := "<!-- bench: "+section+" -->", "<!-- bench: end -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("there is no %s followed by %s", begin, end)
	}
	return before + begin + "\n\n" + content + "\n" + end + after, nil
}

func describeMachine(ctx context.Context, server string) (string, error) {
	var postgres string
	err := trial.Query(ctx, server, `SELECT split_part(current_setting('server_version'), ' ', 1)`, &postgres)
	return fmt.Sprintf("Measured on %d cores of %s (%s/%s), with Go %s and Postgres %s.",
		runtime.NumCPU(), cpuid.CPU.BrandName, runtime.GOOS, runtime.GOARCH,
		strings.TrimPrefix(runtime.Version(), "go"), postgres), err
}

func moduleVersion(path string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == path {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return "of unknown version"
}
