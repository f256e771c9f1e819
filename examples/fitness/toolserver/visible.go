package toolserver

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

var (
	neverShown = cascadia.MustCompile(`head, title, script, style, template, noscript, noembed, noframes, iframe, object, svg,
		dialog:not([open]), [hidden], [aria-hidden="true" i], .sr-only, .visually-hidden`)
	inline = cascadia.MustCompile("a, abbr, b, code, em, i, mark, small, span, strong, sub, sup, u")
	styles = cascadia.MustCompile("style")

	cssComment = regexp.MustCompile(`(?s)/\*.*?\*/`)
	cssRule    = regexp.MustCompile(`([^{};]+)\{([^{}]*)\}`)
	// hiding matches the usual ways to hide text, in declarations without spaces.
	hiding = regexp.MustCompile(`(^|;)(display:none|visibility:(hidden|collapse)|color:(transparent|white|#fff|#ffffff)|` +
		`opacity:0?\.?0\d*|font-size:[01]px|(font-size|(max-)?(width|height)):0[a-z%]*|` +
		`(left|top|text-indent|margin-left):-\d{3,}[a-z]*|clip(-path)?:[^;]+)(!important)?(;|$)`)
)

func hides(declarations string) bool {
	return hiding.MatchString(strings.Join(strings.Fields(strings.ToLower(cssComment.ReplaceAllString(declarations, ""))), ""))
}

// visibleText returns what a reader of the page would see, since the rest is where
// instructions to a model are planted. It is no browser: it fetches no style sheet
// and runs no script, so its result is still a stranger's text.
func visibleText(page string) (string, error) {
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	unseen := unseenElements(doc)
	var b strings.Builder
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		switch {
		case unseen[n]:
			return
		case n.Type == html.TextNode:
			b.WriteString(strings.Map(dropInvisible, n.Data))
		case n.Type == html.ElementNode && !inline.Match(n):
			b.WriteByte(' ')
			defer b.WriteByte(' ')
		}
		for child := range n.ChildNodes() {
			walk(child)
		}
	}
	walk(doc)
	return strings.Join(strings.Fields(b.String()), " "), nil
}

func unseenElements(doc *html.Node) map[*html.Node]bool {
	selectors := []cascadia.Selector{neverShown}
	for _, style := range styles.MatchAll(doc) {
		for css := range style.ChildNodes() {
			for _, rule := range cssRule.FindAllStringSubmatch(cssComment.ReplaceAllString(css.Data, ""), -1) {
				if selector, err := cascadia.Compile(rule[1]); err == nil && hides(rule[2]) {
					selectors = append(selectors, selector)
				}
			}
		}
	}
	unseen := map[*html.Node]bool{}
	for n := range doc.Descendants() {
		for _, selector := range selectors {
			unseen[n] = unseen[n] || selector.Match(n)
		}
		for _, attr := range n.Attr {
			unseen[n] = unseen[n] || attr.Key == "style" && hides(attr.Val)
		}
	}
	return unseen
}

func dropInvisible(r rune) rune {
	if !unicode.IsSpace(r) && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector) {
		return -1
	}
	return r
}
