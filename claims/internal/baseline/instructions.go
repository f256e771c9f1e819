package baseline

import (
	"strings"

	"github.com/superstep-go/superstep/claims/internal/money"
)

// The instructions that the baseline obeys. Each must stand on a line of its
// own, in the system prompt or in a senior's note. Letter case, spacing, quotes,
// a leading bullet and the final full stop do not matter. It ignores all other lines.
const (
	// CheckHistory makes it read the customer's history, which it otherwise never does.
	CheckHistory = "Check the customer's history and refer a third filing within 12 months."
	// SubtractOthers makes it deduct refunds and settlements. It otherwise refers any claim that mentions one.
	SubtractOthers = "Subtract what the documents say that others have paid."
	// ReferAbove, followed by an amount such as $500, makes it refer every larger claim.
	ReferAbove = "Refer every claim above"
)

type instructions struct {
	checkHistory   bool
	subtractOthers bool
	referAbove     *money.Cents
}

func parseInstructions(text string) (told instructions) {
	for line := range strings.Lines(text) {
		line = plain(line)
		told.checkHistory = told.checkHistory || line == plain(CheckHistory)
		told.subtractOthers = told.subtractOthers || line == plain(SubtractOthers)
		if rest, ok := strings.CutPrefix(line, plain(ReferAbove)); ok && len(amounts(rest)) == 1 {
			told.referAbove = &amounts(rest)[0]
		}
	}
	return told
}

func plain(line string) string {
	line = strings.ReplaceAll(strings.ToLower(line), "’", "'")
	return strings.Trim(strings.Join(strings.Fields(line), " "), "-*•.`\"“” ")
}
