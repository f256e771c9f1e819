package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/superstep-go/superstep/nodes/chat"
)

// document is the part of OpenAPI 3.1 that the agent's API uses.
type document struct {
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas map[string]*jsonschema.Schema `json:"schemas"`
	} `json:"components"`
}

type operation struct {
	ID          string `json:"operationId"`
	Description string `json:"description"`
	Parameters  []struct {
		Name   string             `json:"name"`
		In     string             `json:"in"`
		Schema *jsonschema.Schema `json:"schema"`
	} `json:"parameters"`
	Body *struct {
		Content map[string]struct {
			Schema *jsonschema.Schema `json:"schema"`
		} `json:"content"`
	} `json:"requestBody"`
}

// OpenAPITools makes a tool of each operation in the document at a URL. Its
// arguments are the path's parameters and the members of the JSON body. Calls
// go to the document's host, with key as their bearer token.
func OpenAPITools(ctx context.Context, client *http.Client, documentURL, key string) ([]chat.Tool, error) {
	u, err := url.Parse(documentURL)
	if err != nil {
		return nil, err
	}
	a := api{client, u.Scheme + "://" + u.Host, key}
	text, err := a.send(ctx, http.MethodGet, u.RequestURI(), nil)
	var doc document
	if err == nil {
		err = json.Unmarshal(text, &doc)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the OpenAPI document: %w", err)
	}
	var tools []chat.Tool
	for path, methods := range doc.Paths {
		for method, op := range methods {
			schema, err := doc.arguments(op)
			if err != nil {
				return nil, fmt.Errorf("operation %s: %w", op.ID, err)
			}
			tools = append(tools, chat.Tool{Name: op.ID, Description: op.Description, Schema: schema, Run: a.caller(strings.ToUpper(method), path, op)})
		}
	}
	slices.SortFunc(tools, func(a, b chat.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools, nil
}

func (d document) arguments(op operation) (jsontext.Value, error) {
	args := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: new(jsonschema.Schema)},
	}
	if op.Body != nil {
		body, err := d.inline(op.Body.Content["application/json"].Schema, 0)
		if err != nil {
			return nil, err
		}
		if body == nil || body.Type != "object" {
			return nil, errors.New("its body is not a JSON object")
		}
		maps.Copy(args.Properties, body.Properties)
		args.Required = body.Required
	}
	for _, p := range op.Parameters {
		if p.In != "path" || p.Schema == nil || p.Schema.Type != "string" || args.Properties[p.Name] != nil {
			return nil, fmt.Errorf("parameter %s must be a string in the path, and not in the body too", p.Name)
		}
		args.Properties[p.Name], args.Required = p.Schema, append(args.Required, p.Name)
	}
	return json.Marshal(args)
}

// inline returns a copy of a schema with no references, which not every model follows.
func (d document) inline(s *jsonschema.Schema, depth int) (_ *jsonschema.Schema, err error) {
	if s == nil {
		return nil, nil
	}
	if ref := s.Ref; ref != "" {
		if s = d.Components.Schemas[strings.TrimPrefix(ref, "#/components/schemas/")]; s == nil || depth > 16 {
			return nil, fmt.Errorf("the schema %s is missing, or contains itself", ref)
		}
	}
	s = s.CloneSchemas()
	for name, property := range s.Properties {
		if s.Properties[name], err = d.inline(property, depth+1); err != nil {
			return nil, err
		}
	}
	s.Items, err = d.inline(s.Items, depth+1)
	return s, err
}

type api struct {
	client      *http.Client
	origin, key string
}

func (a api) caller(method, template string, op operation) func(context.Context, jsontext.Value) (chat.Result, error) {
	return func(ctx context.Context, raw jsontext.Value) (_ chat.Result, err error) {
		var args map[string]jsontext.Value
		if err := json.Unmarshal(raw, &args); err != nil {
			return chat.Result{}, chat.Refuse("invalid arguments: %w", err)
		}
		path := template
		for _, p := range op.Parameters {
			var value string
			// Dots alone would lead to another operation than the one that was allowed.
			if json.Unmarshal(args[p.Name], &value) != nil || strings.Trim(value, "./") == "" {
				return chat.Result{}, chat.Refuse("%s is not an id", p.Name)
			}
			path = strings.Replace(path, "{"+p.Name+"}", url.PathEscape(value), 1)
			delete(args, p.Name)
		}
		var body []byte
		if op.Body != nil {
			if body, err = json.Marshal(args); err != nil {
				return chat.Result{}, err
			}
		}
		reply, err := a.send(ctx, method, path, body)
		var text string
		if json.Unmarshal(reply, &text) != nil {
			text = string(bytes.TrimSpace(reply))
		}
		return chat.Result{Text: text}, err
	}
}

// send returns what the API says against a request as a refusal, for the model
// to read. Any other failure, such as a wrong key, is not the model's to mend.
func (a api) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, a.origin+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+a.key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := a.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	switch status := resp.StatusCode; {
	case err != nil || status < http.StatusMultipleChoices:
		return reply, err
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return nil, chat.Refuse("%s", explain(reply))
	}
	return nil, fmt.Errorf("%s %s: %s", method, path, resp.Status)
}

// explain words an RFC 9457 problem.
func explain(reply []byte) string {
	var problem struct {
		Detail string `json:"detail"`
		Errors []struct {
			Location string `json:"location"`
			Message  string `json:"message"`
		} `json:"errors"`
	}
	if json.Unmarshal(reply, &problem) != nil {
		return string(reply)
	}
	parts := []string{problem.Detail}
	for _, e := range problem.Errors {
		parts = append(parts, e.Location+": "+e.Message)
	}
	return strings.Join(parts, "; ")
}
