package memory

import (
	"cmp"
	"context"
	"math"
	"strings"
)

// A Query selects items. Its zero value asks for the ten that were put last.
type Query struct {
	// Text is plain words, with no syntax. An item need have only one of them.
	Text  string
	Match Match
	// Where, if set, keeps only the items for which it reports true; see also
	// [Filter]. It runs while the database is being read, and must not use it.
	Where func(Item) bool
	// Limit is 10 unless set.
	Limit, Offset int
	// Everywhere lets the namespace be empty, to search all of them.
	Everywhere bool
}

// Match says how a query's text is compared with items.
type Match int

const (
	// Both takes hits from Meaning and Words in turn, or from Words alone if
	// the store has no embedder.
	Both Match = iota
	// Words ignores case, accents and English endings.
	Words
	// Meaning ranks every item by how near its vector is. It needs [WithEmbedder].
	Meaning
)

// A Hit is an item that a search found.
type Hit struct {
	Item
	// Score falls from the best hit to the worst. For [Meaning] it is the cosine
	// similarity, for other matches 1/rank, and for a query with no text 0.
	Score float64 `json:"score,omitzero"`
}

// Search returns items from a namespace and those below it, best first.
func (s *Store) Search(ctx context.Context, ns Namespace, q Query) ([]Hit, error) {
	under, err := ns.path()
	if q.Everywhere {
		under, err = ns.pathOrRoot()
	}
	if err = cmp.Or(err, s.check(q)); err != nil {
		return nil, err
	}
	entries, err := s.lookFor(ctx, q)
	if err != nil {
		return nil, err
	}
	end := q.Offset + min(cmp.Or(q.Limit, 10), math.MaxInt-q.Offset)
	rankings := make([][]Hit, len(entries))
	for i, entry := range entries {
		if rankings[i], err = s.rank(ctx, Scan{Under: under, Entry: entry, Now: s.now(), Limit: end}, q.Where); err != nil {
			return nil, err
		}
	}
	hits := interleave(rankings)
	// A database's own relevance counts words in all namespaces, so it would
	// tell one about another.
	if q.Match != Meaning && strings.TrimSpace(q.Text) != "" {
		for i := range hits {
			hits[i].Score = 1 / float64(i+1)
		}
	}
	return hits[min(q.Offset, len(hits)):min(end, len(hits))], nil
}

func (s *Store) check(q Query) error {
	switch {
	case q.Limit < 0 || q.Offset < 0:
		return invalid("the limit and offset cannot be negative")
	case len(q.Text) > MaxQuery:
		return invalid("the query is %d bytes, and the limit is %d", len(q.Text), MaxQuery)
	case q.Match == Meaning && s.embedder == nil:
		return invalid("searching by meaning needs memory.WithEmbedder")
	}
	return nil
}

// lookFor returns an entry for each scan that the query needs.
func (s *Store) lookFor(ctx context.Context, q Query) ([]Entry, error) {
	if strings.TrimSpace(q.Text) == "" {
		return []Entry{{}}, nil
	}
	var entries []Entry
	if s.embedder != nil && q.Match != Words {
		entry, err := s.embedQuery(ctx, q.Text)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	if terms := queryTerms(q.Text); len(terms) > 0 && q.Match != Meaning {
		entries = append(entries, Entry{Terms: terms})
	}
	return entries, nil
}

// rank returns the first scan.Limit hits that where accepts.
func (s *Store) rank(ctx context.Context, scan Scan, where func(Item) bool) ([]Hit, error) {
	wanted := scan.Limit
	if where != nil {
		scan.Limit = math.MaxInt
	}
	var hits []Hit
	for r, err := range s.backend.Scan(ctx, scan) {
		if err != nil {
			return nil, failed("searching", err)
		}
		item, err := r.item()
		if err != nil {
			return nil, err
		}
		if where != nil && !where(item) {
			continue
		}
		if hits = append(hits, Hit{Item: item, Score: r.Similarity}); len(hits) == wanted {
			break
		}
	}
	return hits, nil
}

// interleave takes from each ranking in turn, and drops repeats. Its first n hits
// depend only on the first n of each, so pages neither overlap nor leave gaps.
func interleave(rankings [][]Hit) []Hit {
	var hits []Hit
	seen := map[string]bool{}
	for place, more := 0, true; more; place++ {
		more = false
		for _, ranking := range rankings {
			if place >= len(ranking) {
				continue
			}
			more = true
			hit := ranking[place]
			if id := strings.Join(hit.Namespace, separator) + separator + hit.Key; !seen[id] {
				seen[id] = true
				hits = append(hits, hit)
			}
		}
	}
	return hits
}
