// Conditions, as children report them and as an aggregator returns them. A condition is a JSON
// object, so it goes into a status as it is.

#pragma once

#include "../tributary.h"

// Whether a condition holds. A bool converts to the first two.
typedef enum {
  TRIBUTARY_CONDITION_FALSE,
  TRIBUTARY_CONDITION_TRUE,
  TRIBUTARY_CONDITION_UNKNOWN,
} tributary_condition_status;

// A new condition, whose message may be NULL. The host sets the time and the generation if the
// Aggregation owns it.
static inline json *tributary_condition_create(const char *type, tributary_condition_status status,
                                               const char *reason, const char *message);

// Gives a copy of the first condition of this type in a list, such as a child's status.conditions,
// or NULL. The copy always has a type, a reason, a message, and a status of True, False or Unknown.
//
// A list or an entry that is absent or null is read as nothing, and such a text as empty. A status
// may also be a boolean or in lower case, and any other word is read as Unknown. Fails if the list,
// an entry or a field is of the wrong type.
static inline tributary_error tributary_condition_get(const json *conditions, const char *type,
                                                      json **condition);

// Whether a condition from one of the functions above, which may be NULL, has the status True.
static inline bool tributary_condition_is_true(const json *condition);

// Sets the transition time: that of `previous`, which may be NULL, while the status is the same,
// and `now` otherwise. This is for a condition that the host does not stamp, such as one nested in
// a status field.
static inline void tributary_condition_stamp(json *condition, const json *previous,
                                             const char *now);

#include "internal/conditions.h"
