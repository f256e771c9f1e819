package payout_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
	"github.com/superstep-go/superstep/claims/internal/payout"
)

// A reading is what someone deciding a claim takes from its prose. Items are
// named by position, and their amounts come from the claim itself.
type reading struct {
	others      money.Cents
	uncovered   []int
	electronics []int
	quantity    map[int]int
	partOf      map[int]int
	worth       map[int]money.Cents // where only the physical object is covered
	allowance   map[int]float64     // hours, for meals without receipts
}

var readings = map[string]reading{
	"CLM-1002": {others: 400_00, quantity: map[int]int{5: 4}},
	"CLM-1007": {electronics: []int{0}},
	"CLM-1008": {others: 200_00},
	"CLM-1009": {electronics: []int{0}},
	"CLM-1011": {others: 350_00, electronics: []int{2}, quantity: map[int]int{4: 4}, partOf: map[int]int{5: 1, 7: 2}},
	"CLM-1014": {others: 100_00, quantity: map[int]int{1: 3, 2: 2, 3: 2}},
	"CLM-1021": {electronics: []int{1}},
	"CLM-1022": {allowance: map[int]float64{0: 25}},
	"CLM-1201": {others: 800_00, quantity: map[int]int{2: 2, 11: 3, 13: 2}},
	"CLM-1202": {others: 2250_00, electronics: []int{1, 3, 5}, partOf: map[int]int{2: 1}, uncovered: []int{8}},
	"CLM-1203": {others: 2250_00, electronics: []int{0, 1, 2, 3}, quantity: map[int]int{9: 2}},
	"CLM-1204": {others: 998_20},
	"CLM-1205": {uncovered: []int{12, 13}},
	"CLM-1207": {others: 250_00, electronics: []int{1, 6}, worth: map[int]money.Cents{7: 32_50}},
	"CLM-1208": {others: 400_00, uncovered: []int{15}},
	"CLM-1209": {others: 500_00, uncovered: []int{15}},
	"CLM-1214": {uncovered: []int{10, 11}},
	"CLM-1215": {others: 2950_00, partOf: map[int]int{2: 1}, quantity: map[int]int{3: 2, 6: 3, 7: 2, 8: 2}},
	"CLM-1216": {others: 3100_00, electronics: []int{0, 1, 3}, partOf: map[int]int{4: 3}, quantity: map[int]int{7: 2}},
	"CLM-1217": {uncovered: []int{9, 10}},
	"CLM-1218": {others: 2069_00},
}

func (r reading) request(claim dataset.Claim) payout.Request {
	items := slices.Clone(claim.Items)
	for part, whole := range r.partOf {
		items[whole].Amount += items[part].Amount
	}
	req := payout.Request{Benefit: claim.Type, PaidByOthers: r.others}
	for i, item := range items {
		if _, joined := r.partOf[i]; joined || slices.Contains(r.uncovered, i) {
			continue
		}
		line := payout.Line{
			Description: item.Description, Amount: cmp.Or(r.worth[i], item.Amount), Kind: payout.Expense,
			Quantity: cmp.Or(r.quantity[i], 1), Nights: 1, Hours: r.allowance[i],
		}
		switch {
		case item.Category == "cash":
			line.Kind = payout.Cash
		case slices.Contains(r.electronics, i):
			line.Kind = payout.Electronics
		case claim.Type == dataset.Baggage:
			line.Kind = payout.Item
		case item.Category == "accommodation":
			line.Kind = payout.Hotel
		case line.Hours > 0:
			line.Kind = payout.MealsWithoutReceipts
		}
		req.Lines = append(req.Lines, line)
	}
	return req
}

func TestEveryApprovalByTheCoursesHandlers(t *testing.T) {
	approvals := checkApprovals(t, claimstest.Course(t), func(c dataset.Claim) payout.Request { return readings[c.ID].request(c) })
	assert.Equal(t, 28, approvals)
}
