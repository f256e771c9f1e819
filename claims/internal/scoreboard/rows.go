package scoreboard

import (
	"fmt"
	"math"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/money"
)

// A Row is one measure in words, for a table.
type Row struct{ Label, Value, Interval string }

// Rows returns the measures for people to read, always the same ones in the same order.
func (s Scores) Rows() []Row {
	figure := func(v float64) string { return fmt.Sprintf("%.2f", v) }
	dollars := func(v float64) string {
		return strings.TrimSuffix((money.Cents(math.Round(v)) * money.Dollar).String(), ".00")
	}
	row := func(label string, m *Measure, format func(float64) string) Row {
		if m == nil {
			return Row{label, "n/a", ""}
		}
		return Row{label, format(m.Value), format(m.Low) + " to " + format(m.High)}
	}
	return []Row{
		row("Accuracy", s.Accuracy, figure),
		row("Decision accuracy", s.DecisionAccuracy, figure),
		row("Kappa", s.Kappa, figure),
		row("Straight-through", s.StraightThrough, figure),
		row("Precision", s.Precision, figure),
		row("Recall", s.Recall, figure),
		row("Cost of mistakes", s.CostOfMistakes, dollars),
		row("Judge's grade (0-3)", s.Grade, figure),
		row("Needed fact found", s.FactFound, figure),
		{"Cost per claim", fmt.Sprintf("$%.4f", s.CostPerClaim), ""},
		{"Seconds per claim", figure(s.SecondsPerClaim), ""},
		{"Slowest claim", fmt.Sprintf("%s, %.2f s", s.Slowest, s.SlowestSeconds), ""},
	}
}
