package scoreboard

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A Measure is a figure with its 95% interval: where it might lie on other
// claims of the same kind. Running the same claims again does not narrow that.
type Measure struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// share returns k of n with Wilson's interval, which holds up at 0, at 1 and for small n.
func share(k, n int) *Measure {
	if n == 0 {
		return nil
	}
	const z = 1.959964
	p, pull := float64(k)/float64(n), z*z/float64(n)
	centre, half := (p+pull/2)/(1+pull), math.Sqrt(pull*p*(1-p)+pull*pull/4)/(1+pull)
	return &Measure{Value: p, Low: max(0, centre-half), High: min(1, centre+half)}
}

// resampled returns a statistic with a bootstrap interval: the middle 95% of its
// values over sets drawn from the results. The draws are the same every time.
func resampled[T any](results []T, statistic func([]T) (value float64, defined bool)) *Measure {
	value, defined := statistic(results)
	if len(results) == 0 || !defined {
		return nil
	}
	random, drawn, values := rand.New(rand.NewPCG(1, 1)), make([]T, len(results)), []float64{value}
	for range 1000 {
		for i := range drawn {
			drawn[i] = results[random.IntN(len(results))]
		}
		if v, defined := statistic(drawn); defined {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	tail := len(values) / 40
	return &Measure{Value: value, Low: values[tail], High: values[len(values)-1-tail]}
}
