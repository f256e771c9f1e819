package schema

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"reflect"
	"strconv"
	"strings"
)

// The JSON package takes the standard library's Number for a plain string.
var numberType = reflect.TypeFor[stdjson.Number]()

// A decimal is a number's exact value: 0.digits times ten to the power of exponent.
// Its digits neither begin nor end with 0, so equal numbers are equal decimals.
type decimal struct {
	negative bool
	digits   string
	exponent int64
}

// parseDecimal reads a JSON number.
func parseDecimal(number string) decimal {
	unsigned, negative := strings.CutPrefix(number, "-")
	mantissa, power, _ := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return decimal{}
	}
	exponent, _ := strconv.ParseInt(cmp.Or(power, "0"), 10, 32) // at the limit if it is huge
	return decimal{negative, strings.TrimRight(digits, "0"), exponent + int64(len(digits)-len(fraction))}
}

func (d decimal) whole() bool { return d.exponent >= int64(len(d.digits)) }

// SameNumber reports whether two JSON numbers have exactly the same value.
func SameNumber(a, b string) bool { return parseDecimal(a) == parseDecimal(b) }

// wholeNumber returns the digits of a JSON number, if it has no fraction and is in a float64's range.
func wholeNumber(number string) (digits string, whole bool) {
	switch d := parseDecimal(number); {
	case !d.whole() || d.exponent > 309:
		return "", false
	case d.digits == "":
		return "0", true
	default:
		digits = d.digits + strings.Repeat("0", int(d.exponent)-len(d.digits))
		if d.negative {
			digits = "-" + digits
		}
		return digits, true
	}
}

// changesAsFloat reports whether a number has another value once it has been decoded
// into a float64 and encoded again.
func changesAsFloat(number []byte) bool {
	const safeDigits = 15
	if len(number) <= safeDigits && !bytes.ContainsAny(number, "eE") {
		return false
	}
	f, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return false // the JSON package refuses it
	}
	var buffer [32]byte
	again := strconv.AppendFloat(buffer[:0], f, 'f', -1, 64)
	return !bytes.Equal(number, again) && !SameNumber(string(number), strconv.FormatFloat(f, 'e', -1, 64))
}

// losesDigits is changesAsFloat, except for what other programs write for a float64.
// C's %.17g, for one, writes 0.1 as 0.10000000000000001.
func losesDigits(number []byte) bool {
	if !changesAsFloat(number) {
		return false
	}
	const floatDigits, smallestExponent = 17, -307
	d := parseDecimal(string(number))
	return len(d.digits) > floatDigits || d.exponent < smallestExponent || d.whole() && !bytes.ContainsAny(number, "eE")
}

// hasNumber reports whether JSON holds a number that matches. It does not check the syntax.
func hasNumber(data []byte, match func(number []byte) bool) bool {
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			i = endOfString(data, i)
		case c == '-' || isDigit(c):
			start := i
			for i+1 < len(data) && (isDigit(data[i+1]) || strings.IndexByte(".eE+-", data[i+1]) >= 0) {
				i++
			}
			if match(data[start : i+1]) {
				return true
			}
		}
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// endOfString returns the index of the quote that closes the one at i.
func endOfString(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i+1:], '"')
		if n < 0 {
			return len(data)
		}
		i += n + 1
		escapes := 0
		for data[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}
