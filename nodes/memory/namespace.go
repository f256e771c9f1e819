package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Namespace is a path of labels, such as {"customers", "ada"}. A label is any
// text that is not empty and has no control characters.
type Namespace []string

// separator sorts before every character of a label.
const separator = "\x1f"

// A Path is a namespace as a [Backend] stores it. Compared byte by byte, paths
// sort label by label, and all those below p lie between p and [Path.End].
type Path string

// End returns the least string that sorts after p and every path below it.
func (p Path) End() string { return strings.TrimSuffix(string(p), separator) + " " }

// Lineage returns the paths that contain p, outermost first: the root, each ancestor, and p
// itself.
func (p Path) Lineage() []Path {
	var lineage []Path
	for i := range len(p) {
		if p[i] == separator[0] {
			lineage = append(lineage, p[:i+1])
		}
	}
	return lineage
}

func (p Path) namespace() Namespace {
	return strings.Split(strings.Trim(string(p), separator), separator)
}

// path refuses an empty namespace, which is more often a variable that was never
// set than a wish to reach everyone's items.
func (ns Namespace) path() (Path, error) {
	if len(ns) == 0 {
		return "", invalid("the namespace is empty")
	}
	return ns.pathOrRoot()
}

func (ns Namespace) pathOrRoot() (Path, error) {
	var path strings.Builder
	path.WriteString(separator)
	for i, label := range ns {
		if err := checkName(fmt.Sprintf("label %d of the namespace", i+1), label); err != nil {
			return "", err
		}
		path.WriteString(label + separator)
		if path.Len() > MaxName+2*len(separator) {
			return "", invalid("the namespace is longer than %d bytes", MaxName)
		}
	}
	return Path(path.String()), nil
}

func checkName(what, name string) error {
	switch {
	case name == "":
		return invalid("%s is empty", what)
	case len(name) > MaxName:
		return invalid("%s is longer than %d bytes", what, MaxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return invalid("%s, %q, has a control character or is not UTF-8", what, name)
	}
	return nil
}

// A Listing selects namespaces.
type Listing struct {
	// Under confines the listing to a namespace and those below it. The other
	// fields apply to the labels that follow it.
	Under Namespace
	// Prefix and Suffix are how those labels must begin and end. In them, and
	// not in Under, "*" stands for any one label.
	Prefix, Suffix []string
	// MaxDepth, if set, cuts each namespace to so many labels after Under.
	MaxDepth int
	// Limit is 100 unless set.
	Limit, Offset int
}

// Namespaces returns the namespaces that hold an item and fit the listing, in order. Each has
// all its labels, those of l.Under included.
func (s *Store) Namespaces(ctx context.Context, l Listing) ([]Namespace, error) {
	if l.Limit < 0 || l.Offset < 0 || l.MaxDepth < 0 {
		return nil, invalid("the limit, offset and depth cannot be negative")
	}
	literal := l.Prefix
	if i := slices.Index(literal, "*"); i >= 0 {
		literal = literal[:i]
	}
	under, err := slices.Concat(l.Under, literal).pathOrRoot()
	if err != nil {
		return nil, err
	}

	var found []Namespace
	var last Namespace
	for path, err := range s.backend.Paths(ctx, under, s.now()) {
		if err != nil {
			return nil, failed("listing namespaces", err)
		}
		ns, ok := l.fit(path.namespace())
		if !ok || slices.Equal(ns, last) {
			continue
		}
		if last = ns; l.Offset > 0 {
			l.Offset--
		} else if found = append(found, ns); len(found) == cmp.Or(l.Limit, 100) {
			break
		}
	}
	return found, nil
}

// fit reports whether ns matches, and cuts it to depth.
func (l Listing) fit(ns Namespace) (Namespace, bool) {
	matches := func(label, pattern string) bool { return pattern == "*" || pattern == label }
	rest := ns[len(l.Under):]
	if len(rest) < max(len(l.Prefix), len(l.Suffix)) ||
		!slices.EqualFunc(rest[:len(l.Prefix)], l.Prefix, matches) ||
		!slices.EqualFunc(rest[len(rest)-len(l.Suffix):], l.Suffix, matches) {
		return nil, false
	}
	if l.MaxDepth > 0 && l.MaxDepth < len(rest) {
		ns = ns[:len(l.Under)+l.MaxDepth]
	}
	return ns, true
}
