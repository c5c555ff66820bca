package quantity

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// A signed 128-bit number has at most this many digits.
const maxDigits = 39

// Parse reads a quantity such as 500m, 1.5Gi or 1e3. It fails if the text is malformed, or if the
// value cannot be held exactly.
func Parse(text string) (Quantity, error) {
	rest, isNegative := strings.CutPrefix(text, "-")
	if !isNegative {
		rest = strings.TrimPrefix(rest, "+")
	}
	whole, rest := cutDigits(rest)
	fraction, rest := cutDigits(strings.TrimPrefix(rest, "."))
	suffix, ok := readSuffix(rest)
	if !ok || whole+fraction == "" {
		return Quantity{}, fmt.Errorf("%q is not a quantity such as 500m, 1.5Gi or 1e3", text)
	}
	nanos, ok := toNanos(whole, strings.TrimRight(fraction, "0"), suffix)
	if !ok {
		return Quantity{}, errOverflow
	}
	if isNegative {
		nanos.Neg(nanos)
	}
	return Quantity{nanos: nanos, notation: suffix.notation}, nil
}

// UnmarshalJSON reads a string or a number. For a field that may be null, use a pointer.
func (q *Quantity) UnmarshalJSON(data []byte) (err error) {
	var text string
	switch {
	case len(data) > 0 && data[0] == '"':
		if err = json.Unmarshal(data, &text); err == nil {
			*q, err = Parse(strings.TrimSpace(text))
		}
	case len(data) > 0 && strings.IndexByte("-0123456789", data[0]) >= 0:
		*q, err = parseNumber(string(data))
	default:
		err = errors.New("expected a quantity, as a string or a number")
	}
	return err
}

// parseNumber reads a float from its shortest decimal form, so that 0.1 is exactly 100m.
func parseNumber(text string) (Quantity, error) {
	if strings.ContainsAny(text, ".eE") {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return Quantity{}, errOverflow
		}
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	return Parse(text)
}

func cutDigits(text string) (digits, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return text[:len(text)-len(rest)], rest
}

// A suffix multiplies a number by a power of two and a power of ten.
type suffix struct {
	notation   notation
	powerOfTwo uint
	powerOfTen int64
}

func readSuffix(text string) (suffix, bool) {
	if step := slices.Index(decimalSuffixes, text); step >= 0 {
		return suffix{notation: decimal, powerOfTen: int64(3*step - 9)}, true
	}
	if step := slices.Index(binarySuffixes, text); step >= 0 {
		return suffix{notation: binary, powerOfTwo: uint(10 * step)}, true
	}
	exponent, err := strconv.ParseInt(text[1:], 10, 32)
	ok := err == nil && (text[0] == 'e' || text[0] == 'E')
	return suffix{notation: exponential, powerOfTen: exponent}, ok
}

// toNanos returns the value in billionths, rounded up, and whether it can be held.
func toNanos(whole, fraction string, suffix suffix) (*big.Int, bool) {
	digits := strings.TrimLeft(whole+fraction, "0")
	if len(digits) > maxDigits {
		return nil, false
	}
	nanos, _ := new(big.Int).SetString("0"+digits, 10)
	if !fits(nanos.Lsh(nanos, suffix.powerOfTwo)) {
		return nil, false
	}
	shift := suffix.powerOfTen + 9 - int64(len(fraction))
	// A longer shift has the same outcome, and its power of ten could take very long to compute.
	places := min(max(shift, -shift), maxDigits)
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(places), nil)
	if shift >= 0 {
		return nanos, fits(nanos.Mul(nanos, scale))
	}
	if _, remainder := nanos.QuoRem(nanos, scale, new(big.Int)); remainder.Sign() != 0 {
		nanos.Add(nanos, big.NewInt(1))
	}
	return nanos, true
}
