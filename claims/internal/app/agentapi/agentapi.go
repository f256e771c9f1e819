// Package agentapi is the claim agent's HTTP API: the six operations that it
// needs, described by an OpenAPI document of their own. Nothing here signs off,
// sends back or shows a customer's contact details, so the key cannot either.
package agentapi

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/claims/internal/payout"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

const (
	// Prefix begins every path.
	Prefix = "/agent/"
	// Document is the path of the OpenAPI document.
	Document = Prefix + "openapi.json"
	// PayClaim is the one operation that is for the graph, and not for the model.
	PayClaim = "pay_claim"
)

// Handler serves the API to those who send key as a bearer token, and to nobody if it is empty.
func Handler(b *backend.Backend, key string) http.Handler {
	mux := http.NewServeMux()
	register(humago.New(mux, config()), newDesk(b))
	admit := mcp.BearerToken(key)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := admit(r); err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "This API needs the agent's key.", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func config() huma.Config {
	c := huma.DefaultConfig("UnderCover: the claim agent's API", "1.0.0")
	c.OpenAPIPath = strings.TrimSuffix(Document, ".json")
	c.DocsPath, c.SchemasPath, c.CreateHooks = "", "", nil // no page from a CDN, and no $schema in replies
	format := huma.Format{
		Marshal:   func(w io.Writer, v any) error { return json.MarshalWrite(w, v, json.Deterministic(true)) },
		Unmarshal: func(data []byte, v any) error { return json.Unmarshal(data, v) },
	}
	c.Formats = map[string]huma.Format{"application/json": format, "json": format}
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[money.Cents](), reflect.TypeFor[float64]())
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}
	c.Security = []map[string][]string{{"key": {}}}
	return c
}

type (
	read struct {
		ClaimID string `path:"claim_id"`
	}
	write[T any] struct {
		ClaimID string `path:"claim_id"`
		Body    T
	}
	reply[T any] struct{ Body T }

	signedDecision struct {
		agent.DecisionArgs
		Author string `json:"author" doc:"the model that decided"`
	}
	paymentOrder struct {
		Amount money.Cents `json:"amount" doc:"dollars: the whole of the approved payout"`
	}
)

func register(api huma.API, d desk) {
	operation := func(method, path, id string) huma.Operation {
		return huma.Operation{Method: method, Path: Prefix + "claims/{claim_id}" + path, OperationID: id, Description: d.tools[id].Description}
	}
	huma.Register(api, operation(http.MethodGet, "", agent.GetClaim), get[dataset.Claim](d, agent.GetClaim))
	huma.Register(api, operation(http.MethodGet, "/policy", agent.GetPolicy), get[agent.Cover](d, agent.GetPolicy))
	huma.Register(api, operation(http.MethodGet, "/history", agent.GetHistory), get[backend.History](d, agent.GetHistory))
	huma.Register(api, operation(http.MethodPost, "/calculation", agent.CalculatePayout),
		func(ctx context.Context, in *write[agent.PayoutArgs]) (*reply[payout.Calculation], error) {
			return run[payout.Calculation](ctx, d.tools[agent.CalculatePayout], caller{claimID: in.ClaimID}, in.Body)
		})
	huma.Register(api, operation(http.MethodPost, "/decision", agent.RecordDecision),
		func(ctx context.Context, in *write[signedDecision]) (*reply[string], error) {
			return run[string](ctx, d.tools[agent.RecordDecision], caller{in.ClaimID, in.Body.Author}, in.Body.DecisionArgs)
		})
	pay := operation(http.MethodPost, "/payment", PayClaim)
	pay.Description = "Pay an approval, in full and once. One that needs a senior's sign-off is refused."
	huma.Register(api, pay, func(ctx context.Context, in *write[paymentOrder]) (*reply[*backend.Payment], error) {
		r, err := d.backend.Pay(ctx, in.ClaimID, in.Body.Amount)
		return &reply[*backend.Payment]{r.Payment}, problem(ctx, err)
	})
	describeFields(api.OpenAPI().Components.Schemas)
}

// describeFields copies into the document what the tools' arguments tell a model.
func describeFields(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		for _, field := range reflect.VisibleFields(schemas.TypeFromRef("#/components/schemas/" + name)) {
			property, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if text := field.Tag.Get("jsonschema"); text != "" {
				schema.Properties[property].Description = text
			}
		}
	}
}

// A desk answers with the agent's own tools, so that the agent works by the same
// code over HTTP as in an evaluation.
type desk struct {
	backend *backend.Backend
	tools   map[string]chat.Tool
}

// A caller is what a request tells the tools, through its context.
type caller struct{ claimID, author string }

type callerKey struct{}

func newDesk(b *backend.Backend) desk {
	d := desk{b, map[string]chat.Tool{}}
	for _, tool := range (agent.Desk{
		Backend: b,
		ClaimID: func(ctx context.Context) string { return ctx.Value(callerKey{}).(caller).claimID },
		Author:  func(ctx context.Context) string { return ctx.Value(callerKey{}).(caller).author },
	}).Tools() {
		d.tools[tool.Name] = tool
	}
	return d
}

func get[T any](d desk, name string) func(context.Context, *read) (*reply[T], error) {
	return func(ctx context.Context, in *read) (*reply[T], error) {
		return run[T](ctx, d.tools[name], caller{claimID: in.ClaimID}, struct{}{})
	}
}

func run[T any](ctx context.Context, tool chat.Tool, from caller, args any) (*reply[T], error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, problem(ctx, err)
	}
	answer, err := tool.Call(context.WithValue(ctx, callerKey{}, from), chat.ToolCall{Name: tool.Name, Args: encoded})
	if err != nil {
		return nil, problem(ctx, err)
	}
	if answer.Failed {
		return nil, huma.Error422UnprocessableEntity(agent.Said(answer))
	}
	var out reply[T]
	if text, ok := any(&out.Body).(*string); ok {
		*text = answer.Text
		return &out, nil
	}
	return &out, problem(ctx, json.Unmarshal([]byte(answer.Text), &out.Body))
}

// problem tells the caller which rule it broke, and keeps any other error for the log.
func problem(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[backend.RefusalError](err); ok {
		return huma.Error422UnprocessableEntity(string(refusal))
	}
	slog.ErrorContext(ctx, "the agent's API failed", "error", err)
	return huma.Error500InternalServerError("the server's log says what went wrong")
}
