package api

import (
	"errors"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// overlay returns over, with the members of under that it lacks if both are objects.
func overlay(under, over jsontext.Value) (jsontext.Value, error) {
	var lower, upper map[string]jsontext.Value
	if under.Kind() != '{' || over.Kind() != '{' {
		return over, nil
	} else if err := errors.Join(json.Unmarshal(under, &lower), json.Unmarshal(over, &upper)); err != nil {
		return nil, err
	}
	return marshal(merged(lower, upper))
}

// merged returns the members of both objects. Those of over win.
func merged(under, over map[string]jsontext.Value) map[string]jsontext.Value {
	both := map[string]jsontext.Value{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}
