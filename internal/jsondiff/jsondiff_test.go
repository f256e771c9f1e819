package jsondiff_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"

	"github.com/superstep-go/superstep/internal/jsondiff"
)

func TestValues(t *testing.T) {
	for _, tc := range []struct{ before, after, want string }{
		{`{"a": 1, "b": "\u00e9"}`, `{"b":"é","a":1}`, ""},
		{`{"a": {"b c": [1, 2]}}`, `{"a": {"b c": [1, 3]}}`, `x.a["b c"][1]|  - 2|  + 3`},
		{`{"a": null}`, `{"b": null}`, "x.a|  - null|x.b|  + null"},
		{`[1, 2, 3]`, `[0, 1, 2, 3]`, "x[0]|  + 0"},
		{`[1, 2, 3]`, `[1, 3]`, "x[1]|  - 2"},
		{`[1, 1]`, `[1, 1, 1]`, "x[2]|  + 1"},
		{`[]`, `{}`, "x|  - []|  + {}"},
		{`9007199254740993`, `9007199254740992`, "x|  - 9007199254740993|  + 9007199254740992"},
	} {
		text := jsondiff.Text(jsondiff.Values("x", []byte(tc.before), []byte(tc.after)), 0)
		assert.Equal(t, tc.want, strings.ReplaceAll(text, "\n", "|"))
	}
}

func TestStatesListsChannelsThatComeAndGo(t *testing.T) {
	assert.Equal(t,
		[]jsondiff.Change{{Channel: "gone", Old: []byte("1")}, {Channel: "new", New: []byte("3")}},
		jsondiff.States(
			map[string]jsontext.Value{"gone": []byte("1"), "same": []byte("2")},
			map[string]jsontext.Value{"same": []byte("2"), "new": []byte("3")},
		))
}

func TestTextShowsLongValuesWhereTheyDiffer(t *testing.T) {
	long := func(middle string) []byte {
		return []byte(`"` + strings.Repeat("é", 500) + middle + strings.Repeat("z", 500) + `"`)
	}
	assert.Equal(t, "x\n  - …éééoldzzzzz…\n  + …ééénewzzzzz…", jsondiff.Text(jsondiff.Values("x", long("old"), long("new")), 12))
}
