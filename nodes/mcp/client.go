package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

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
			if owner, taken := owners[tool.Name]; taken {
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

// Models take names of up to maxName of these characters; MCP allows more.
var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

const maxName = 64

func (l *link) list(ctx context.Context) ([]chat.Tool, error) {
	var offered []*sdk.Tool
	redact, err := l.do(ctx, func(ctx context.Context, s *sdk.ClientSession) (err error) {
		offered, err = listPages(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	var names []string
	var tools []chat.Tool
	allowed := l.server.Tools
	for _, t := range offered {
		names = append(names, t.Name)
		if allowed != nil && !slices.Contains(allowed, t.Name) && !slices.Contains(allowed, "*") {
			continue
		}
		schema, err := encode(t.InputSchema)
		if err != nil {
			return nil, fmt.Errorf("mcp: server %q: the schema of %q: %w", l.name, t.Name, err)
		}
		name := notInName.ReplaceAllString(l.server.Prefix+t.Name, "_")
		tools = append(tools, chat.Tool{
			Name:        name[:min(len(name), maxName)],
			Description: redact.Replace(t.Description),
			Schema:      jsontext.Value(redact.Replace(schema)),
			Run:         func(ctx context.Context, args jsontext.Value) (chat.Result, error) { return l.call(ctx, t.Name, args) },
		})
	}
	for _, name := range allowed {
		if name != "*" && !slices.Contains(names, name) {
			return nil, fmt.Errorf("mcp: server %q has no tool %q; it has %q", l.name, name, names)
		}
	}
	return tools, nil
}

// listPages is the SDK's iterator, but for stopping when the pages go in a circle.
func listPages(ctx context.Context, s *sdk.ClientSession) ([]*sdk.Tool, error) {
	if offers := s.InitializeResult().Capabilities; offers != nil && offers.Tools == nil {
		return nil, nil
	}
	var tools []*sdk.Tool
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		seen[cursor] = true
		page, err := s.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		tools = append(tools, page.Tools...)
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
	return nil, errors.New("its list of tools repeats a page")
}

func (l *link) call(ctx context.Context, name string, args jsontext.Value) (chat.Result, error) {
	params := &sdk.CallToolParams{Name: name, Arguments: args, Meta: sdk.Meta{metaKey: IdempotencyKey(ctx)}}
	var answer *sdk.CallToolResult
	redact, err := l.do(ctx, func(ctx context.Context, s *sdk.ClientSession) (err error) {
		answer, err = s.CallTool(ctx, params)
		return err
	})
	if rejected, ok := errors.AsType[*jsonrpc.Error](err); ok && rejected.Code == jsonrpc.CodeInvalidParams {
		return chat.Result{}, chat.Refuse("%s", redact.Replace(rejected.Message))
	}
	if err != nil {
		return chat.Result{}, err
	}
	result, err := resultOf(answer)
	result.Text = redact.Replace(result.Text)
	if answer.IsError {
		reason := strings.TrimPrefix(result.Text, "Error: ") // a refusal is given this label anyway
		return chat.Result{}, chat.Refuse("%s", cmp.Or(reason, "the tool failed and gave no reason"))
	}
	return result, err
}
