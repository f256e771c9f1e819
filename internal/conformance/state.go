package conformance

import (
	"cmp"
	"maps"
	"slices"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// State has the channels of every scenario's graphs: one of each common kind.
type State struct {
	Log  reducers.List[string]        `json:"log"`
	Sum  reducers.Sum[int]            `json:"sum"`
	Tags reducers.Map[string, string] `json:"tags"`
	Last graph.Value[string]          `json:"last"`
	N    graph.Value[int]             `json:"n"`
	Arg  graph.Value[string]          `json:"arg"`
}

// Values are the contents of a State.
type Values struct {
	Log  []string          `json:"log,omitempty"`
	Sum  int               `json:"sum,omitzero"`
	Tags map[string]string `json:"tags,omitempty"`
	Last string            `json:"last,omitzero"`
	N    int               `json:"n,omitzero"`
	Arg  string            `json:"arg,omitzero"`
}

// Values reads every channel.
func (s *State) Values() Values {
	v := Values{s.Log.Get(), s.Sum.Get(), nil, s.Last.Get(), s.N.Get(), s.Arg.Get()}
	if s.Tags.Len() > 0 {
		v.Tags = s.Tags.Get()
	}
	return v
}

// An Update is a set of writes to a State. A nil field is no write.
type Update struct {
	Log       []string          `json:"log"`
	Sum       *int              `json:"sum"`
	Tags      map[string]string `json:"tags"`
	Last      *string           `json:"last"`
	N         *int              `json:"n"`
	Arg       *string           `json:"arg"`
	Overwrite []string          `json:"overwrite"`
}

// Add merges later writes into u.
func (u *Update) Add(more Update) {
	u.Log, u.Overwrite = append(u.Log, more.Log...), append(u.Overwrite, more.Overwrite...)
	if more.Sum != nil {
		u.Sum = new(*cmp.Or(u.Sum, new(0)) + *more.Sum)
	}
	if u.Tags == nil {
		u.Tags = map[string]string{}
	}
	maps.Copy(u.Tags, more.Tags)
	u.Last, u.N, u.Arg = cmp.Or(more.Last, u.Last), cmp.Or(more.N, u.N), cmp.Or(more.Arg, u.Arg)
}

// Write makes the writes.
func (u Update) Write(s *State) {
	if slices.Contains(u.Overwrite, "log") {
		s.Log.Overwrite()
	}
	if slices.Contains(u.Overwrite, "sum") {
		s.Sum.Overwrite(0)
	}
	if slices.Contains(u.Overwrite, "tags") {
		s.Tags.Overwrite(nil)
	}
	s.Log.Append(u.Log...)
	s.Tags.Merge(u.Tags)
	if u.Sum != nil {
		s.Sum.Add(*u.Sum)
	}
	if u.Last != nil {
		s.Last.Set(*u.Last)
	}
	if u.N != nil {
		s.N.Set(*u.N)
	}
	if u.Arg != nil {
		s.Arg.Set(*u.Arg)
	}
}
