// Package access is the way in over HTTP. It names who may use each of
// UnderCover's routes, and carries the signed-in handler in a request's context.
package access

import (
	"context"
	"net/http"

	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/input"
)

// A Group is those who may use a route. The zero value is no group, and cannot be served.
type Group string

// The groups.
const (
	// Public routes sign people in, or serve what is the same for everyone.
	Public Group = "public"
	// Handlers are all who are signed in, and Seniors those of them who may sign off.
	Handlers Group = "handlers"
	Seniors  Group = "seniors"
	// Agents are programs. Such a route checks a key of its own, and never learns of a handler.
	Agents Group = "agents"
)

// A Route is a pattern of an [http.ServeMux], with its one group.
type Route struct {
	Pattern string
	Group   Group
	Handler http.Handler
}

type handlerKey struct{}

// WithHandler returns a context that acts as a handler, whose token has been checked.
func WithHandler(ctx context.Context, h dataset.Handler) context.Context {
	return context.WithValue(ctx, handlerKey{}, h)
}

// Handler returns the signed-in handler. With nobody signed in, its ID is empty.
func Handler(ctx context.Context) dataset.Handler {
	h, _ := ctx.Value(handlerKey{}).(dataset.Handler)
	return h
}

// Claim returns the claim that a handler's request names, in the {id} of its route.
func Claim(r *http.Request) string { return input.ID(r.PathValue("id")) }
