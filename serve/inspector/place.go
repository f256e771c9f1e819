package inspector

import (
	"net/url"
	"strconv"

	"github.com/superstep-go/superstep/checkpoint"
)

// latest stands for the last step, whichever that comes to be.
const latest = -1

// A place is what a thread's page shows. It prints as a link to that page.
type place struct {
	Thread string
	// Branch is the checkpoint that the branch ends at, or 0 for the head.
	Branch int64
	Step   int
	// Sub is the first checkpoint of a subgraph that ran near Step, or 0, and
	// SubStep a step of that subgraph.
	Sub     int64
	SubStep int
	Tab     string
}

func placeOf(query url.Values) (p place, err error) {
	p = place{Thread: query.Get("thread"), Tab: query.Get("tab")}
	if err := checkpoint.CheckID("thread id", p.Thread); err != nil {
		return p, requestError{err}
	}
	if p.Branch, err = number(query, "branch", int64(0)); err != nil {
		return p, err
	}
	if p.Step, err = number(query, "step", latest); err != nil {
		return p, err
	}
	if p.Sub, err = number(query, "sub", int64(0)); err != nil {
		return p, err
	}
	p.SubStep, err = number(query, "substep", latest)
	return p, err
}

func number[N int | int64](query url.Values, name string, absent N) (N, error) {
	text := query.Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, badRequest("%s must be a whole number, not %q", name, text)
	}
	return N(n), nil
}

func (p place) String() string {
	link := "?thread=" + url.QueryEscape(p.Thread)
	add := func(name string, n, absent int64) {
		if n != absent {
			link += "&" + name + "=" + strconv.FormatInt(n, 10)
		}
	}
	add("branch", p.Branch, 0)
	add("step", int64(p.Step), latest)
	add("sub", p.Sub, 0)
	add("substep", int64(p.SubStep), latest)
	if p.Tab != "" {
		link += "&tab=" + url.QueryEscape(p.Tab)
	}
	return link
}

// OnTab is the same place with another tab open.
func (p place) OnTab(tab string) place {
	p.Tab = tab
	return p
}

// OnBranch is the end of a branch, or with 0 the head.
func (p place) OnBranch(tip int64) place {
	return place{Thread: p.Thread, Branch: tip, Step: latest, SubStep: latest, Tab: p.Tab}
}

// atStep is another step of the graph or subgraph that is on show.
func (p place) atStep(step int) place {
	if p.Sub != 0 {
		p.SubStep = step
	} else {
		p.Step = step
	}
	return p
}

// inside is the end of a subgraph that ran in a step of what is on show.
func (p place) inside(step int, sub int64) place {
	if p.Sub == 0 {
		p.Step = step
	}
	p.Sub, p.SubStep = sub, latest
	return p
}
