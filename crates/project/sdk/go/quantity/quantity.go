// Package quantity has Kubernetes quantities, with exact arithmetic.
package quantity

import (
	"errors"
	"fmt"
	"math"
	"math/big"
)

// A Quantity is an amount such as 500m, 1.5Gi or 1e3, held exactly in billionths, up to about
// 10^29. Anything finer is rounded away from zero.
//
// The zero value is zero. A Quantity unmarshals from a JSON string or number, and prints and
// marshals in canonical form.
type Quantity struct {
	_        [0]func() // Forbids ==, which would compare the pointers.
	nanos    *big.Int  // Copies share it, so it is never changed. Nil stands for zero.
	notation notation
}

// A sum is printed in the greatest notation among its terms.
type notation int

const (
	exponential notation = iota
	decimal
	binary
)

const nanosPerUnit = 1_000_000_000

var (
	// From 10^-9 upwards, in steps of 10^3.
	decimalSuffixes = []string{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"}
	// From 1 upwards, in steps of 2^10.
	binarySuffixes = []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}

	errOverflow = errors.New("the quantity is too large or too long to hold exactly")
)

// FromInt returns a whole number of units.
func FromInt(units int64) Quantity {
	nanos := big.NewInt(units)
	return Quantity{nanos: nanos.Mul(nanos, big.NewInt(nanosPerUnit)), notation: decimal}
}

// Sum returns the sum of the terms, which is zero when there are none. It fails on overflow.
func Sum(terms ...Quantity) (total Quantity, err error) {
	for _, term := range terms {
		if total, err = total.Add(term); err != nil {
			break
		}
	}
	return total, err
}

// Add returns q + other. It fails on overflow.
func (q Quantity) Add(other Quantity) (Quantity, error) {
	return q.combine(other, new(big.Int).Add(q.value(), other.value()))
}

// Sub returns q - other. It fails on overflow.
func (q Quantity) Sub(other Quantity) (Quantity, error) {
	return q.combine(other, new(big.Int).Sub(q.value(), other.value()))
}

// Cmp returns -1, 0 or 1 if q is less than, equal to or greater than other.
func (q Quantity) Cmp(other Quantity) int { return q.value().Cmp(other.value()) }

// Float64 returns the nearest float, for ratios.
func (q Quantity) Float64() float64 {
	nanos, _ := q.value().Float64()
	return nanos / nanosPerUnit
}

// String returns the canonical form: an integer with the largest suffix that loses nothing.
func (q Quantity) String() string {
	if q.value().Sign() == 0 {
		return "0"
	}
	units, remainder := new(big.Int).QuoRem(q.nanos, big.NewInt(nanosPerUnit), new(big.Int))
	switch {
	case q.notation == binary && remainder.Sign() == 0 && units.CmpAbs(big.NewInt(1024)) >= 0:
		mantissa, steps := divideOut(units, 1024, len(binarySuffixes)-1)
		return mantissa + binarySuffixes[steps]
	case q.notation == exponential:
		mantissa, steps := divideOut(q.nanos, 1000, math.MaxInt)
		if exponent := 3*steps - 9; exponent != 0 {
			return fmt.Sprintf("%se%d", mantissa, exponent)
		}
		return mantissa
	default:
		mantissa, steps := divideOut(q.nanos, 1000, len(decimalSuffixes)-1)
		return mantissa + decimalSuffixes[steps]
	}
}

// MarshalJSON returns the canonical form as a string.
func (q Quantity) MarshalJSON() ([]byte, error) { return []byte(`"` + q.String() + `"`), nil }

func (q Quantity) value() *big.Int {
	if q.nanos == nil {
		return new(big.Int)
	}
	return q.nanos
}

func (q Quantity) combine(other Quantity, nanos *big.Int) (Quantity, error) {
	if !fits(nanos) {
		return Quantity{}, errOverflow
	}
	result := Quantity{nanos: nanos}
	for _, term := range []Quantity{q, other} {
		if term.value().Sign() != 0 {
			result.notation = max(result.notation, term.notation)
		}
	}
	return result, nil
}

// fits reports whether the value is a signed 128-bit number, which is the range in every SDK.
func fits(value *big.Int) bool {
	if value.Sign() < 0 {
		value = new(big.Int).Not(value)
	}
	return value.BitLen() < 128
}

// divideOut divides by base while that is exact, at most limit times, and counts the divisions.
func divideOut(value *big.Int, base int64, limit int) (mantissa string, steps int) {
	for ; steps < limit; steps++ {
		quotient, remainder := new(big.Int).QuoRem(value, big.NewInt(base), new(big.Int))
		if remainder.Sign() != 0 {
			break
		}
		value = quotient
	}
	return value.String(), steps
}
