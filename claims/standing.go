package main

import (
	"fmt"

	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/internal/terminal"
)

// What has come of a claim.
const (
	paid      = "paid"
	held      = "held for sign-off"
	declined  = "declined"
	referred  = "referred"
	undecided = "undecided"
)

func result(r backend.Record) string {
	d := r.Decision()
	switch {
	case r.Payment != nil:
		return paid
	case r.Status == backend.WaitingForSignOff:
		return held
	case r.Status != backend.Decided:
		return undecided
	case d.Outcome == dataset.Decline:
		return declined
	}
	return referred
}

// standing says in one line where a claim stands.
func standing(r backend.Record) string {
	d, status := r.Decision(), spaced(r.Status)
	switch result := result(r); {
	case result == paid, result == held:
		return fmt.Sprintf("approved at %s by %s, and %s", d.Payout, d.Author, result)
	case result != undecided:
		return result + " by " + d.Author
	case r.Status == backend.Waiting && r.Failure != "", r.Status == backend.LeftForHandler:
		return fmt.Sprintf("%s, after attempt %d failed: %s", status, r.Attempts, terminal.Clip(r.Failure, 200))
	}
	return status
}
