// Implements tributary/quantity.h. It is a header, so that a project that does not include it
// compiles none of it. Names that start with tributary_internal are not part of the API.

#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../quantity.h"

#define TRIBUTARY_INTERNAL_OVERFLOW "the quantity is too large or too long to hold exactly"

// These are the notations. A sum is printed in the greatest one among its terms.
enum { TRIBUTARY_INTERNAL_EXPONENT, TRIBUTARY_INTERNAL_DECIMAL, TRIBUTARY_INTERNAL_BINARY };

// A notation's suffix, or NULL after its last. Decimal suffixes go up from 10^-9 in steps of 10^3,
// and binary ones from 1 in steps of 2^10.
static inline const char *tributary_internal_suffix(int notation, int step) {
  static const char *const decimal[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E", NULL};
  static const char *const binary[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", NULL};
  return notation == TRIBUTARY_INTERNAL_BINARY ? binary[step] : decimal[step];
}

// The step of a notation's suffix, or -1.
static inline int tributary_internal_find_suffix(int notation, const char *text) {
  for (int step = 0; tributary_internal_suffix(notation, step); step++) {
    if (!strcmp(text, tributary_internal_suffix(notation, step))) return step;
  }
  return -1;
}

// A suffix multiplies a number by a factor and a power of ten.
typedef struct {
  int notation;
  int64_t factor, exponent;
} tributary_internal_scale;

static inline bool tributary_internal_read_suffix(const char *text,
                                                  tributary_internal_scale *scale) {
  int step = tributary_internal_find_suffix(TRIBUTARY_INTERNAL_DECIMAL, text);
  if (step >= 0) {
    *scale = (tributary_internal_scale){TRIBUTARY_INTERNAL_DECIMAL, 1, 3 * step - 9};
    return true;
  }
  step = tributary_internal_find_suffix(TRIBUTARY_INTERNAL_BINARY, text);
  if (step >= 0) {
    *scale = (tributary_internal_scale){TRIBUTARY_INTERNAL_BINARY, INT64_C(1) << 10 * step, 0};
    return true;
  }
  if (*text != 'e' && *text != 'E') return false;
  const char *digits = text + 1 + (text[1] == '+' || text[1] == '-');
  if (!*digits || digits[strspn(digits, "0123456789")]) return false;
  long long exponent = strtoll(text + 1, NULL, 10);
  *scale = (tributary_internal_scale){TRIBUTARY_INTERNAL_EXPONENT, 1, exponent};
  return exponent >= INT32_MIN && exponent <= INT32_MAX;
}

// Appends decimal digits to a number. False on overflow.
static inline bool tributary_internal_append_digits(__int128 *number, const char *digits,
                                                    size_t length) {
  for (size_t at = 0; at < length; at++) {
    if (__builtin_mul_overflow(*number, 10, number)) return false;
    if (__builtin_add_overflow(*number, digits[at] - '0', number)) return false;
  }
  return true;
}

// Multiplies a number that is not negative by 10^shift, and rounds up. False on overflow.
static inline bool tributary_internal_shift(__int128 *number, int64_t shift) {
  for (; shift > 0 && *number > 0; shift--) {
    if (__builtin_mul_overflow(*number, 10, number)) return false;
  }
  for (; shift < 0 && *number > 1; shift++) *number = (*number - 1) / 10 + 1;
  return true;
}

static inline tributary_error tributary_internal_not_a_quantity(const json *value) {
  return tributary_format("%s is not a quantity such as 500m, 1.5Gi or 1e3", json_print(value));
}

static inline tributary_error tributary_quantity_parse(const char *text,
                                                       tributary_quantity *quantity) {
  if (!text) return tributary_internal_not_a_quantity(NULL);
  const char *whole = text + (*text == '+' || *text == '-');
  size_t whole_length = strspn(whole, "0123456789");
  const char *fraction = whole + whole_length + (whole[whole_length] == '.');
  size_t places = strspn(fraction, "0123456789");
  tributary_internal_scale scale;
  if (whole_length + places == 0 || !tributary_internal_read_suffix(fraction + places, &scale)) {
    return tributary_internal_not_a_quantity(json_string(text));
  }
  while (places > 0 && fraction[places - 1] == '0') places--;

  __int128 nanos = 0;
  bool fits = tributary_internal_append_digits(&nanos, whole, whole_length) &&
              tributary_internal_append_digits(&nanos, fraction, places) &&
              !__builtin_mul_overflow(nanos, scale.factor, &nanos) &&
              tributary_internal_shift(&nanos, scale.exponent + 9 - (int64_t)places);
  if (!fits) return TRIBUTARY_INTERNAL_OVERFLOW;
  *quantity = (tributary_quantity){*text == '-' ? -nanos : nanos, scale.notation};
  return NULL;
}

// The length in bytes of the Unicode white space character that starts the text, or 0.
static inline size_t tributary_internal_space_length(const char *text) {
  static const char *const wide[] = {
      "\xC2\x85", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
      "\u2004",   "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200A",
      "\u2028",   "\u2029", "\u202F", "\u205F", "\u3000", NULL,
  };
  if ((unsigned char)*text < 0x80) return *text && strchr(" \t\n\v\f\r", *text);
  for (const char *const *space = wide; *space; space++) {
    if (!strncmp(text, *space, strlen(*space))) return strlen(*space);
  }
  return 0;
}

// A copy of the text, without the white space around it.
static inline char *tributary_internal_trim(const char *text) {
  for (size_t space; (space = tributary_internal_space_length(text));) text += space;
  size_t length = 0;
  for (size_t at = 0; text[at];) {
    size_t space = tributary_internal_space_length(text + at);
    at += space ? space : 1;
    if (!space) length = at;
  }
  return memcpy(calloc(length + 1, 1), text, length);
}

// Reads a double from its shortest decimal form, so that 0.1 is exactly 100m.
static inline tributary_error tributary_internal_from_double(double number,
                                                             tributary_quantity *quantity) {
  if (!isfinite(number)) return TRIBUTARY_INTERNAL_OVERFLOW;
  char text[32];
  for (int places = 0; places <= 16; places++) {
    snprintf(text, sizeof text, "%.*e", places, number);
    if (strtod(text, NULL) == number) break;
  }
  tributary_error error = tributary_quantity_parse(text, quantity);
  if (!error) quantity->notation = TRIBUTARY_INTERNAL_DECIMAL;
  return error;
}

static inline tributary_error tributary_quantity_from_json(const json *value,
                                                           tributary_quantity *quantity) {
  json_type type = json_type_of(value);
  if (type != JSON_STRING && type != JSON_NUMBER) {
    return "expected a quantity, as a string or a number";
  }
  char *printed = json_print(value);
  tributary_error error;
  if (type == JSON_NUMBER && strpbrk(printed, ".eE")) {
    error = tributary_internal_from_double(json_as_number(value, 0), quantity);
  } else if (type == JSON_NUMBER) {
    error = tributary_quantity_parse(printed, quantity);
  } else if (strstr(printed, "\\u0000")) {
    // As a C string, the text would end at the NUL, and its start might pass for a quantity.
    error = tributary_internal_not_a_quantity(value);
  } else {
    char *trimmed = tributary_internal_trim(json_as_string(value, ""));
    error = tributary_quantity_parse(trimmed, quantity);
    free(trimmed);
  }
  free(printed);
  return error;
}

static inline int tributary_internal_notation(tributary_quantity first, tributary_quantity second) {
  if (first.nanos == 0) return second.notation;
  return second.nanos != 0 && second.notation > first.notation ? second.notation : first.notation;
}

static inline tributary_error tributary_quantity_add(tributary_quantity *total,
                                                     tributary_quantity term) {
  __int128 nanos;
  if (__builtin_add_overflow(total->nanos, term.nanos, &nanos)) return TRIBUTARY_INTERNAL_OVERFLOW;
  *total = (tributary_quantity){nanos, tributary_internal_notation(*total, term)};
  return NULL;
}

static inline tributary_error tributary_quantity_subtract(tributary_quantity *total,
                                                          tributary_quantity term) {
  __int128 nanos;
  if (__builtin_sub_overflow(total->nanos, term.nanos, &nanos)) return TRIBUTARY_INTERNAL_OVERFLOW;
  *total = (tributary_quantity){nanos, tributary_internal_notation(*total, term)};
  return NULL;
}

static inline int tributary_quantity_compare(tributary_quantity first, tributary_quantity second) {
  return (first.nanos > second.nanos) - (first.nanos < second.nanos);
}

static inline double tributary_quantity_to_double(tributary_quantity quantity) {
  return (double)quantity.nanos / 1e9;
}

// Joins an integer and a suffix. printf has no conversion for 128 bits.
static inline char *tributary_internal_join(__int128 mantissa, const char *suffix) {
  char digits[40] = {0}, *start = digits + sizeof digits - 1;
  for (__int128 rest = mantissa; rest != 0; rest /= 10) {
    *--start = (char)('0' + abs((int)(rest % 10)));
  }
  return tributary_format("%s%s%s", mantissa < 0 ? "-" : "", start, suffix);
}

static inline char *tributary_quantity_format(tributary_quantity quantity) {
  if (quantity.nanos == 0) return tributary_format("0");
  __int128 mantissa = quantity.nanos, units = mantissa / 1000000000;
  int notation = quantity.notation, step = 0;
  if (notation == TRIBUTARY_INTERNAL_EXPONENT) {
    int exponent = -9;
    for (; mantissa % 1000 == 0; exponent += 3) mantissa /= 1000;
    return tributary_internal_join(mantissa, exponent ? tributary_format("e%d", exponent) : "");
  }
  bool is_whole = mantissa % 1000000000 == 0;
  if (notation == TRIBUTARY_INTERNAL_BINARY && is_whole && (units >= 1024 || units <= -1024)) {
    mantissa = units;
  } else {
    notation = TRIBUTARY_INTERNAL_DECIMAL;
  }
  int base = notation == TRIBUTARY_INTERNAL_BINARY ? 1024 : 1000;
  for (; mantissa % base == 0 && tributary_internal_suffix(notation, step + 1); step++) {
    mantissa /= base;
  }
  return tributary_internal_join(mantissa, tributary_internal_suffix(notation, step));
}
