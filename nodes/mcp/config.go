package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A Config names the servers to connect to.
type Config map[string]Server

// A Server is a command to run, or else the URL of a Streamable HTTP endpoint.
type Server struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Dir     string   `json:"cwd"`
	// Env is all that the command sees of the environment, but for PATH, HOME
	// and the few other variables that any program needs.
	Env map[string]string `json:"env"`

	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// HTTPClient, if set, sends the requests, each in the context of its tool
	// call. Use it for OAuth, signed requests or a token for each user.
	HTTPClient *http.Client `json:"-"`

	// Tools is the allow-list, by the server's own names. Nil, or "*" in it,
	// allows all. Any other name that the server lacks is an error.
	Tools []string `json:"tools"`
	// Prefix goes before the name of each tool, so that two servers can have tools of the same
	// name.
	Prefix string `json:"prefix"`
	// Timeout limits connecting, and each call. It is two minutes unless set.
	Timeout time.Duration `json:"-"`
	// Secrets are values to take out of what the server says, beside those whose
	// name shows them to be credentials, such as API_KEY or Authorization.
	Secrets []string `json:"secrets"`
}

func (s Server) check() error {
	switch {
	case (s.Command == "") == (s.URL == ""):
		return errors.New(`it needs either a "command" or a "url"`)
	case s.Command != "" && len(s.Headers) > 0:
		return errors.New(`"headers" go with a "url"; a command takes "env"`)
	case s.URL != "" && len(s.Args)+len(s.Env) > 0:
		return errors.New(`"args" and "env" go with a "command"; a URL takes "headers"`)
	case s.Timeout < 0:
		return errors.New("its timeout is negative")
	}
	for name, value := range s.Headers {
		if strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsPrint(r) }) {
			return fmt.Errorf("its header %q holds an invisible character, such as a no-break space or a line break", name)
		}
	}
	// The URL is not quoted, since it may hold a credential.
	if u, err := url.Parse(s.URL); s.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("its URL is not of the form http(s)://host/path")
	}
	return nil
}
