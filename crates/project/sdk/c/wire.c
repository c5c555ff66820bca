#include "wire.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tributary/internal/format.h"

void tributary_log(tributary_level level, const char *message) {
  bindings_string_t text;
  bindings_string_set(&text, message);
  tributary_plugin_log_write(level, &text);
}

char *wire_lift_text(bindings_string_t text) { return strndup((char *)text.ptr, text.len); }

json *wire_lift_json(bindings_string_t text) { return json_parse((char *)text.ptr, text.len); }

bindings_string_t wire_lower_text(const char *text) {
  bindings_string_t copy;
  bindings_string_dup(&copy, text);
  return copy;
}

bindings_option_string_t wire_lower_optional(const char *text) {
  return (bindings_option_string_t){text != NULL, wire_lower_text(text ? text : "")};
}

bool wire_succeeded(tributary_error error, bindings_string_t *out) {
  fflush(stdout);
  if (error) *out = wire_lower_text(error);
  return !error;
}

bool wire_check(wire_checker *check, bindings_string_t *config,
                tributary_plugin_types_subject_t *subject, tributary_plugin_types_needs_t *needs,
                bindings_string_t *error) {
  tributary_subject shown = {
      .source = subject->source.is_some ? wire_lift_text(subject->source.val) : NULL,
      .api_version = wire_lift_text(subject->api_version),
      .kind = wire_lift_text(subject->kind),
  };
  tributary_needs asked = {0};
  if (!wire_succeeded(check(wire_lift_json(*config), &shown, &asked), error)) return false;
  *needs = wire_lower_needs(asked);
  return true;
}
