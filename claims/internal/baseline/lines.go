package baseline

import (
	"regexp"
	"slices"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/claims/internal/payout"
)

var (
	knockOn    = words(`missed|wages|earnings|lost (?:pay|income)`)
	home       = words(`home`)
	mayBeLater = words(`follow-up`)
	device     = words(`(?:smart|i|mobile )?phone|tablet|ipad|laptop|macbook|camera|lens|e-?reader|kindle|smartwatch`)
	accessory  = words(`charger|case|cable|bag|strap|drone`)
	noReceipts = words(`(?:no|without|not) [\w ]*receipts?|receipts? (?:\w+ )?(?:lost|missing)`)
	sets       = []*regexp.Regexp{words(`camera|lens`), words(`suit`), words(`golf clubs?`)}
)

// lines chooses the covered lines, and refers a claim whose documents do not bear them out.
func (f *file) lines() *decision {
	categories := benefits[f.claim.Type].categories
	f.payout.Benefit = f.claim.Type
	for _, item := range f.claim.Items {
		covered := slices.Contains(categories, item.Category) || categories == nil && item.Category != "other"
		afterTrip := f.claim.Type == dataset.EmergencyMedical && home.MatchString(item.Description)
		switch {
		case knockOn.MatchString(item.Description), afterTrip, !covered && f.claim.Type == dataset.BaggageDelay:
			f.dropped++
			continue
		case !covered, mayBeLater.MatchString(item.Description):
			return refer(manual(2), "It is unclear whether every line is covered.")
		}
		line := f.line(item)
		if !f.proven(item, line) {
			return refer(manual(8), "No document shows the "+item.Amount.String()+" claimed on one of the lines.")
		}
		f.add(line)
	}
	if len(f.payout.Lines) == 0 {
		return decline(wording(benefits[f.claim.Type].section), "The benefit covers none of the lines claimed.")
	}
	return nil
}

func (f *file) line(item dataset.Item) agent.LineArgs {
	line := agent.LineArgs{Description: item.Description, Amount: item.Amount.Dollars(), Kind: payout.Expense, Quantity: 1}
	switch belonging, delay := f.claim.Type == dataset.Baggage, f.claim.Type == dataset.TripDelay; {
	case belonging && item.Category == "cash":
		line.Kind = payout.Cash
	case belonging && device.MatchString(item.Description) && !accessory.MatchString(item.Description):
		line.Kind, line.Quantity = payout.Electronics, count(item.Description, quantity)
	case belonging:
		line.Kind, line.Quantity = payout.Item, count(item.Description, quantity)
	case delay && item.Category == "accommodation":
		line.Kind, line.Nights = payout.Hotel, count(item.Description, nights)
	case delay && item.Category == "meals" && noReceipts.MatchString(item.Description):
		line.Kind, line.Hours = payout.MealsWithoutReceipts, f.hours
	}
	return line
}

// proven reports whether a line needs no proof, or a document shows its
// amount, its unit price or the claim's total.
func (f *file) proven(item dataset.Item, line agent.LineArgs) bool {
	each := item.Amount / money.Cents(line.Quantity)
	if line.Kind == payout.Cash || line.Kind == payout.MealsWithoutReceipts ||
		f.claim.Type == dataset.Baggage && each <= 100*money.Dollar {
		return true
	}
	return slices.ContainsFunc(amounts(f.documents()), func(shown money.Cents) bool {
		return shown == item.Amount || shown == each || shown == f.claim.AmountClaimed
	})
}

// add joins a line to an earlier part of the same set, or else appends it.
func (f *file) add(line agent.LineArgs) {
	for _, set := range sets {
		for i, part := range f.payout.Lines {
			if f.claim.Type == dataset.Baggage && part.Kind == line.Kind && set.MatchString(part.Description) && set.MatchString(line.Description) {
				f.payout.Lines[i].Description += " with " + line.Description
				f.payout.Lines[i].Amount += line.Amount
				return
			}
		}
	}
	f.payout.Lines = append(f.payout.Lines, line)
}

var repaid = words(`reimburs\w+|refunded|refund of|settlement|compensat\w+|credit of|travel credit|voucher|(?:has|have) (?:already )?paid|paid (?:\$[\d,.]+ to )?(?:you|me|us|the (?:passenger|member|patient|customer|guest))`)

// paidByOthers looks for a refund or a settlement. The story often repeats a
// document, so an amount counts once.
func (f *file) paidByOthers() *decision {
	var paid []money.Cents
	for _, sentence := range affirming(f.everything(), repaid) {
		found := amounts(sentence)
		if len(found) > 1 || len(found) == 1 && !f.told.subtractOthers {
			return refer(manual(6), "Another party seems to have paid toward this loss, and the amount needs checking.")
		}
		paid = append(paid, found...)
	}
	slices.Sort(paid)
	for _, amount := range slices.Compact(paid) {
		f.payout.PaidByOthers += amount.Dollars()
	}
	return nil
}
