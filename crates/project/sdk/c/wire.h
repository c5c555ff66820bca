// Between the generated bindings' types and a plugin's.

#pragma once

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

typedef tributary_error wire_checker(json *, const tributary_subject *, tributary_needs *);
bool wire_check(wire_checker *check, bindings_string_t *config,
                tributary_plugin_types_subject_t *subject, tributary_plugin_types_needs_t *needs,
                bindings_string_t *error);
