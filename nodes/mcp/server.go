package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// NewServer returns the SDK's server with these tools, to which resources, prompts
// and middleware may be added.
//
// A refusal reaches the client as the tool's error, and so does a call that needs
// approval, since nobody is there to ask. Any other error, or a panic, is logged
// to the default [slog.Logger], and the client learns only that the tool failed.
func NewServer(name string, tools ...chat.Tool) (*sdk.Server, error) {
	server := sdk.NewServer(implementation(name), nil)
	seen := map[string]bool{}
	for _, tool := range tools {
		if tool.Schema == nil {
			tool.Schema = jsontext.Value(`{"type":"object"}`)
		}
		var schema struct {
			Type string `json:"type"`
		}
		switch {
		case tool.Name == "" || tool.Run == nil:
			return nil, fmt.Errorf("mcp: tool %q needs both a name and a Run function", tool.Name)
		case seen[tool.Name]:
			return nil, fmt.Errorf("mcp: two tools are named %q", tool.Name)
		case json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object":
			return nil, fmt.Errorf(`mcp: the schema of tool %q must have "type": "object"`, tool.Name)
		}
		seen[tool.Name] = true
		server.AddTool(&sdk.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema,
			Annotations: &sdk.ToolAnnotations{IdempotentHint: tool.Pure},
		}, handlerOf(tool))
	}
	return server, nil
}

// ServeStdio serves on the standard input and output, until the input ends or
// ctx does. Nothing else in the program may write to the standard output.
func ServeStdio(ctx context.Context, server *sdk.Server) error {
	return server.Run(ctx, &sdk.StdioTransport{})
}

func handlerOf(tool chat.Tool) sdk.ToolHandler {
	return func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if key, ok := req.Params.Meta[metaKey].(string); ok && key != "" {
			ctx = context.WithValue(ctx, idempotencyKey{}, key)
		}
		call := chat.ToolCall{Name: tool.Name}
		if args := jsontext.Value(req.Params.Arguments); args.Kind() != 'n' {
			call.Args = args
		}
		answer, err := callSafely(ctx, tool, call)
		if errors.Is(err, chat.ErrNotApproved) {
			answer, err = call.Fail("this call needs a person's approval, which cannot be given here"), nil
		}
		if err != nil {
			slog.ErrorContext(ctx, "an MCP tool failed", "tool", tool.Name, "error", err)
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the tool failed; the server's log says why"}
		}
		return answerOf(answer), nil
	}
}

// callSafely recovers, since the SDK runs tools on goroutines that do not.
func callSafely(ctx context.Context, tool chat.Tool, call chat.ToolCall) (_ chat.Message, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return tool.Call(ctx, call)
}

// metaKey is where a call's _meta carries its idempotency key.
const metaKey = "superstep/idempotency-key"

type idempotencyKey struct{}

// IdempotencyKey is [graph.IdempotencyKey] for a tool that may be served. A
// [Client] sends its graph's key with each call, and this returns it; for other
// clients it is random. The caller chooses it, so scope it to the caller.
func IdempotencyKey(ctx context.Context) string {
	if _, inGraph := graph.TaskOf(ctx); !inGraph {
		if key, ok := ctx.Value(idempotencyKey{}).(string); ok {
			return key
		}
	}
	return graph.IdempotencyKey(ctx)
}
