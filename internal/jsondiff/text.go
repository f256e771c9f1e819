package jsondiff

import (
	"fmt"
	"strings"

	"github.com/superstep-go/superstep/internal/terminal"
)

// Text lays changes out for people: each place, then its old and new value.
// Values over width characters are cut down to where they begin to differ,
// unless width is 0.
func Text(changes []Change, width int) string {
	var text strings.Builder
	for _, c := range changes {
		before, after := []rune(string(c.Old)), []rune(string(c.New))
		same := 0
		for same < min(len(before), len(after)) && before[same] == after[same] {
			same++
		}
		fmt.Fprintf(&text, "%s\n", terminal.OneLine(c.Channel+c.Path))
		if c.Old != nil {
			fmt.Fprintf(&text, "  - %s\n", excerpt(before, same, width))
		}
		if c.New != nil {
			fmt.Fprintf(&text, "  + %s\n", excerpt(after, same, width))
		}
	}
	return terminal.Safe(strings.TrimSuffix(text.String(), "\n"))
}

// excerpt returns about width characters of value that include the one at focus.
func excerpt(value []rune, focus, width int) string {
	if width == 0 {
		return string(value)
	}
	var head, tail string
	if focus > width/2 {
		head, value = "…", value[focus-width/4:]
	}
	if len(value) > width {
		tail, value = "…", value[:width-1]
	}
	return head + string(value) + tail
}
