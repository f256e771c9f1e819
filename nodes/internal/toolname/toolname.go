// Package toolname knows which names of tools the providers of models accept.
package toolname

import (
	"cmp"
	"strings"
)

// Fit returns name as 1 to 64 letters, digits, _ and -. Any other character becomes _.
func Fit(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	return cmp.Or(name[:min(len(name), 64)], "_")
}
