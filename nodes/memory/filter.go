package memory

import (
	"errors"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Filter turns a filter in LangGraph's JSON form into a [Query.Where]:
//
//	{"kind": "fact", "amount": {"$gte": 100, "$lt": 500}}
//
// Each member names a top-level field, and gives the value that it must have or
// an object of the operators $eq, $ne, $gt, $gte, $lt, $lte, $in and $nin. Only
// two numbers or two strings have an order. A missing field passes $ne and $nin.
// An empty filter gives nil.
func Filter(filter jsontext.Value) (func(Item) bool, error) {
	if len(filter) == 0 {
		return nil, nil
	}
	var fields map[string]any
	if err := json.Unmarshal(filter, &fields, exactNumbers); err != nil {
		return nil, invalid("the filter: %w", err)
	}
	type condition struct {
		field string
		holds func(any) bool
	}
	var conditions []condition
	for field, want := range fields {
		for operator, operand := range operatorsOf(want) {
			holds := test(operator, operand)
			if holds == nil {
				return nil, invalid("the filter on %q: %q is not an operator, or needs an array", field, operator)
			}
			conditions = append(conditions, condition{field, holds})
		}
	}
	if len(conditions) == 0 {
		return nil, nil
	}
	return func(it Item) bool {
		var object map[string]any
		if json.Unmarshal(it.Value, &object, exactNumbers) != nil {
			return false
		}
		return !slices.ContainsFunc(conditions, func(c condition) bool {
			value, ok := object[c.field]
			if !ok {
				value = missing{}
			}
			return !c.holds(value)
		})
	}, nil
}

type missing struct{}

// exactNumbers decodes numbers as [big.Float], since a float64 would take two
// long ids for one.
var exactNumbers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *any) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	token, err := dec.ReadToken()
	if err == nil {
		*v, _, err = big.ParseFloat(token.String(), 10, 128, big.ToNearestEven)
	}
	return err
}))

func operatorsOf(want any) map[string]any {
	object, _ := want.(map[string]any)
	for name := range object {
		if strings.HasPrefix(name, "$") {
			return object
		}
	}
	return map[string]any{"$eq": want}
}

// orders gives the outcomes of a comparison that each operator accepts.
var orders = map[string][]int{"$gt": {1}, "$gte": {0, 1}, "$lt": {-1}, "$lte": {-1, 0}}

// test returns nil if the operator is unknown or cannot take the operand.
func test(operator string, operand any) func(any) bool {
	list, isList := operand.([]any)
	switch {
	case operator == "$eq", operator == "$ne":
		return func(v any) bool { return equal(v, operand) == (operator == "$eq") }
	case isList && (operator == "$in" || operator == "$nin"):
		return func(v any) bool {
			return slices.ContainsFunc(list, func(x any) bool { return equal(v, x) }) == (operator == "$in")
		}
	case orders[operator] != nil:
		return func(v any) bool {
			order, ok := compare(v, operand)
			return ok && slices.Contains(orders[operator], order)
		}
	}
	return nil
}

func compare(a, b any) (order int, ok bool) {
	switch a := a.(type) {
	case string:
		b, ok := b.(string)
		return strings.Compare(a, b), ok
	case *big.Float:
		if b, ok := b.(*big.Float); ok {
			return a.Cmp(b), true
		}
	}
	return 0, false
}

func equal(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case *big.Float:
		order, ok := compare(a, b)
		return ok && order == 0
	}
	return a == b
}
