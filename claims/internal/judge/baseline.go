package judge

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/claims/internal/baseline"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/nodes/chat"
)

// Baseline stands in for the judge's model. It compares the sections that two
// accounts cite and the grounds that it can spot by their words. Its score is
// the sum of the two overlaps, and it knows good writing only by short
// sentences that address the customer.
func Baseline() chat.Model {
	return chat.NewModel(baseline.Name, func(_ context.Context, req chat.Request) (chat.Message, error) {
		var p pair
		if err := json.Unmarshal([]byte(req.Messages[0].Text), &p); err != nil {
			return chat.Message{}, err
		}
		g, s := overlap(grounds(p.Agent), grounds(p.Handler)), overlap(sections(p.Agent), sections(p.Handler))
		why := fmt.Sprintf("Grounds %v against %v; sections %v against %v.", grounds(p.Agent), grounds(p.Handler), sections(p.Agent), sections(p.Handler))
		if p.Agent.Decision != p.Handler.Decision {
			g, s, why = 0, 0, "The decisions differ."
		}
		levels := []float64{(1 - g) * (1 - s), g*(1-s) + s*(1-g), g * s, 0}
		if g*s == 1 && clearer(p.Agent.Reason, p.Handler.Reason) {
			levels = []float64{0, 0, 0, 1}
		}
		text, err := json.Marshal(map[string]any{"reason": why, "levels": levels, "assertions": []float64{g, s}}, json.Deterministic(true))
		return chat.Assistant(string(text)), err
	})
}

// overlap is the share of two lists' entries that are in both. Two empty lists show no agreement.
func overlap(a, b []string) float64 {
	shared := 0
	for _, entry := range a {
		if slices.Contains(b, entry) {
			shared++
		}
	}
	return 2 * float64(shared) / float64(max(1, len(a)+len(b)))
}

type ground struct {
	name  string
	words *regexp.Regexp
}

func spot(name, words string) ground {
	return ground{name, regexp.MustCompile(`(?i)\b(?:` + words + `)`)}
}

// The grounds on which the wording and the manual decline or refer a claim.
var against = []ground{
	spot("frequent claims", `12 months|third (?:claim|filing)`),
	spot("missing paperwork", `lacks|missing|none in|needs? an? |no (?:receipt|police|proof|carrier)|(?:gives|states) no|does not (?:give|state|say)`),
	spot("conflict", `conflict|differ|disagree|does not match|already claimed|but (?:its|the) \w+ (?:\w+ )?(?:shows|says|records)`),
	spot("waiting time", `waiting (?:time|period)|only from|short(?:er)? (?:of|than)`),
	spot("homeward leg", `homeward|way home|flight home|brought you home`),
	spot("unattended", `unattended|sight and reach|trunk|glovebox`),
	spot("wear or pests", `wear\b|vermin|insect|moth\b|pets?\b`),
	spot("pre-existing", `pre-existing|60 days`),
	spot("adventure sport", `adventure`),
	spot("no covered ground", `grounds?\b`),
	spot("filed late", `90 days`),
	spot("outside the trip", `outside the|trip dates`),
	spot("already public", `already public|advisory|announced`),
	spot("excluded cause", `intoxicat|alcohol|lawbreak|unrest`),
	spot("nothing to pay", `nothing (?:is )?left|deductible`),
}

var (
	reduced = regexp.MustCompile(`(?i)\b(?:limit|deduct|subtract|at most|already paid|does not cover|counts? at)`)
	// The last amount after a word of paying is taken as the payout.
	paying  = regexp.MustCompile(`(?i)\b(?:pay|paying|full|whole|to)\b[^$.]{0,20}(\$[\d,]*\d(?:\.\d\d)?)`)
	cited   = regexp.MustCompile(`(?i)wording|manual|\d+`)
	stop    = regexp.MustCompile(`[.!?](?:\s|$)`)
	address = regexp.MustCompile(`(?i)\byour?\b`)
)

// grounds of an approval are the sum paid, and whether anything was taken off.
func grounds(a Account) (found []string) {
	if a.Decision == dataset.Approve {
		if sums := paying.FindAllStringSubmatch(a.Reason, -1); sums != nil {
			found = append(found, "pays "+strings.TrimSuffix(sums[len(sums)-1][1], ".00"))
		}
		if reduced.MatchString(a.Reason) {
			found = append(found, "reduced")
		}
		return found
	}
	for _, g := range against {
		if g.words.MatchString(a.Reason) {
			found = append(found, g.name)
		}
	}
	return found
}

// sections turns "Policy wording, sections 5 and 10; Claims manual, section 6" into W5, W10 and M6.
func sections(a Account) (found []string) {
	document := "W"
	for _, word := range cited.FindAllString(strings.ToUpper(a.Section), -1) {
		if word == "WORDING" || word == "MANUAL" {
			document = word[:1]
		} else if !slices.Contains(found, document+word) {
			found = append(found, document+word)
		}
	}
	return found
}

func clearer(a, b string) bool {
	wordsPerSentence := func(text string) float64 {
		return float64(len(strings.Fields(text))) / float64(max(1, len(stop.FindAllString(text, -1))))
	}
	return wordsPerSentence(a) < wordsPerSentence(b) && len(address.FindAllString(a, -1)) > len(address.FindAllString(b, -1))
}
