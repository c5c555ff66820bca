"""Kubernetes quantities, with exact arithmetic."""

import json
import re
from enum import IntEnum
from functools import total_ordering

from . import PluginError

__all__ = ["Quantity"]

_NANOS_PER_UNIT = 10**9
# Every SDK has the range of a signed 128-bit number of billionths, which has at most 39 digits.
_LIMIT = 2**127
_MAX_DIGITS = 39
_OVERFLOW = "the quantity is too large or too long to hold exactly"

# From 10^-9 upwards, in steps of 10^3.
_DECIMAL_SUFFIXES = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")
# From 1 upwards, in steps of 2^10.
_BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")

_NUMBER = re.compile(r"([+-]?)([0-9]*)\.?([0-9]*)")
_EXPONENT = re.compile(r"[eE]([+-]?)0*([0-9]{1,10})")
# This is Unicode's white space. By default, `str.strip` also removes four control characters.
_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


class _Notation(IntEnum):
    """A sum is printed in the greatest notation among its terms."""

    EXPONENT = 0
    DECIMAL = 1
    BINARY = 2


@total_ordering
class Quantity:
    """An amount such as `500m`, `1.5Gi` or `1e3`, held exactly in billionths, up to about 10^29.

    Anything finer is rounded away from zero. Quantities add, subtract and compare by value, and
    `sum(terms, Quantity())` adds many. `str` gives the canonical form to put into a status, and
    `float` a number for ratios. A malformed value or an overflow raises PluginError.
    """

    __slots__ = ("_nanos", "_notation")

    def __init__(self, value: str | float = 0) -> None:
        """Reads a string or a number, as an object's field may hold either."""
        if isinstance(value, str):
            self._nanos, self._notation = _parse(value.strip(_SPACE))
        elif isinstance(value, bool) or not isinstance(value, int | float):
            raise PluginError("expected a quantity, as a string or a number")
        elif isinstance(value, int):
            self._nanos, self._notation = _checked(value * _NANOS_PER_UNIT), _Notation.DECIMAL
        else:
            # A float is read from its shortest decimal form, so that 0.1 is exactly 100m.
            self._nanos, self._notation = _parse(str(value))[0], _Notation.DECIMAL

    def __add__(self, other: "Quantity") -> "Quantity":
        if not isinstance(other, Quantity):
            return NotImplemented
        return self._combine(other, self._nanos + other._nanos)

    def __sub__(self, other: "Quantity") -> "Quantity":
        if not isinstance(other, Quantity):
            return NotImplemented
        return self._combine(other, self._nanos - other._nanos)

    def _combine(self, other: "Quantity", nanos: int) -> "Quantity":
        result = Quantity()
        result._nanos = _checked(nanos)
        notations = (term._notation for term in (self, other) if term)
        result._notation = max(notations, default=_Notation.DECIMAL)
        return result

    def __eq__(self, other: object) -> bool:
        return self._nanos == other._nanos if isinstance(other, Quantity) else NotImplemented

    def __lt__(self, other: "Quantity") -> bool:
        return self._nanos < other._nanos if isinstance(other, Quantity) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._nanos)

    def __bool__(self) -> bool:
        return self._nanos != 0

    def __float__(self) -> float:
        return float(self._nanos) / _NANOS_PER_UNIT

    def __repr__(self) -> str:
        return f"Quantity('{self}')"

    def __str__(self) -> str:
        """An integer with the largest suffix that loses nothing."""
        if not self:
            return "0"
        units, remainder = divmod(self._nanos, _NANOS_PER_UNIT)
        if self._notation is _Notation.BINARY and remainder == 0 and abs(units) >= 1024:
            mantissa, steps = _divide_out(units, 1024, len(_BINARY_SUFFIXES) - 1)
            return f"{mantissa}{_BINARY_SUFFIXES[steps]}"
        if self._notation is _Notation.EXPONENT:
            mantissa, steps = _divide_out(self._nanos, 1000, _MAX_DIGITS)
            exponent = 3 * steps - 9
            return f"{mantissa}e{exponent}" if exponent else str(mantissa)
        mantissa, steps = _divide_out(self._nanos, 1000, len(_DECIMAL_SUFFIXES) - 1)
        return f"{mantissa}{_DECIMAL_SUFFIXES[steps]}"


def _parse(text: str) -> tuple[int, _Notation]:
    number = _NUMBER.match(text)
    suffix = _read_suffix(text[number.end() :]) if number else None
    if not number or not suffix or not (number[2] or number[3]):
        quoted = json.dumps(text, ensure_ascii=False)
        raise PluginError(f"{quoted} is not a quantity such as 500m, 1.5Gi or 1e3")
    sign, whole, fraction = number.groups()
    notation, factor, exponent = suffix
    magnitude = _to_nanos(whole, fraction.rstrip("0"), factor, exponent)
    return -magnitude if sign == "-" else magnitude, notation


def _read_suffix(suffix: str) -> tuple[_Notation, int, int] | None:
    """A suffix's notation, and what it multiplies by: a factor and a power of ten."""
    if suffix in _DECIMAL_SUFFIXES:
        return _Notation.DECIMAL, 1, 3 * _DECIMAL_SUFFIXES.index(suffix) - 9
    if suffix in _BINARY_SUFFIXES:
        return _Notation.BINARY, 1 << 10 * _BINARY_SUFFIXES.index(suffix), 0
    if found := _EXPONENT.fullmatch(suffix):
        exponent = int(found[1] + found[2])
        if -(2**31) <= exponent < 2**31:
            return _Notation.EXPONENT, 1, exponent
    return None


def _to_nanos(whole: str, fraction: str, factor: int, exponent: int) -> int:
    """`whole.fraction * factor * 10^exponent` in billionths, rounded up."""
    digits = (whole + fraction).lstrip("0")
    if len(digits) > _MAX_DIGITS:
        raise PluginError(_OVERFLOW)
    mantissa = _checked(int(digits or "0") * factor)
    shift = exponent + 9 - len(fraction)
    # A longer shift has the same outcome, and its power of ten could take very long to compute.
    scale: int = 10 ** min(abs(shift), _MAX_DIGITS)
    return _checked(mantissa * scale) if shift >= 0 else (mantissa + scale - 1) // scale


def _checked(value: int) -> int:
    if not -_LIMIT <= value < _LIMIT:
        raise PluginError(_OVERFLOW)
    return value


def _divide_out(value: int, base: int, limit: int) -> tuple[int, int]:
    """Divides by `base` while that is exact, at most `limit` times, and counts the divisions."""
    steps = 0
    while steps < limit and value % base == 0:
        value //= base
        steps += 1
    return value, steps
