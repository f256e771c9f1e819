package gateway

import (
	"cmp"
	_ "embed" // for default.cedar
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/superstep-go/superstep/claims/internal/input"
)

//go:embed default.cedar
var defaultPolicies string

// Policies are the Cedar policies of one file.
type Policies struct {
	// Name is the file's, and Text is what it holds.
	Name, Text string
	set        cedar.PolicyMap
}

// ReadPolicies reads a file, or for an empty path the built-in policies.
func ReadPolicies(path string) (_ *Policies, err error) {
	p := &Policies{Name: cmp.Or(path, "the built-in policies"), Text: defaultPolicies, set: cedar.PolicyMap{}}
	if path != "" {
		if p.Text, err = input.File(path); err != nil {
			return nil, err
		}
	}
	list, err := cedar.NewPolicyListFromBytes(path, []byte(p.Text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Name, err)
	}
	if len(list) == 0 {
		return nil, fmt.Errorf("%s has no policy, so every call would be denied", p.Name)
	}
	for _, policy := range list {
		id := cedar.PolicyID(cmp.Or(string(policy.Annotations()["id"]), fmt.Sprint("at line ", policy.Position().Line)))
		if p.set[id] != nil {
			return nil, fmt.Errorf("%s: two policies go by %q; give each an @id of its own", p.Name, id)
		}
		p.set[id] = policy
	}
	return p, nil
}

var entityName = regexp.MustCompile(`((?:\w+::)+)"([^"]*)"`)

// check refuses a misspelt name, since a forbid with one would never apply.
func (p *Policies) check(known []string) error {
	for id, policy := range p.set {
		for _, name := range entityName.FindAllString(string(policy.MarshalCedar()), -1) {
			if !slices.Contains(known, name) {
				return fmt.Errorf("%s: policy %s names %s, which is none of: %s", p.Name, id, name, strings.Join(known, ", "))
			}
		}
	}
	return nil
}

// decide differs from Cedar in one way. Cedar skips a policy that it cannot
// evaluate, which would let a mistaken forbid allow everything; here it denies.
func (p *Policies) decide(entities cedar.EntityMap, request cedar.Request) (allowed bool, reason string) {
	decision, diagnostic := cedar.Authorize(p.set, entities, request)
	var failures, ids []string
	for _, e := range diagnostic.Errors {
		if p.set[e.PolicyID].Effect() == cedar.Forbid || len(diagnostic.Reasons) == 0 {
			failures = append(failures, fmt.Sprintf("policy %s could not be evaluated: %s", e.PolicyID, e.Message))
		}
	}
	for _, r := range diagnostic.Reasons {
		ids = append(ids, string(r.PolicyID))
	}
	slices.Sort(ids)
	switch {
	case failures != nil:
		return false, slices.Min(failures)
	case decision == cedar.Allow:
		return true, "permitted by policy " + strings.Join(ids, ", ")
	case ids == nil:
		return false, "no policy permits it"
	}
	return false, "forbidden by policy " + strings.Join(ids, ", ")
}

// cedarValue converts JSON that has passed its schema. The schema, and not the
// spelling, decides whether a number is a Long or a decimal. A null has no value.
func cedarValue(v any, schema *jsonschema.Schema) (cedar.Value, error) {
	schema = cmp.Or(schema, new(jsonschema.Schema))
	switch v := v.(type) {
	case string:
		return cedar.String(v), nil
	case bool:
		return cedar.Boolean(v), nil
	case float64:
		if math.Abs(v) > 1e14 {
			return nil, fmt.Errorf("%g is too large a number", v)
		}
		if schema.Type == "integer" || slices.Contains(schema.Types, "integer") {
			return cedar.Long(v), nil
		}
		return cedar.NewDecimal(int64(math.Round(v*1e4)), -4)
	case []any:
		var set []cedar.Value
		for _, item := range v {
			if value, err := cedarValue(item, schema.Items); err != nil {
				return nil, err
			} else if value != nil {
				set = append(set, value)
			}
		}
		return cedar.NewSet(set...), nil
	case map[string]any:
		record := cedar.RecordMap{}
		for name, member := range v {
			if value, err := cedarValue(member, schema.Properties[name]); err != nil {
				return nil, err
			} else if value != nil {
				record[cedar.String(name)] = value
			}
		}
		return cedar.NewRecord(record), nil
	}
	return nil, nil
}
