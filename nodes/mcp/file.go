package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// entry is a server as a file gives it. A field that is unknown is an error,
// because a misspelt allow-list would allow everything.
type entry struct {
	Server
	Type      string `json:"type"`
	Transport string `json:"transport"`
	Disabled  bool   `json:"disabled"`
	Limit     any    `json:"timeout"`
	// Other programs' fields, which have no effect here.
	Description jsontext.Value `json:"description"`
	AutoApprove jsontext.Value `json:"autoApprove"`
	AlwaysAllow jsontext.Value `json:"alwaysAllow"`
}

// ReadConfig reads an mcp.json, which lists servers under "mcpServers" or
// "servers" and may have comments. ${NAME}, ${env:NAME} and ${NAME:-default} in
// its values stand for environment variables. Commands run in the file's folder.
func ReadConfig(path string) (Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("mcp: %w", err)
	}
	config, err := parseConfig(data, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("mcp: %s: %w", path, err)
	}
	return config, nil
}

func parseConfig(data []byte, dir string) (Config, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		data, err = hujson.Standardize(append(data, '\n')) // which ends a comment on the last line
	}
	if err != nil {
		// The parser goes on to quote the text, which may be a credential.
		reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": invalid literal")
		return nil, fmt.Errorf("it is not valid JSON: %s", reason)
	}
	anyCase := json.MatchCaseInsensitiveNames(true)
	var file struct {
		MCPServers map[string]jsontext.Value `json:"mcpServers"`
		Servers    map[string]jsontext.Value `json:"servers"`
	}
	if err := json.Unmarshal(data, &file, anyCase); err != nil {
		return nil, explain(err)
	}
	if (file.MCPServers == nil) == (file.Servers == nil) {
		return nil, errors.New(`it must list its servers under one of "mcpServers" and "servers"`)
	}
	if file.Servers == nil {
		file.Servers = file.MCPServers
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}

	config := Config{}
	for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
		var state struct{ Disabled bool }
		if json.Unmarshal(file.Servers[name], &state, anyCase) == nil && state.Disabled {
			continue
		}
		var e entry
		err := json.Unmarshal(file.Servers[name], &e, anyCase, json.RejectUnknownMembers(true))
		if err == nil {
			err = e.resolve(dir)
		}
		if err != nil {
			return nil, fmt.Errorf("server %q: %w", name, explain(err))
		}
		config[name] = e.Server
	}
	return config, nil
}

// explain puts a decoding error in the file's terms, and leaves out its values.
func explain(err error) error {
	bad, ok := errors.AsType[*json.SemanticError](err)
	if !ok || bad.GoType == nil {
		return err
	}
	field := strings.TrimPrefix(string(bad.JSONPointer), "/")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%q is not one of command, args, cwd, env, url, headers, type, tools, prefix, timeout, secrets and disabled", field)
	case field == "":
		return errors.New("it must be a JSON object")
	}
	want := map[reflect.Kind]string{reflect.String: "a string", reflect.Slice: "an array", reflect.Bool: "true or false"}
	return fmt.Errorf("%q must be %s", field, cmp.Or(want[bad.GoType.Kind()], "an object"))
}

// resolve puts variables' values in the entry, and checks it.
func (e *entry) resolve(dir string) error {
	var errs []error
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(reference string) string {
			value, err := e.lookUp(reference)
			errs = append(errs, err)
			return value
		})
	}
	e.Command, e.Dir, e.URL = strings.TrimSpace(expand(e.Command)), expand(e.Dir), strings.TrimSpace(expand(e.URL))
	for _, list := range [][]string{e.Args, e.Secrets} {
		for i := range list {
			list[i] = expand(list[i])
		}
	}
	for _, table := range []map[string]string{e.Env, e.Headers} {
		for name := range table {
			table[name] = expand(table[name])
		}
	}
	if e.Limit != nil { // other programs disagree on what a bare number means
		var err error
		if e.Timeout, err = time.ParseDuration(fmt.Sprint(e.Limit)); err != nil {
			errs = append(errs, errors.New(`"timeout" must have a unit, as in "30s"`))
		}
	}
	if e.Command != "" && !filepath.IsAbs(e.Dir) {
		e.Dir = filepath.Join(dir, e.Dir)
	}
	return cmp.Or(errors.Join(errs...), e.check(), e.checkType())
}

var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// lookUp returns a variable's value, and notes it if it is a credential.
func (e *entry) lookUp(reference string) (string, error) {
	name, fallback, hasFallback := strings.Cut(reference[2:len(reference)-1], ":-")
	name = strings.TrimPrefix(strings.TrimSpace(name), "env:")
	value := strings.TrimRight(os.Getenv(name), "\r\n")
	if value == "" && !hasFallback {
		return "", fmt.Errorf("the environment variable %q is not set", name)
	}
	value = cmp.Or(value, fallback)
	e.Secrets = append(e.Secrets, secretsIn(name, value)...)
	return value, nil
}

func (e *entry) checkType() error {
	kind := cmp.Or(e.Type, e.Transport)
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(kind)) {
	case "":
		return nil
	case "stdio", "local":
		if e.Command != "" {
			return nil
		}
	case "http", "streamablehttp":
		if e.URL != "" {
			return nil
		}
	}
	return fmt.Errorf(`its type is %q; use "stdio" with a command, or "http" with the URL of a Streamable HTTP endpoint`, kind)
}
