#include "wire.h"

bool exports_tributary_plugin_transform_check(bindings_string_t *config,
                                              tributary_plugin_types_subject_t *subject,
                                              tributary_plugin_types_needs_t *needs,
                                              bindings_string_t *error) {
  return wire_check(transform_check, config, subject, needs, error);
}

bool exports_tributary_plugin_transform_apply(
    bindings_string_t *text, bindings_string_t *config,
    exports_tributary_plugin_transform_option_json_t *result, bindings_string_t *error) {
  json *object = wire_lift_json(*text);
  if (!wire_succeeded(transform_apply(wire_lift_json(*config), &object), error)) return false;
  result->is_some = object != NULL;
  if (object) bindings_string_set(&result->val, json_print(object));
  return true;
}
