package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/superstep-go/superstep/nodes/chat"
)

// A Client holds connections to servers, and their tools as they were when it
// connected. It is safe for concurrent use.
type Client struct {
	links []*link
	tools map[string][]chat.Tool // by server
}

// Connect starts or dials every server at once, and lists its tools. If any
// fails, it closes the others. ctx bounds only this call.
func Connect(ctx context.Context, config Config) (*Client, error) {
	c := &Client{tools: map[string][]chat.Tool{}}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if err := config[name].check(); err != nil {
			return nil, fmt.Errorf("mcp: server %q: %w", name, err)
		}
		c.links = append(c.links, newLink(name, config[name]))
	}
	tools, errs := make([][]chat.Tool, len(c.links)), make([]error, len(c.links))
	var wg sync.WaitGroup
	for i, l := range c.links {
		wg.Go(func() { tools[i], errs[i] = l.list(ctx) })
	}
	wg.Wait()
	for i, l := range c.links {
		c.tools[l.name] = tools[i]
	}
	if err := errors.Join(errors.Join(errs...), c.checkNames()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Client) checkNames() error {
	owners := map[string]string{}
	for _, l := range c.links {
		for _, tool := range c.tools[l.name] {
			if owner, taken := owners[tool.Name]; taken && owner == l.name {
				return fmt.Errorf(`mcp: two tools of server %q become %q, as a model takes 64 letters, digits, _ and -; leave one out of "tools"`, owner, tool.Name)
			} else if taken {
				return fmt.Errorf(`mcp: servers %q and %q both give a tool %q; set a "prefix", or leave one out of "tools"`, owner, l.name, tool.Name)
			}
			owners[tool.Name] = l.name
		}
	}
	return nil
}

// Tools returns the allowed tools of every server.
//
// What a server reports as a tool's error, or as invalid arguments, goes to the
// model. Any other failure fails the step, and its retry connects again. No tool
// is Pure, whatever its server hints, so a finished call is never repeated.
func (c *Client) Tools() []chat.Tool {
	var tools []chat.Tool
	for _, l := range c.links {
		tools = append(tools, c.tools[l.name]...)
	}
	return tools
}

// ToolsOf returns the allowed tools of one server, and whether there is such a server.
func (c *Client) ToolsOf(server string) ([]chat.Tool, bool) {
	tools, ok := c.tools[server]
	return slices.Clone(tools), ok
}

// Close waits for calls in progress, ends the sessions and stops the commands.
// It always returns nil.
func (c *Client) Close() error {
	var wg sync.WaitGroup
	for _, l := range c.links {
		wg.Go(l.close)
	}
	wg.Wait()
	return nil
}
