// Implements tributary/duration.h. It is a header, so that a project that does not include it
// compiles none of it. Names that start with tributary_internal are not part of the API.

#pragma once

#include <stdlib.h>
#include <string.h>

#include "../duration.h"

// The nanoseconds in a unit, or 0 if there is no such unit.
static inline int64_t tributary_internal_unit_nanos(const char *name, size_t length) {
  // The micro sign and the Greek letter mu look alike, and both are accepted.
  static const struct {
    const char *name;
    int64_t nanos;
  } units[] = {
      {"ns", 1},       {"us", 1000},      {"\u00B5s", 1000},  {"\u03BCs", 1000},
      {"ms", 1000000}, {"s", 1000000000}, {"m", 60000000000}, {"h", 3600000000000},
  };
  for (size_t at = 0; at < sizeof units / sizeof *units; at++) {
    if (strlen(units[at].name) == length && !memcmp(units[at].name, name, length)) {
      return units[at].nanos;
    }
  }
  return 0;
}

// Go scales a fraction in floating point, and ignores the digits that would take it past 2^63.
// Doing the same gives the same nanosecond.
static inline int64_t tributary_internal_fraction_nanos(const char *digits, size_t length,
                                                        int64_t unit) {
  uint64_t numerator = 0;
  double denominator = 1;
  for (size_t at = 0; at < length; at++) {
    uint64_t digit = (uint64_t)(digits[at] - '0');
    if (numerator > ((UINT64_C(1) << 63) - digit) / 10) break;
    numerator = numerator * 10 + digit;
    denominator *= 10;
  }
  return (int64_t)((double)numerator * ((double)unit / denominator));
}

// Adds up one or more terms, each a number and a unit, in nanoseconds. Gives -1 if it cannot.
static inline int64_t tributary_internal_sum_terms(const char *text) {
  if (!strcmp(text, "0")) return 0;
  int64_t total = 0;
  do {
    size_t whole_length = strspn(text, "0123456789");
    const char *fraction = text + whole_length + (text[whole_length] == '.');
    size_t places = strspn(fraction, "0123456789");
    const char *name = fraction + places;
    size_t name_length = strcspn(name, ".0123456789");
    int64_t unit = tributary_internal_unit_nanos(name, name_length);
    if (!unit || whole_length + places == 0) return -1;

    // If the number is too large, strtoull gives its maximum, and the product overflows.
    unsigned long long whole = whole_length ? strtoull(text, NULL, 10) : 0;
    int64_t nanos, part = tributary_internal_fraction_nanos(fraction, places, unit);
    if (__builtin_mul_overflow(whole, unit, &nanos) ||
        __builtin_add_overflow(total, nanos, &total) ||
        __builtin_add_overflow(total, part, &total)) {
      return -1;
    }
    text = name + name_length;
  } while (*text);
  return total;
}

static inline tributary_error tributary_duration_parse(const char *text, int64_t *nanoseconds) {
  int64_t total = text ? tributary_internal_sum_terms(text + (*text == '+' || *text == '-')) : -1;
  if (total < 0 || (total > 0 && *text == '-')) {
    return tributary_format("%s is not a duration such as 1h30m, from 0 to 292 years",
                            json_print(json_string(text)));
  }
  *nanoseconds = total;
  return NULL;
}
