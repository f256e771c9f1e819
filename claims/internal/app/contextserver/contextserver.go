// Package contextserver serves the company's reference pages as read-only MCP
// tools, by section and by search. Every passage names its file, the system
// that it comes from, its owner and the date of its next review.
package contextserver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	_ "modernc.org/sqlite" // holds the search index

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/nodes/memory/sqlite"
)

// The tools that it has beside [agent.ReadWording] and [agent.ReadManual].
const (
	Read   = "read_context"
	Search = "search_context"
)

// A Server holds the pages as they were when it was made.
type Server struct {
	pages []page
	db    *sql.DB
	index *memory.Store
	mcp   *sdk.Server
}

// New serves the rulebook's wording and manual, and the files under context/ in
// a data folder. If folder is nil or has no context/, those are the built-in ones.
func New(ctx context.Context, rules dataset.Rulebook, folder fs.FS) (_ *Server, err error) {
	s := new(Server)
	if s.pages, err = load(rules, folder); err != nil {
		return nil, err
	}
	if s.mcp, err = mcp.NewServer("undercover-context", s.tools()...); err != nil {
		return nil, err
	}
	if s.db, err = sql.Open("sqlite", ":memory:"); err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(1) // a second connection would be a second database
	if err := s.fillIndex(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Handler serves MCP to those who send key as a bearer token, and to nobody if it is empty.
func (s *Server) Handler(key string) http.Handler { return mcp.Handler(s.mcp, mcp.BearerToken(key)) }

// Files names the pages.
func (s *Server) Files() (names []string) {
	for _, p := range s.pages {
		names = append(names, p.file)
	}
	return names
}

// Close frees the search index.
func (s *Server) Close() error { return s.db.Close() }

type readArgs struct {
	File string `json:"file" jsonschema:"the file's name"`
	agent.SectionArgs
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"a few plain words"`
}

func (s *Server) tools() []chat.Tool {
	reader := func(name, what string, p page) chat.Tool {
		return chat.NewTool(name, "Read a section of the "+what+":\n"+p.text.Contents(),
			func(ctx context.Context, args agent.SectionArgs) (string, error) {
				return s.read(ctx, readArgs{p.file, args})
			}).AsPure()
	}
	return []chat.Tool{
		reader(agent.ReadWording, "policy wording", s.pages[0]),
		reader(agent.ReadManual, "claims manual", s.pages[1]),
		chat.NewTool(Read, "Read a section of a reference file: "+strings.Join(s.Files(), ", ")+".", s.read).AsPure(),
		chat.NewTool(Search, "Search the wording, the manual and the other reference files. It returns the sections that match best.", s.search).AsPure(),
	}
}

func (s *Server) read(_ context.Context, args readArgs) (string, error) {
	i := slices.Index(s.Files(), args.File)
	if i < 0 {
		return "", chat.Refuse("there is no file %q; the files are %s", args.File, strings.Join(s.Files(), ", "))
	}
	passage, err := s.pages[i].passage(args.Section)
	if err != nil {
		return "", chat.Refuse("%s: %w", args.File, err)
	}
	return passage, nil
}

// An entry is a section in the index, found by its text.
type entry struct {
	Text    string `json:"text"`
	Passage string `json:"passage"`
}

var everything = memory.Namespace{"context"}

func (s *Server) fillIndex(ctx context.Context) (err error) {
	if s.index, err = sqlite.New(ctx, s.db); err != nil {
		return err
	}
	for _, p := range s.pages {
		for _, section := range p.text {
			passage, _ := p.passage(section.Number) // the page has this section
			e := entry{section.Title + "\n" + section.Body, passage}
			if err := s.index.Put(ctx, everything, fmt.Sprint(p.file, "#", section.Number), e, memory.Index("text")); err != nil {
				return fmt.Errorf("%s, section %d: %w", p.file, section.Number, err)
			}
		}
	}
	return nil
}

func (s *Server) search(ctx context.Context, args searchArgs) (string, error) {
	if strings.TrimSpace(args.Query) == "" {
		return "", chat.Refuse("the query is empty")
	}
	hits, err := s.index.Search(ctx, everything, memory.Query{Text: args.Query, Limit: 3})
	if errors.Is(err, memory.ErrInvalid) {
		return "", chat.Refuse("%w", err)
	} else if err != nil {
		return "", err
	}
	if len(hits) == 0 {
		return "No section has any of those words.", nil
	}
	passages := make([]string, len(hits))
	for i, hit := range hits {
		var e entry
		if err := hit.Decode(&e); err != nil {
			return "", err
		}
		passages[i] = e.Passage
	}
	return strings.Join(passages, "\n\n"), nil
}
