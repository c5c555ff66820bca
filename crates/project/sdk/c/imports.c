// The imports that only aggregators and reconcilers have.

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
