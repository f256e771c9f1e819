package office

import (
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
)

// A Stage is where a claim stands, as handlers group them.
type Stage struct{ Key, Label string }

// The stages.
var (
	Waiting  = Stage{"waiting", "Waiting"}
	Working  = Stage{"working", "In progress"}
	Held     = Stage{"held", "Needs sign-off"}
	Paid     = Stage{"paid", "Paid"}
	Declined = Stage{"declined", "Declined"}
	Referred = Stage{"referred", "Referred"}

	// Stages are all of them, in the order that a claim meets them.
	Stages = []Stage{Waiting, Working, Held, Paid, Declined, Referred}
)

// StageOf returns a claim's stage. Two statuses share another's key, under a label of their own.
func StageOf(r backend.Record) Stage {
	switch {
	case r.Status == backend.Waiting:
		return Waiting
	case r.Status == backend.SentBack:
		return Stage{Waiting.Key, "Sent back"}
	case r.Status == backend.InProgress:
		return Working
	case r.Status == backend.WaitingForSignOff:
		return Held
	case r.Status == backend.LeftForHandler:
		return Stage{Referred.Key, "Left for a handler"}
	case r.Payment != nil:
		return Paid
	case r.Decision().Outcome == dataset.Decline:
		return Declined
	}
	return Referred
}

// ByStage groups records by their stages' keys.
func ByStage(records []backend.Record) map[string][]backend.Record {
	groups := map[string][]backend.Record{}
	for _, r := range records {
		key := StageOf(r).Key
		groups[key] = append(groups[key], r)
	}
	return groups
}
