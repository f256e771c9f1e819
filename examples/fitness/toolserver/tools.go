// Package toolserver is the fitness assistant's MCP server.
//
// Two of its tools stand in for outside services: search_web searches a few built-in
// pages, and send_email writes to a folder.
package toolserver

import (
	"context"
	"embed"
	"io/fs"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

// Handler serves the tools to the callers that admit admits. Emails go to the folder dir.
func Handler(dir string, admit mcp.Authenticator) (http.Handler, error) {
	server, err := mcp.NewServer("fitness",
		chat.NewTool("validate_email", "Checks the form of an email address.", validateEmail).AsPure(),
		chat.NewTool("calculate_bmi", "Gives an adult's body mass index and its category.", calculateBMI).AsPure(),
		chat.NewTool("search_web", "Gives the visible text of pages on health and fitness.", searchWeb).AsPure(),
		chat.NewTool("send_email", "Sends one plain-text email.", outbox(dir).send),
	)
	if err != nil {
		return nil, err
	}
	return mcp.Handler(server, admit), nil
}

type body struct {
	Height float64 `json:"height_cm"`
	Weight float64 `json:"weight_kg"`
}

type index struct {
	BMI      float64 `json:"bmi"`
	Category string  `json:"category"`
}

func calculateBMI(_ context.Context, b body) (index, error) {
	if b.Height < 50 || b.Height > 275 || b.Weight < 20 || b.Weight > 650 {
		return index{}, chat.Refuse("%g cm and %g kg are not plausible; check the units", b.Height, b.Weight)
	}
	metres := b.Height / 100
	bmi := math.Round(10*b.Weight/(metres*metres)) / 10
	switch {
	case bmi < 18.5:
		return index{bmi, "underweight"}, nil
	case bmi < 25:
		return index{bmi, "healthy"}, nil
	case bmi < 30:
		return index{bmi, "overweight"}, nil
	}
	return index{bmi, "obese"}, nil
}

//go:embed pages
var pages embed.FS

type search struct {
	Query string `json:"query"`
}

func searchWeb(_ context.Context, s search) (string, error) {
	names, err := fs.Glob(pages, "pages/*.html")
	if err != nil {
		return "", err
	}
	var found []string
	for _, name := range names {
		page, err := pages.ReadFile(name)
		if err != nil {
			return "", err
		}
		text, err := visibleText(string(page))
		if err != nil {
			return "", err
		}
		mentions := func(word string) bool { return len(word) > 3 && strings.Contains(strings.ToLower(text), word) }
		if slices.ContainsFunc(strings.Fields(strings.ToLower(s.Query)), mentions) {
			found = append(found, text)
		}
	}
	if len(found) == 0 {
		return "No page was found.", nil
	}
	return strings.Join(found, "\n\n"), nil
}
