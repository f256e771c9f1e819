package improver

import (
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/jobs"
	"github.com/superstep-go/superstep/graph"
)

// A Round is one try at a better version.
type Round struct {
	Number  int       `json:"number"`
	Status  Status    `json:"status"`
	By      string    `json:"by"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`

	// What was in force when it began, and the number that its version would get.
	From        agent.Version       `json:"from"`
	Method      Recipe              `json:"method"`
	Settings    dataset.Improvement `json:"settings"`
	Offline     bool                `json:"offline"`
	NextVersion int                 `json:"next_version"`

	// Each of these is nil until the round gets that far.
	Before   *Measurement `json:"before,omitzero"`
	Proposal *Proposal    `json:"proposal,omitzero"`
	After    *Measurement `json:"after,omitzero"`
	Verdict  *Verdict     `json:"verdict,omitzero"`
	Recipe   *Revision    `json:"recipe,omitzero"`

	// Note says why the round ended early, if it did.
	Note string `json:"note,omitzero"`
	// Waiting and Trouble are as in [jobs.Notes].
	Waiting string `json:"waiting,omitzero"`
	Trouble string `json:"trouble,omitzero"`
	// Spent is the dollars that improver, evaluations and judge have cost.
	Spent float64 `json:"spent"`
}

// A Status says whose turn it is in a round.
type Status string

// The statuses. A round is open until it is Finished or Stopped.
const (
	Working Status = "working"
	// Ready means that it needs [Improver.Work]: it is new, has been reviewed, or was cut short.
	Ready            Status = "ready"
	WaitingForReview Status = "waiting_for_review"
	Finished         Status = "finished"
	Stopped          Status = "stopped"
)

// A Recipe is the improver's own method.
type Recipe struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

// A Proposal is a new version, with the case for it and the senior's answer once there is one.
type Proposal struct {
	Version agent.Version `json:"version"`
	Why     string        `json:"why"`
	Review  *Review       `json:"review,omitzero"`
}

// A Revision is a new recipe, with the case for it and the senior's answer once there is one.
type Revision struct {
	Recipe Recipe  `json:"recipe"`
	Why    string  `json:"why"`
	Review *Review `json:"review,omitzero"`
}

// A Subject is one of a round's two proposals.
type Subject string

// The subjects.
const (
	OfVersion Subject = "version"
	OfRecipe  Subject = "recipe"
)

// A Review is a senior's answer to a proposal. A rejection needs a reason.
type Review struct {
	Of       Subject   `json:"of"`
	By       string    `json:"by"`
	Approved bool      `json:"approved"`
	Reason   string    `json:"reason,omitzero"`
	At       time.Time `json:"at"`
}

// Open reports whether the round can still go on.
func (r Round) Open() bool { return r.Status != Finished && r.Status != Stopped }

// Pending returns the proposal that awaits a review, or "".
func (r Round) Pending() Subject {
	switch {
	case !r.Open():
	case r.Proposal != nil && r.Proposal.Review == nil:
		return OfVersion
	case r.Recipe != nil && r.Recipe.Review == nil:
		return OfRecipe
	}
	return ""
}

// awaitsVerdict reports whether a version is approved and not yet ruled on.
func (r Round) awaitsVerdict() bool {
	return r.Proposal != nil && r.Proposal.Review != nil && r.Proposal.Review.Approved && r.Verdict == nil
}

// Outcome says in a phrase what has become of the round's version.
func (r Round) Outcome() string {
	switch p := r.Proposal; {
	case p == nil && r.Open():
		return "no proposal yet"
	case p == nil:
		return "nothing proposed"
	case p.Review == nil:
		return "not reviewed"
	case !p.Review.Approved:
		return "rejected: " + p.Review.Reason
	case r.Verdict == nil:
		return "approved, and not yet evaluated"
	case r.Verdict.Kept:
		return "kept: " + r.Verdict.Reason
	}
	return "rolled back: " + r.Verdict.Reason
}

func view(_ int, row checkpoint.Thread, at *graph.Snapshot[state]) Round {
	r := at.State.Round.Get()
	notes := jobs.NotesOf(row)
	r.Waiting, r.Trouble = notes.Waiting, notes.Trouble
	r.Spent = at.State.Messages.Usage().Cost // [Improver.History] adds its runs
	switch by := notes.StoppedBy; {
	case at.Status == graph.Done:
		r.Status = Finished
	case by != "":
		r.Status, r.Note = Stopped, "Stopped by "+by+"."
	case at.Status == graph.Interrupted:
		r.Status = WaitingForReview
	case row.Leased:
		r.Status = Working
	default:
		r.Status = Ready
	}
	if !r.Open() && r.awaitsVerdict() {
		r.Verdict = &Verdict{Reason: "the round ended before it was evaluated"}
	}
	return r
}
