// Between the generated bindings' types and a plugin's.

#pragma once

#include <stdlib.h>

#include "bindings.h"
#include "tributary.h"

char *wire_lift_text(bindings_string_t text);
json *wire_lift_json(bindings_string_t text);
// A copy, since the bindings free what an export returns.
bindings_string_t wire_lower_text(const char *text);
bindings_option_string_t wire_lower_optional(const char *text);
// Ends a call: flushes what it printed, and tells whether it has no error. If it has, that goes
// into `out`.
bool wire_succeeded(tributary_error error, bindings_string_t *out);

static inline tributary_plugin_types_needs_t wire_lower_needs(tributary_needs asked) {
  size_t length = 0;
  while (asked.fields && asked.fields[length]) length++;
  bindings_string_t *fields = calloc(length, sizeof *fields);
  for (size_t at = 0; at < length; at++) fields[at] = wire_lower_text(asked.fields[at]);
  return (tributary_plugin_types_needs_t){{asked.fields != NULL, {fields, length}}};
}

typedef tributary_error wire_checker(json *, const tributary_subject *, tributary_needs *);
bool wire_check(wire_checker *check, bindings_string_t *config,
                tributary_plugin_types_subject_t *subject, tributary_plugin_types_needs_t *needs,
                bindings_string_t *error);
