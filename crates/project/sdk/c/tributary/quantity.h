// Kubernetes quantities, with exact arithmetic.

#pragma once

#include "../tributary.h"

// An amount such as 500m, 1.5Gi or 1e3, held exactly in billionths, up to about 10^29. Anything
// finer is rounded away from zero. Initialize it with {0} for zero. Its members are private.
typedef struct {
  __int128 nanos;
  int notation;
} tributary_quantity;

// These fail for a malformed value, and for one that cannot be held exactly. The second reads a
// string or a number, as an object's field may hold either.
static inline tributary_error tributary_quantity_parse(const char *text,
                                                       tributary_quantity *quantity);
static inline tributary_error tributary_quantity_from_json(const json *value,
                                                           tributary_quantity *quantity);

// These change the total, or fail on overflow and leave it as it is.
static inline tributary_error tributary_quantity_add(tributary_quantity *total,
                                                     tributary_quantity term);
static inline tributary_error tributary_quantity_subtract(tributary_quantity *total,
                                                          tributary_quantity term);

// Gives -1, 0 or 1 if the first is less than, equal to or greater than the second.
static inline int tributary_quantity_compare(tributary_quantity first, tributary_quantity second);

// The nearest double, for ratios.
static inline double tributary_quantity_to_double(tributary_quantity quantity);

// The canonical form, as a new string: an integer with the largest suffix that loses nothing.
static inline char *tributary_quantity_format(tributary_quantity quantity);

#include "internal/quantity.h"
