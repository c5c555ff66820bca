// The export `reconcile`.

#include "tributary/internal/reconcile.h"
#include "wire_aggregate.h"

typedef exports_tributary_plugin_reconcile_output_t wire_output;

static void lower_wanted(const tributary_reconcile_output *output, wire_output *result) {
  result->children.len = output->children.length;
  result->children.ptr = calloc(result->children.len, sizeof *result->children.ptr);
  for (size_t at = 0; at < result->children.len; at++) {
    tributary_wanted_child child = output->children.items[at];
    bindings_string_set(&result->children.ptr[at].object, json_print(child.object));
    result->children.ptr[at].reason = wire_lower_optional(child.reason);
  }
}

// A string that is NULL although it is required becomes empty, which the host can report.
static bindings_string_t lower_required(const char *text) { return wire_lower_optional(text).val; }

static void lower_held(const tributary_reconcile_output *output, wire_output *result) {
  result->held.len = output->held.length;
  result->held.ptr = calloc(result->held.len, sizeof *result->held.ptr);
  for (size_t at = 0; at < result->held.len; at++) {
    tributary_held_child child = output->held.items[at];
    result->held.ptr[at] = (exports_tributary_plugin_reconcile_held_child_t){
        .api_version = lower_required(child.api_version),
        .kind = lower_required(child.kind),
        .namespace_ = wire_lower_optional(child.namespace_),
        .name = wire_lower_optional(child.name),
        .reason = lower_required(child.reason),
    };
  }
}

bool exports_tributary_plugin_reconcile_check(bindings_string_t *config,
                                              tributary_plugin_types_subject_t *subject,
                                              tributary_plugin_types_needs_t *needs,
                                              bindings_string_t *error) {
  return wire_check(reconcile_check, config, subject, needs, error);
}

bool exports_tributary_plugin_reconcile_apply(exports_tributary_plugin_reconcile_input_t *given,
                                              wire_output *result, bindings_string_t *error) {
  tributary_reconcile_input input = {
      .parent = wire_lift_json(given->parent),
      .children = wire_lift_groups(given->children.ptr, given->children.len),
      .sources = wire_lift_groups(given->sources.ptr, given->sources.len),
      .now = wire_lift_text(given->now),
      .finalizing = given->finalizing,
  };
  tributary_reconcile_output output = {0};
  tributary_error failure = reconcile_apply(wire_lift_json(given->config), &input, &output);
  if (!failure && !output.complete) {
    failure = "reconcile_apply did not set output->complete; set it once every child is added";
  }
  if (!wire_succeeded(failure, error)) return false;
  WIRE_LOWER_OUTPUT(output, result);
  lower_wanted(&output, result);
  lower_held(&output, result);
  result->finalized = output.finalized;
  return true;
}
