"""Durations, as Go and Kubernetes write them."""

import json
import re
from datetime import timedelta

from . import PluginError

__all__ = ["parse_duration"]

# Go's durations are a signed 64-bit number of nanoseconds, which has at most 19 digits.
_LIMIT = 2**63
_MAX_DIGITS = 19

_UNIT_NANOS = {
    "ns": 1,
    "us": 10**3,
    # The micro sign and the Greek letter mu look alike, and both are accepted.
    "\u00b5s": 10**3,
    "\u03bcs": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_TERM = re.compile(r"([0-9]*)\.?([0-9]*)([^0-9.]*)")


def parse_duration(text: str) -> timedelta:
    """Parses a duration such as `90s`, `1.5h` or `1h30m`, rounded down to whole microseconds.

    The units are `ns`, `us` or `µs`, `ms`, `s`, `m` and `h`. Raises PluginError if the text is not
    a duration, or if the duration is negative or longer than about 292 years.
    """
    if isinstance(text, str):
        nanos = _sum_terms(text[1:] if text.startswith(("+", "-")) else text)
        if nanos is not None and nanos < (1 if text.startswith("-") else _LIMIT):
            return timedelta(microseconds=nanos // 1000)
    quoted = json.dumps(text, ensure_ascii=False)
    raise PluginError(f"{quoted} is not a duration such as 1h30m, from 0 to 292 years")


def _sum_terms(text: str) -> int | None:
    """Adds up one or more terms, each a number and a unit, in nanoseconds."""
    if text == "0":
        return 0
    total = 0
    for term in _TERM.finditer(text):
        whole, fraction, name = term.groups()
        digits, unit = whole.lstrip("0"), _UNIT_NANOS.get(name)
        if unit is None or not (whole or fraction) or len(digits) > _MAX_DIGITS:
            break
        total += int(digits or "0") * unit + _fraction_nanos(fraction, unit)
        if term.end() == len(text):
            return total
    return None


def _fraction_nanos(digits: str, unit: int) -> int:
    # Go scales a fraction in floating point, and ignores the digits that would take it past 2^63.
    # Doing the same gives the same nanosecond.
    numerator, denominator = 0, 1.0
    for digit in digits:
        longer = numerator * 10 + int(digit)
        if longer > _LIMIT:
            break
        numerator = longer
        denominator *= 10
    return int(numerator * (unit / denominator))
