package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// A table's first row is its heading.
type table [][]string

func (t table) markdown() string {
	var b strings.Builder
	for i, row := range t {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&b, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	return b.String()
}

func (r results) targetTable() table {
	t := table{{"Target", "Measure", "Result", "Bound", "Holds"}}
	for _, target := range targets {
		if value, ok := target.value(r); ok {
			bound := fmt.Sprint(target.direction, " ", target.bound)
			t = append(t, []string{target.id, target.measure, number(value), bound, verdict(target.holds(value))})
		}
	}
	return t
}

func (r results) timeTable() table {
	t := table{{"Workload", "Side", "Median", "Fastest to slowest", "Runs", "Rate"}}
	for _, w := range workloads {
		title := w.title
		for _, e := range w.entries {
			samples := r[w.name][e.side]
			if samples == nil {
				continue
			}
			times, median := metric(micros).of(samples), metric(micros).median(samples)
			t = append(t, []string{
				title, string(e.side), duration(median),
				duration(slices.Min(times)) + " to " + duration(slices.Max(times)),
				fmt.Sprint(len(times)), fmt.Sprintf("%s %ss/s", number(1e6/median), w.operation),
			})
			title = ""
		}
	}
	return t
}

func (r results) chatTable() table {
	t := table{{"W6", "Last 50 turns over first 50", "Stored over text", "Cold load"}}
	for _, s := range []side{superstep, langGraphJS} {
		if samples := r["w6"][s]; samples != nil {
			t = append(t, []string{
				string(s), number(metric(growth).median(samples)), number(metric(storage).median(samples)),
				duration(metric(loadMicros).median(samples)),
			})
		}
	}
	return t
}

func (r readings) table() table {
	t := table{{"Shape", "Work at 1×", "Time, 1× → 10×", "Growth", "Expected", "Peak memory", "Round trips"}}
	for _, s := range shapes {
		both := r[s.name]
		if both == nil {
			continue
		}
		pair := func(show func(reading) string) string {
			cells := []string{"failed", "failed"}
			for i, at := range both {
				if at.Error == "" {
					cells[i] = show(at)
				}
			}
			return strings.Join(cells, " → ")
		}
		var growth, trips string
		if both[0].Error == "" && both[1].Error == "" {
			growth = number(both[1].Micros/both[0].Micros) + "×"
		}
		if s.distance > 0 {
			trips = pair(func(at reading) string { return humanize.Commaf(at.RoundTrips) })
		}
		t = append(t, []string{
			s.name, fmt.Sprintf(s.title, humanize.Comma(int64(s.size))),
			pair(func(at reading) string { return duration(at.Micros) }),
			growth, fmt.Sprint("≤ ", s.work, "×"),
			pair(func(at reading) string { return humanize.Bytes(at.PeakBytes) }), trips,
		})
	}
	return t
}

func verdict(holds bool) string {
	if holds {
		return "yes"
	}
	return "NO"
}

// number rounds to three significant digits, and to no more than three decimals.
func number(x float64) string {
	if x < 0.0005 {
		return "0"
	}
	decimals := min(3, 2-int(math.Floor(math.Log10(x))))
	if decimals > 0 {
		return fmt.Sprintf("%.*f", decimals, x)
	}
	unit := math.Pow10(-decimals)
	return humanize.Commaf(math.Round(x/unit) * unit)
}

func duration(micros float64) string {
	switch {
	case micros < 1e3:
		return number(micros) + " µs"
	case micros < 1e6:
		return number(micros/1e3) + " ms"
	}
	return number(micros/1e6) + " s"
}
