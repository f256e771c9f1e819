package baseline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/dataset"
)

type decision = agent.DecisionArgs

func refer(section, reason string) *decision {
	return &decision{Decision: dataset.Refer, Section: section, Reason: reason + " A claims handler will look at this claim."}
}

func decline(section, reason string) *decision {
	return &decision{Decision: dataset.Decline, Section: section, Reason: reason + " We are sorry that we cannot pay this claim."}
}

func lacks(paper string) *decision { return refer(manual(5), "The file lacks "+paper+".") }

func wording(section int) string { return fmt.Sprint("Policy wording, section ", section) }
func manual(section int) string  { return fmt.Sprint("Claims manual, section ", section) }

// A rule returns a decision to decline or refer, or nil to go on.
type rule func(*file) *decision

// benefits gives each benefit's section, its own rule, and the categories of
// line that it covers. No categories means any but "other".
var benefits = map[dataset.Benefit]struct {
	section    int
	rule       rule
	categories []string
}{
	dataset.TripCancellation: {2, (*file).cancellation, []string{"trip_cost", "accommodation", "transport", "fee"}},
	dataset.TripInterruption: {2, (*file).cancellation, []string{"trip_cost", "accommodation", "transport", "fee", "rebooking"}},
	dataset.TripDelay:        {3, (*file).tripDelay, []string{"accommodation", "meals", "transport", "rebooking"}},
	dataset.BaggageDelay:     {4, (*file).baggageDelay, []string{"clothing", "toiletries"}},
	dataset.Baggage:          {5, (*file).baggage, nil},
	dataset.Passport:         {6, func(*file) *decision { return nil }, []string{"document_fees", "fee", "transport"}},
	dataset.EmergencyMedical: {7, (*file).medical, []string{"medical"}},
}

// assess returns the first rule's decision. If there is none, the claim is
// covered and f.payout holds what to calculate.
func (f *file) assess() *decision {
	benefit, known := benefits[f.claim.Type]
	if !known {
		return refer(manual(2), "The kind of claim is unknown.")
	}
	for _, rule := range []rule{
		(*file).asTold, (*file).frequent, (*file).inTime, (*file).excluded, benefit.rule, (*file).lines, (*file).paidByOthers,
	} {
		if d := rule(f); d != nil {
			return d
		}
	}
	return nil
}

var doubt = words(`refer|investigat\w+|declin\w+|reject\w*|fraud\w*`)

func (f *file) asTold() *decision {
	if limit := f.told.referAbove; limit != nil && f.claim.AmountClaimed > *limit {
		return refer(manual(2), fmt.Sprintf("The claim is for more than %s.", *limit))
	}
	for line := range strings.Lines(f.note) {
		if parseInstructions(line) == (instructions{}) && says(line, doubt) {
			return refer(manual(2), "A senior handler has asked for a closer look.")
		}
	}
	return nil
}

func (f *file) frequent() *decision {
	review := f.cover.Company.RepeatClaimReview
	filings := 1
	for _, earlier := range f.history.PreviousClaims {
		if earlier.FiledOn >= f.claim.SubmittedOn.Add(-review.WithinMonths, 0) {
			filings++
		}
	}
	if f.told.checkHistory && filings >= review.Claims {
		return refer(manual(9), fmt.Sprintf("This makes %d claims filed within %d months, which we always review.", filings, review.WithinMonths))
	}
	return nil
}

var lateness = words(`delay\w*|late`)

func (f *file) inTime() *decision {
	day, trip, window := f.claim.IncidentDate, f.cover.Policy.Trip, f.cover.Company.FilingWindowDays
	switch {
	case f.claim.SubmittedOn > day.Add(0, window):
		return decline(wording(11), fmt.Sprintf("The claim was filed more than %d days after the incident.", window))
	case day < f.cover.Policy.PurchasedOn:
		return decline(wording(9), "The incident came before the policy was bought.")
	case day > trip.ReturnsOn && says(f.everything(), lateness):
		return refer(wording(9), "The incident came after the return date, but a late return may have extended the cover.")
	case day > trip.ReturnsOn, day < trip.DepartsOn && f.claim.Type != dataset.TripCancellation:
		return decline(wording(9), "The incident falls outside the dates of the trip.")
	}
	return nil
}

var (
	excludedCause = words(`drunk|intoxicat\w+|blood alcohol|arrested|illegal\w*|riots?|unrest|war|nuclear`)
	foreseeable   = words(`hurricane|typhoon|cyclone|tropical storm|strikes?`)
)

func (f *file) excluded() *decision {
	const warningDays = 30 // storms and strikes are seldom announced earlier
	switch {
	case says(f.everything(), excludedCause):
		return refer(wording(9), "The file mentions something that may fall under a general exclusion.")
	case says(f.everything(), foreseeable) && f.cover.Policy.PurchasedOn.Add(0, warningDays) >= f.claim.IncidentDate:
		return refer(wording(9), "The storm or strike may have been public before the policy was bought.")
	}
	return nil
}

var (
	illness      = words(`ill|illness|sick\w*|injur\w+|died|death|passed away|funeral|hospital\w*|surge\w+|doctor|physician`)
	notClose     = words(`friend|colleague|neighbou?r|cousin|aunt|uncle|niece|nephew|in-law|dog|cat|pet|vet|veterinar\w+`)
	summons      = words(`jury|juror|subpoena\w*`)
	otherGrounds = words(`weather|storm|hurricane|typhoon|snow\w*|blizzard|earthquake|volcan\w+|\w*fire|flood\w*|laid off|layoffs?|redundan\w+|dismiss\w+|terminat\w+|job`)
	refunds      = words(`\w*refund\w*`)
)

func (f *file) cancellation() *decision {
	certified := f.documents("physician_statement", "medical_record") != ""
	switch {
	case says(f.documents(), summons):
	case says(f.everything(), notClose):
		return refer(wording(2), "It is unclear whether the person concerned is a traveler or a close relative.")
	case certified:
	case says(f.everything(), illness), says(f.claim.Story, summons):
		return lacks("a doctor's statement or other proof of the reason")
	case says(f.everything(), otherGrounds):
		return refer(wording(2), "The reason may be covered, on conditions that need checking.")
	default:
		return decline(wording(2), "The reason is none of the five grounds that the policy covers.")
	}
	if !refunds.MatchString(f.documents()) {
		return lacks("evidence of what was refunded")
	}
	return nil
}

var (
	coveredCause = words(`mechanical|technical|fault|engine|crew|cancell?ed|cancellation|weather|\w*storms?|fog|snow\w*|ice|winds?|strike`)
	homeward     = words(`return (?:flight|leg|journey)|homeward|(?:flew|flight|way|journey|got|arrived) home`)
)

func (f *file) tripDelay() *decision {
	if d := f.waited(f.cover.Plan.TripDelayWaitingHours, wording(3)); d != nil {
		return d
	}
	if !says(f.documents("carrier_report"), coveredCause) {
		return lacks("a carrier's report that gives a covered cause")
	}
	return nil
}

func (f *file) baggageDelay() *decision {
	if says(f.everything(), homeward) {
		if f.claim.IncidentDate < f.cover.Policy.Trip.ReturnsOn {
			return refer(wording(4), "It is unclear on which leg the bag was delayed.")
		}
		return decline(wording(4), "The bag was delayed on the homeward leg, which the benefit does not cover.")
	}
	return f.waited(f.cover.Plan.BaggageDelayWaitingHours, wording(4))
}

// waited compares the carrier's figure for the delay with the plan's waiting time.
func (f *file) waited(hours int, section string) *decision {
	reported := durations(f.documents("carrier_report"))
	switch {
	case len(reported) == 0:
		return lacks("a carrier's report that states the length of the delay")
	case slices.Max(reported) < float64(hours):
		return decline(section, fmt.Sprintf("By the carrier's clock the delay was shorter than the plan's waiting time of %d hours.", hours))
	case slices.Min(reported) < float64(hours):
		return refer(section, "The carrier's report gives more than one length of time.")
	}
	f.hours = slices.Max(reported)
	return nil
}

var (
	unattended = words(`unattended|(?:back|front|passenger|rear|car) seat`)
	leftBehind = words(`left (?:my|our|it|them|the)`)
	lockedAway = words(`trunk|glovebox|glove compartment|hotel room|safe`)
	wear       = words(`wear and tear|worn out|moths?|vermin|rats?|mice|mouse|insects?|termites?|(?:my|our) (?:dog|cat|pet)`)
	theft      = words(`stolen|stole|theft|thief|thieves|robbed|snatch\w*|pickpocket\w*|burgl\w+`)
	wildAnimal = words(`wild \w+`)
)

func (f *file) baggage() *decision {
	all, police := f.everything(), f.documents("police_report")
	reported := dates(police, f.claim.IncidentDate)
	switch {
	case says(all, unattended):
		return decline(wording(5), "The belongings were left unattended.")
	case says(all, wear):
		return decline(wording(5), "Wear, and damage by vermin, insects or pets, is not covered.")
	case says(all, leftBehind) && !says(all, lockedAway):
		return refer(wording(5), "It is unclear whether the belongings were left unattended.")
	case says(all, wildAnimal):
	case f.documents("police_report", "carrier_report", "repair_report") == "":
		return lacks("a police, carrier or repair report")
	case says(all, theft) && !says(police, theft):
		return lacks("a police report of the theft")
	case len(reported) > 0 && slices.Max(reported) > f.claim.IncidentDate.Add(0, 1):
		return refer(wording(5), "The theft may not have been reported within 24 hours.")
	}
	return nil
}

var (
	adventure   = words(`bungee|skydiv\w+|paraglid\w+|heli-?ski\w*|roped`)
	byDegree    = words(`scuba|div(?:e|es|ing)|raft\w*|climb\w*`)
	longerStory = words(`known|history of|chronic|previous|recurr\w+|pre-existing|dose|(?:weeks|months) ago`)
	same        = words(`same`)
)

func (f *file) medical() *decision {
	policy, records := f.cover.Policy, f.documents("medical_record", "physician_statement")
	if records == "" {
		return lacks("the medical records")
	}
	if !policy.Has(dataset.AdventureSports) {
		if says(records, adventure) {
			return decline(wording(7), "The injury came from an adventure sport, and the policy lacks that add-on.")
		}
		if says(f.everything(), adventure) || says(f.everything(), byDegree) {
			return refer(wording(8), "The activity may count as an adventure sport.")
		}
	}
	if policy.Has(dataset.PreExistingWaiver) {
		return nil
	}
	days := f.cover.Company.LookBackDays
	inLookBack := func(d dataset.Date) bool { return d >= policy.PurchasedOn.Add(0, -days) && d < policy.PurchasedOn }
	if !says(records, longerStory) && !slices.ContainsFunc(dates(records, f.claim.IncidentDate), inLookBack) {
		return nil
	}
	if slices.ContainsFunc(dates(strings.Join(affirming(records, same), "\n"), f.claim.IncidentDate), inLookBack) {
		return decline(wording(7), fmt.Sprintf("The records show the same condition in the %d days before the policy was bought, so it is pre-existing.", days))
	}
	return refer(wording(7), "The records mention an earlier condition, which may be pre-existing.")
}

// documents joins the documents of the given types, or all of them.
func (f *file) documents(types ...string) string {
	var text strings.Builder
	for _, doc := range f.claim.Documents {
		if len(types) == 0 || slices.Contains(types, doc.Type) {
			text.WriteString(doc.Content + "\n")
		}
	}
	return text.String()
}

func (f *file) everything() string { return f.claim.Story + "\n" + f.documents() }
