package langgraph

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// dir holds the scripts, relative to the module's root.
const dir = "langgraph"

// Install fetches the locked packages, unless they are there and no older than the lock file.
func Install(ctx context.Context, progress io.Writer) error {
	lock, err := os.Stat(filepath.Join(dir, "package-lock.json"))
	if err != nil {
		return fmt.Errorf("%w; run this as `go run -C bench .`", err)
	}
	installed, err := os.Stat(filepath.Join(dir, "node_modules", ".package-lock.json"))
	if err == nil && !installed.ModTime().Before(lock.ModTime()) {
		return nil
	}
	fmt.Fprintln(progress, "Installing LangGraph JS")
	npm := exec.CommandContext(ctx, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	npm.Dir, npm.Stdout, npm.Stderr = dir, progress, progress
	if err := npm.Run(); err != nil {
		return fmt.Errorf("installing LangGraph JS, which needs Node.js 20 or later (--no-peers does not): %w", err)
	}
	return nil
}

// Version names the installed LangGraph JS, and the Node.js that runs it.
func Version(ctx context.Context) (string, error) {
	const script = "`${require('@langchain/langgraph/package.json').version} on Node.js ${process.versions.node}`"
	node := exec.CommandContext(ctx, "node", "--print", script)
	node.Dir = dir
	out, err := node.Output()
	return strings.TrimSpace(string(out)), err
}
