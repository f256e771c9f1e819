package api

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/serve/internal/documents"
)

// settings are one version of a named assistant: a caller's defaults for the runs of
// a graph. They grant nothing, since a request can give the same values itself.
type settings struct {
	ID          string                    `json:"assistant_id"`
	Graph       string                    `json:"graph_id"`
	Name        string                    `json:"name"`
	Description *string                   `json:"description"`
	Config      runConfig                 `json:"config"`
	Context     map[string]jsontext.Value `json:"context"`
	Metadata    map[string]jsontext.Value `json:"metadata"`
	Version     int                       `json:"version"`
	// Versions counts all that there have been.
	Versions int       `json:"versions"`
	Created  time.Time `json:"created_at"`
	Updated  time.Time `json:"updated_at"`

	// document is zero for the settings that stand for a graph itself.
	document documents.Document
}

// keptVersions is how many versions of an assistant are kept.
const keptVersions = 100

// ownSettings describes the graph as an assistant.
func (a *assistant) ownSettings() *settings {
	return &settings{
		ID: a.id, Graph: a.name, Name: a.name, Metadata: withValue(nil, "created_by", "system"),
		Version: 1, Created: a.created, Updated: a.created,
	}
}

func (s *settings) show() object {
	return object{
		"assistant_id": s.ID, "graph_id": s.Graph, "name": s.Name, "description": s.Description, "version": s.Version,
		"config": s.Config, "context": s.Context, "metadata": s.Metadata, "created_at": s.Created, "updated_at": s.Updated,
	}
}

func (c *call) loadSettings(owner, id string) (s *settings, err error) {
	s = new(settings)
	s.document, err = c.server.documents.Get(c.Context(), documents.Key{Kind: assistantKind, Owner: owner, ID: id}, s)
	return s, err
}

// settings returns a served graph by its name or id, or one of the caller's named assistants.
func (c *call) settings(idOrName string) (*assistant, *settings, error) {
	if a := c.server.assistant(idOrName); a != nil {
		return a, a.ownSettings(), nil
	}
	s, err := c.loadSettings(c.caller, idOrName)
	if err != nil {
		return nil, nil, err
	} else if c.server.graphs[s.Graph] == nil {
		return nil, s, notFound("graph", s.Graph)
	}
	return c.server.graphs[s.Graph], s, nil
}

func (s *settings) isNamed() bool { return s.document.ID != "" }

func (s *settings) versionKey(owner string, version int) documents.Key {
	return documents.Key{Kind: assistantKind + " " + s.ID, Owner: owner, ID: strconv.Itoa(version)}
}

// contextWith returns a request's context over the assistant's.
func (s *settings) contextWith(own jsontext.Value) (jsontext.Value, error) {
	values := map[string]jsontext.Value{}
	if given(s.Config.Configurable) {
		if err := json.Unmarshal(s.Config.Configurable, &values); err != nil {
			return nil, decodeError("config.configurable", err)
		}
	}
	if maps.Copy(values, s.Context); len(values) == 0 {
		return own, nil
	}
	defaults, err := marshal(values)
	if err != nil || !given(own) {
		return defaults, err
	}
	return overlay(defaults, own)
}

func getAssistant(c *call) (any, error) {
	_, s, err := c.settings(c.PathValue("assistant"))
	if s == nil {
		return nil, err
	}
	return s.show(), nil
}

func withNamedAssistant(handle func(*call, *settings) (any, error)) endpoint {
	return func(c *call) (any, error) {
		_, s, err := c.settings(c.PathValue("assistant"))
		if s == nil {
			return nil, err
		} else if !s.isNamed() {
			return nil, forbidden("assistant %q is the server's own, and cannot be changed; create another with its graph_id", s.Name)
		}
		return handle(c, s)
	}
}

type settingsChange struct {
	Graph       string                    `json:"graph_id"`
	Name        string                    `json:"name"`
	Description *string                   `json:"description"`
	Config      *runConfig                `json:"config"`
	Context     map[string]jsontext.Value `json:"context"`
	Metadata    map[string]jsontext.Value `json:"metadata"`
}

// saveVersion stores the next version of s, which has the change.
func (c *call) saveVersion(s *settings, change settingsChange) (any, error) {
	a := c.server.assistant(cmp.Or(change.Graph, s.Graph))
	if a == nil {
		return nil, notFound("graph", cmp.Or(change.Graph, s.Graph))
	}
	s.Graph, s.Name, s.Description = a.name, cmp.Or(change.Name, s.Name, "Untitled"), cmp.Or(change.Description, s.Description)
	s.Config, s.Metadata = *cmp.Or(change.Config, &s.Config), merged(s.Metadata, change.Metadata)
	if change.Context != nil {
		s.Context = change.Context
	}
	if _, err := s.contextWith(nil); err != nil {
		return nil, err
	} else if err := s.Config.checkOthers(); err != nil {
		return nil, err
	}
	s.Versions++
	s.Version, s.Updated = s.Versions, time.Now().UTC()
	if err := c.put(s.document, s); err != nil {
		return nil, err
	}
	_, err := c.server.documents.Put(c.Context(), documents.Document{Key: s.versionKey(c.caller, s.Version)}, s)
	if err == nil && s.Version > keptVersions {
		err = c.server.documents.Delete(c.Context(), s.versionKey(c.caller, s.Version-keptVersions))
	}
	return s.show(), err
}

func createAssistant(c *call) (any, error) {
	var body struct {
		settingsChange
		ID       string `json:"assistant_id"`
		IfExists string `json:"if_exists"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	s := &settings{ID: cmp.Or(body.ID, newID()), Created: time.Now().UTC()}
	s.document.Key = documents.Key{Kind: assistantKind, Owner: c.caller, ID: s.ID}
	reuse, err := keyOf(ifExists, "if_exists", body.IfExists)
	if err := cmp.Or(err, checkUUID("assistant_id", s.ID)); err != nil {
		return nil, err
	} else if body.Graph == "" {
		return nil, invalid("graph_id: is required")
	}
	switch _, old, err := c.settings(s.ID); {
	case old != nil && reuse:
		return old.show(), nil
	case old != nil:
		return nil, refuse(http.StatusConflict, "assistant %q: the id is taken", s.ID)
	case !isNotFound(err):
		return nil, err
	}
	if err := c.checkRoom(assistantKind); err != nil {
		return nil, err
	}
	return c.saveVersion(s, body.settingsChange)
}

func patchAssistant(c *call, s *settings) (any, error) {
	var change settingsChange
	if err := c.decode(&change); err != nil {
		return nil, err
	}
	return c.saveVersion(s, change)
}

func deleteAssistant(c *call, s *settings) (any, error) {
	if c.flag("delete_threads") {
		return nil, unsupported("delete_threads")
	} else if err := c.server.documents.DeleteKind(c.Context(), s.versionKey(c.caller, 0).Kind, c.caller); err != nil {
		return nil, err
	}
	return nil, c.server.documents.Delete(c.Context(), s.document.Key)
}

func setLatestVersion(c *call, s *settings) (any, error) {
	var body struct {
		Version int `json:"version"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	var chosen settings
	if _, err := c.server.documents.Get(c.Context(), s.versionKey(c.caller, body.Version), &chosen); err != nil {
		return nil, err
	}
	chosen.Versions, chosen.Updated = s.Versions, time.Now().UTC()
	return chosen.show(), c.put(s.document, &chosen)
}

func listVersions(c *call) (any, error) {
	var q listingQuery
	_, s, err := c.settings(c.PathValue("assistant"))
	if s == nil {
		return nil, err
	} else if err := c.decode(&q); err != nil {
		return nil, err
	}
	versions := []*settings{s}
	if s.isNamed() {
		versions = nil
		err := listDocuments(c, s.versionKey(c.caller, 0).Kind, func(_ documents.Document, version *settings) {
			version.Created, versions = version.Updated, append(versions, version)
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(versions, func(a, b *settings) int { return b.Version - a.Version })
	return c.pageFrom(assistantQuery{listingQuery: q}.matching(versions), q)
}

type assistantQuery struct {
	listingQuery
	Graph string `json:"graph_id"`
	Name  string `json:"name"`
}

func (q assistantQuery) matching(all []*settings) (found []object) {
	for _, s := range all {
		if (q.Graph == "" || q.Graph == s.Graph) && hasValues(s.Metadata, q.Metadata) && strings.Contains(strings.ToLower(s.Name), strings.ToLower(q.Name)) {
			found = append(found, s.show())
		}
	}
	return found
}

func (c *call) findAssistants() (q assistantQuery, found []object, _ error) {
	var all []*settings
	for _, a := range c.server.assistants {
		all = append(all, a.ownSettings())
	}
	err := errors.Join(c.decode(&q), listDocuments(c, assistantKind, func(_ documents.Document, s *settings) { all = append(all, s) }))
	return q, q.matching(all), err
}

func searchAssistants(c *call) (any, error) {
	q, found, err := c.findAssistants()
	if err != nil {
		return nil, err
	}
	return c.pageFrom(found, q.listingQuery, "assistant_id", "graph_id", "name")
}

func countAssistants(c *call) (any, error) {
	_, found, err := c.findAssistants()
	return len(found), err
}
