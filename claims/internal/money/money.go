// Package money counts US dollars in whole cents, so that sums are exact.
package money

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Cents is an amount of US dollars, in cents. In JSON it is a number of dollars.
type Cents int64

const (
	// Dollar is one dollar: 350 * Dollar is $350.
	Dollar Cents = 100
	// Max is the largest amount accepted from outside. It keeps sums far from overflowing.
	Max = 1_000_000_000 * Dollar
)

// FromDollars rounds dollars to the cent. It refuses amounts beyond [Max].
func FromDollars(dollars float64) (Cents, error) {
	if math.IsNaN(dollars) || math.Abs(dollars) > Max.Dollars() {
		return 0, fmt.Errorf("%g is beyond the largest amount, %s", dollars, Max)
	}
	return Cents(math.Round(dollars * 100)), nil
}

// Dollars is for display and for arguments to a model's tools, not for arithmetic.
func (c Cents) Dollars() float64 { return float64(c) / 100 }

// String formats c as $1,250.00 or -$50.00.
func (c Cents) String() string {
	if c < 0 {
		return "-" + (-c).String()
	}
	whole := strconv.FormatInt(int64(c/Dollar), 10)
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	return fmt.Sprintf("$%s.%02d", whole, int64(c%Dollar))
}

// MarshalJSON writes dollars with two decimals.
func (c Cents) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, c.Dollars(), 'f', 2, 64), nil
}

// UnmarshalJSON reads a number of dollars and refuses fractions of a cent.
func (c *Cents) UnmarshalJSON(text []byte) error {
	dollars, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return errors.New("want a plain number of dollars, such as 12.50")
	}
	cents, err := FromDollars(dollars)
	if err != nil {
		return err
	}
	if cents.Dollars() != dollars {
		return fmt.Errorf("%s has more than two decimals", text)
	}
	*c = cents
	return nil
}
