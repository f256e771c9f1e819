package api

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/serve/worker"
)

// Config says what to serve, and to whom. Worker, Assistants and Auth are required.
type Config struct {
	Worker *worker.Worker
	// Assistants names the worker's graphs to serve, and says what callers may do with each.
	Assistants map[string]Access
	// Auth tells who is calling: [Keys], [Loopback], [Open] or your own.
	Auth Authenticator
	// Memory, if set, is served under /store. Each caller has a part of it: see [CallerScope].
	Memory *memory.Store
	// AllowOrigin says which other sites' pages may call. By default none may.
	AllowOrigin func(origin string) bool
	// MaxBody limits a request's body, by default to 8 MiB.
	MaxBody int64
	// ClientTimeout is how long a client may take to send its body, or to take the
	// next part of a response, by default 30 s.
	ClientTimeout time.Duration
	// Logger hears of the errors that callers see only as a 500. The default is slog's.
	Logger *slog.Logger
}

type server struct {
	Config
	assistants []*assistant
	mux        http.ServeMux
	sameOrigin http.CrossOriginProtection
}

// New returns the handler. To shut down, stop the worker and then the HTTP server:
// streams end when the worker does, and their clients rejoin elsewhere.
func New(config Config) (http.Handler, error) {
	config.MaxBody = cmp.Or(config.MaxBody, 8<<20)
	config.ClientTimeout = cmp.Or(config.ClientTimeout, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	switch {
	case config.Auth == nil:
		return nil, errors.New("api: Config.Auth is required: use api.Keys, api.Loopback, your own, or api.Open to let anyone in")
	case config.Worker == nil || len(config.Assistants) == 0:
		return nil, errors.New("api: Config.Worker and Config.Assistants are required")
	case config.MaxBody < 0 || config.ClientTimeout < 0:
		return nil, errors.New("api: Config.MaxBody and Config.ClientTimeout cannot be negative")
	}
	s := &server{Config: config}
	var err error
	if s.assistants, err = newAssistants(config); err != nil {
		return nil, fmt.Errorf("api: %w", err)
	}
	s.mux.HandleFunc("GET /ok", func(w http.ResponseWriter, r *http.Request) {
		s.newCall(w, r).reply(object{"ok": true}, nil)
	})
	for pattern, handle := range s.routes() {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c := s.newCall(w, r)
			if err := c.admit(); err != nil {
				w.Header().Set("Connection", "close") // or the reply would wait for the unread body
				c.reply(nil, err)
			} else {
				c.reply(handle(c))
			}
		})
	}
	return s, nil
}

// An endpoint returns the body of its response, or nil for none.
type endpoint func(*call) (any, error)

func (s *server) routes() map[string]endpoint {
	const thread, run = "/threads/{thread}", "/threads/{thread}/runs/{run}"
	return map[string]endpoint{
		"/":         unsupportedRoute,
		"GET /info": info,

		"POST /assistants/search":             s.searchAssistants,
		"GET /assistants/{assistant}":         s.withAssistant((*assistant).describe),
		"GET /assistants/{assistant}/graph":   s.withAssistant((*assistant).drawing),
		"GET /assistants/{assistant}/schemas": s.withAssistant((*assistant).schemas),

		"POST /threads":            s.createThread,
		"POST /threads/search":     s.searchThreads,
		"GET " + thread:            s.withThread(s.getThread),
		"PATCH " + thread:          s.withThread(s.patchThread),
		"DELETE " + thread:         s.withThread(s.deleteThread),
		"POST " + thread + "/copy": s.withThread(s.copyThread),

		"GET " + thread + "/state":              s.withThread(s.getState),
		"GET " + thread + "/state/{checkpoint}": s.withThread(s.getState),
		"POST " + thread + "/state/checkpoint":  s.withThread(s.getState),
		"POST " + thread + "/state":             s.withThread(s.updateState),
		"GET " + thread + "/history":            s.withThread(s.getHistory),
		"POST " + thread + "/history":           s.withThread(s.getHistory),

		"GET " + thread + "/runs":         s.withThread(s.listRuns),
		"POST " + thread + "/runs":        s.createRun,
		"POST " + thread + "/runs/wait":   s.waitRun,
		"POST " + thread + "/runs/stream": s.streamRun,
		"GET " + run:                      s.withRun(s.getRun),
		"GET " + run + "/join":            s.withRun(s.joinRun),
		"GET " + run + "/stream":          s.withRun(s.rejoinRun),
		"POST " + run + "/cancel":         s.withRun(s.cancelRun),

		"POST /runs":              s.createRun,
		"POST /runs/wait":         s.waitRun,
		"POST /runs/stream":       s.streamRun,
		"GET /runs/{run}":         s.withRun(s.getRun),
		"GET /runs/{run}/join":    s.withRun(s.joinRun),
		"GET /runs/{run}/stream":  s.withRun(s.rejoinRun),
		"POST /runs/{run}/cancel": s.withRun(s.cancelRun),

		"PUT /store/items":         s.withMemory(s.putItem),
		"GET /store/items":         s.withMemory(s.getItem),
		"DELETE /store/items":      s.withMemory(s.deleteItem),
		"POST /store/items/search": s.withMemory(s.searchItems),
		"POST /store/namespaces":   s.withMemory(s.listNamespaces),
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Add("Vary", "Origin")
	if origin := r.Header.Get("Origin"); origin != "" && s.AllowOrigin != nil && s.AllowOrigin(origin) {
		h.Set("Access-Control-Allow-Origin", origin)
		h.Set("Access-Control-Expose-Headers", "Content-Location, Location, X-Pagination-Next")
		if r.Method == http.MethodOptions {
			h.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
			h.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			h.Set("Access-Control-Max-Age", "600")
			w.WriteHeader(http.StatusNoContent)
			return
		}
	} else if s.sameOrigin.Check(r) != nil {
		s.newCall(w, r).reply(nil, forbidden("pages from %q may not call this server", origin))
		return
	}
	s.mux.ServeHTTP(w, r)
}

func info(*call) (any, error) {
	return object{"context": "go", "flags": object{"assistants": true, "crons": false, "langsmith": false}}, nil
}

// unsupportedRoute answers 404 rather than 501, which the SDKs would retry.
func unsupportedRoute(c *call) (any, error) {
	return nil, refuse(http.StatusNotFound, "%s %s is not supported by this server", c.Method, c.URL.EscapedPath())
}
