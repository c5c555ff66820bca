// The export `aggregate`.

#include "wire_aggregate.h"

bool exports_tributary_plugin_aggregate_check(bindings_string_t *config,
                                              tributary_plugin_types_subject_t *subject,
                                              tributary_plugin_types_needs_t *needs,
                                              bindings_string_t *error) {
  return wire_check(aggregate_check, config, subject, needs, error);
}

bool exports_tributary_plugin_aggregate_apply(exports_tributary_plugin_aggregate_input_t *given,
                                              exports_tributary_plugin_aggregate_output_t *result,
                                              bindings_string_t *error) {
  tributary_input input =
      wire_lift_input(given->parent, given->children.ptr, given->children.len, given->now);
  tributary_output output = {0};
  if (!wire_succeeded(aggregate_apply(wire_lift_json(given->config), &input, &output), error)) {
    return false;
  }
  WIRE_LOWER_OUTPUT(output, result);
  return true;
}
