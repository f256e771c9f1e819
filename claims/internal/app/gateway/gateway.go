// Package gateway puts one door in front of the agent's tools. It offers those
// of several targets as one MCP server, checks who calls, asks Cedar policies
// about each call, and logs the answer. The targets' credentials stay inside it.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/cedar-policy/cedar-go"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

// Separator joins a target's name to a tool's, as in AgentCore Gateway.
const Separator = "___"

// A Caller is a principal of the policies.
type Caller string

// The callers: the application's own claim graph, and whoever else has been given a key.
const (
	ClaimAgent Caller = "claim-agent"
	Guest      Caller = "guest"
)

// Config is what a [Gateway] is made of.
type Config struct {
	// Targets are tools by the name of their target: see [OpenAPITools] and [mcp.Connect].
	Targets  map[string][]chat.Tool
	Policies *Policies
	// LogOnly lets a call go ahead that the policies deny, for trying them out.
	LogOnly bool
	// ApprovalLimit gives the limit in force, which policies see as context.approval_limit.
	ApprovalLimit func(context.Context) (money.Cents, error)
	// OpenLog, if set, is called once all else is in order. What it returns gets a
	// line of JSON for each decision, and a call that cannot be logged fails.
	OpenLog func() (io.Writer, error)
}

// A Gateway is safe for concurrent use.
type Gateway struct {
	config  Config
	actions cedar.EntityMap
	server  *sdk.Server
	log     decisionLog
}

var resource = cedar.NewEntityUID("Gateway", "undercover")

func action(name string) cedar.EntityUID { return cedar.NewEntityUID("Action", cedar.String(name)) }

func (c Caller) uid() cedar.EntityUID { return cedar.NewEntityUID("Caller", cedar.String(c)) }

// New returns an error if a policy names a tool or a caller that does not exist.
func New(c Config) (_ *Gateway, err error) {
	g := &Gateway{config: c, actions: cedar.EntityMap{}}
	known := []string{resource.String(), ClaimAgent.uid().String(), Guest.uid().String()}
	var tools []chat.Tool
	for _, target := range slices.Sorted(maps.Keys(c.Targets)) {
		known = append(known, action(target).String())
		for _, tool := range c.Targets[target] {
			tool.Name = target + Separator + tool.Name
			guarded, err := g.guard(tool)
			if err != nil {
				return nil, fmt.Errorf("the schema of %s: %w", tool.Name, err)
			}
			uid := action(tool.Name)
			g.actions[uid] = cedar.Entity{UID: uid, Parents: cedar.NewEntityUIDSet(action(target))}
			tools, known = append(tools, guarded), append(known, uid.String())
		}
	}
	if err := c.Policies.check(known); err != nil {
		return nil, err
	}
	if g.server, err = mcp.NewServer("undercover-gateway", tools...); err == nil && c.OpenLog != nil {
		g.log.file, err = c.OpenLog()
	}
	return g, err
}

type callerKey struct{}

// Handler serves MCP to the one caller who sends key as a bearer token, and to nobody if it is empty.
func (g *Gateway) Handler(caller Caller, key string) http.Handler {
	admit := mcp.BearerToken(key)
	return mcp.Handler(g.server, func(r *http.Request) (context.Context, error) {
		ctx, err := admit(r)
		if err != nil {
			return nil, err
		}
		return context.WithValue(ctx, callerKey{}, caller), nil
	})
}

// guard checks a call's arguments against the schema before the policies see
// them, so that a policy and the target cannot read one call in two ways.
func (g *Gateway) guard(tool chat.Tool) (chat.Tool, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(tool.Schema, &schema); err != nil {
		return tool, err
	}
	resolved, err := schema.Resolve(nil)
	forward := tool.Run
	tool.Run = func(ctx context.Context, raw jsontext.Value) (chat.Result, error) {
		var args map[string]any
		invalid := json.Unmarshal(raw, &args)
		if invalid == nil {
			invalid = resolved.Validate(args)
		}
		input, err := cedarValue(args, &schema)
		if err := errors.Join(invalid, err); err != nil {
			return chat.Result{}, chat.Refuse("invalid arguments: %w", err)
		}
		claim, _ := args["claim_id"].(string)
		if err := g.authorize(ctx, tool.Name, claim, input); err != nil {
			return chat.Result{}, err
		}
		return forward(ctx, raw)
	}
	return tool, err
}

func (g *Gateway) authorize(ctx context.Context, tool, claim string, input cedar.Value) error {
	cents, err := g.config.ApprovalLimit(ctx)
	if err != nil {
		return err
	}
	limit, err := cedar.NewDecimal(int64(cents), -2)
	if err != nil {
		return err
	}
	caller, _ := ctx.Value(callerKey{}).(Caller)
	d := Decision{At: time.Now().UTC(), Caller: string(caller), Tool: tool, Claim: fmt.Sprintf("%.64s", claim), Enforced: !g.config.LogOnly}
	d.Allowed, d.Reason = g.config.Policies.decide(g.actions, cedar.Request{
		Principal: caller.uid(), Action: action(tool), Resource: resource,
		Context: cedar.NewRecord(cedar.RecordMap{"input": input, "approval_limit": limit}),
	})
	if err := g.log.add(d); err != nil {
		return fmt.Errorf("writing the gateway's log: %w", err)
	}
	if !d.Allowed && d.Enforced {
		return chat.Refuse("the gateway denied this call: %s", d.Reason)
	}
	return nil
}
