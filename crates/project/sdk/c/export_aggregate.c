// The export `aggregate`, and the imports that only its world has.

#include "tributary/internal/children.h"
#include "wire_aggregate.h"

tributary_error tributary_cache_read(const char *source, tributary_filter filter,
                                     tributary_groups *groups) {
  bindings_string_t name = wire_lower_text(source), error;
  tributary_plugin_cache_filter_t wire = {
      .cluster = wire_lower_optional(filter.cluster),
      .namespace_ = wire_lower_optional(filter.namespace_),
      .name = wire_lower_optional(filter.name),
      .labels = wire_lower_optional(filter.labels),
  };
  tributary_plugin_cache_list_group_t answer;
  if (!tributary_plugin_cache_read(&name, &wire, &answer, &error)) return wire_lift_text(error);
  *groups = wire_lift_groups(answer.ptr, answer.len);
  return NULL;
}

tributary_error tributary_prometheus_query(const char *endpoint, const char *expression,
                                           json **data) {
  bindings_string_t to = wire_lower_text(endpoint), query = wire_lower_text(expression);
  tributary_plugin_prometheus_answer_t answer;
  tributary_plugin_prometheus_query(&to, &query, &answer);
  bool is_ready = answer.tag == TRIBUTARY_PLUGIN_PROMETHEUS_ANSWER_READY;
  bool has_failed = answer.tag == TRIBUTARY_PLUGIN_PROMETHEUS_ANSWER_FAILED;
  *data = is_ready ? wire_lift_json(answer.val.ready) : NULL;
  return has_failed ? wire_lift_text(answer.val.failed) : NULL;
}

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
