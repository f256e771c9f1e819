package api

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/serve/internal/documents"
	"github.com/superstep-go/superstep/serve/internal/workerparts"
	"github.com/superstep-go/superstep/serve/worker"
)

// Config says what to serve, and to whom. Worker, Assistants and Auth are required.
type Config struct {
	Worker *worker.Worker
	// Assistants names the worker's graphs to serve, and says what callers may do with each.
	Assistants map[string]Access
	// Auth tells who is calling: [Keys], [Loopback], [Open] or your own.
	Auth Authenticator
	// Authorize, if set, decides what each caller may do with each thread. Without it
	// callers reach their own threads, with the assistant's [Access].
	Authorize Authorizer
	// MaxRuns limits a caller's runs that have not ended, and MaxStreams the streams
	// and waits that a caller has open on one replica. Both are 1,000 by default; a
	// negative number is no limit. They do not apply to [Anonymous].
	MaxRuns, MaxStreams int
	// Memory, if set, is served under /store. Each caller has a part of it: see [CallerScope].
	Memory *memory.Store
	// AllowOrigin says which other sites' pages may call. By default none may.
	AllowOrigin func(origin string) bool
	// AllowWebhook says which URLs callers may give as a run's webhook, which is called when the
	// run ends. By default none is allowed.
	AllowWebhook func(*url.URL) bool
	// MaxBody limits a request's body, by default to 8 MiB.
	MaxBody int64
	// ClientTimeout is how long a client may take to send its body, or to take the
	// next part of a response, by default 30 s.
	ClientTimeout time.Duration
	// Logger gets the text of errors for which callers see only a reference. The default is slog's.
	Logger *slog.Logger
}

type server struct {
	Config
	parts workerParts
	// assistants are sorted by name, and graphs holds them by name.
	assistants []*assistant
	graphs     map[string]*assistant
	streams    streamCounts
	documents  *documents.Table
	mux        http.ServeMux
	sameOrigin http.CrossOriginProtection
}

// New returns the handler. Until the worker stops, it also runs callers' crons, calls their
// webhooks and deletes their expired threads. To shut down, stop the worker and then the
// HTTP server: streams end when the worker does, and their clients rejoin elsewhere.
func New(config Config) (http.Handler, error) {
	config.MaxBody = cmp.Or(config.MaxBody, 8<<20)
	config.ClientTimeout = cmp.Or(config.ClientTimeout, 30*time.Second)
	config.MaxRuns, config.MaxStreams = cmp.Or(config.MaxRuns, defaultLimit), cmp.Or(config.MaxStreams, defaultLimit)
	config.Assistants = maps.Clone(config.Assistants)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	switch {
	case config.Auth == nil:
		return nil, errors.New("api: Config.Auth is required: use api.Keys, api.Loopback, your own, or api.Open to let anyone in")
	case config.Worker == nil || len(config.Assistants) == 0:
		return nil, errors.New("api: Config.Worker and Config.Assistants are required")
	case config.MaxBody < 0 || config.ClientTimeout < 0:
		return nil, errors.New("api: Config.MaxBody and Config.ClientTimeout cannot be negative")
	}
	parts := workerparts.Of(config.Worker).(workerParts)
	s := &server{Config: config, graphs: map[string]*assistant{}, streams: streamCounts{byCaller: map[string]int{}}, documents: parts.Documents, parts: parts}
	var err error
	if s.assistants, err = newAssistants(config.Assistants, parts.Graphs); err != nil {
		return nil, fmt.Errorf("api: %w", err)
	}
	for _, a := range s.assistants {
		s.graphs[a.name] = a
	}
	s.mux.HandleFunc("GET /ok", func(w http.ResponseWriter, r *http.Request) {
		s.newCall(w, r).reply(object{"ok": true}, nil)
	})
	for pattern, handle := range s.routes() {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c := s.newCall(w, r)
			if err := c.receive(); err != nil {
				w.Header().Set("Connection", "close") // or the reply would wait for the unread body
				c.reply(nil, err)
			} else {
				c.reply(handle(c))
			}
		})
	}
	go s.runJobs()
	return s, nil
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

type workerParts = workerparts.Parts[worker.Run, worker.Event]
