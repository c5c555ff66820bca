// The conformance aggregator.

#include "calls.h"
#include "list.h"
#include "shared.h"

tributary_error aggregate_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs) {
  return check(config, subject, needs);
}

json *describe_group(const tributary_group *group) {
  static const char *const FRESHNESS[] = {"current", "stale", "unknown", "absent"};
  json *one = json_object();
  json_set(one, "source", json_string(group->source));
  json_set(one, "cluster", json_string(group->cluster));
  json_set(one, "labels", group->cluster_labels);
  json_set(one, "freshness", json_string(FRESHNESS[group->freshness]));
  return one;
}

json *describe(tributary_groups groups) {
  json *all = json_array();
  for (tributary_group *group = groups.items; groups.length--; group++) {
    json *one = describe_group(group), *specs = json_array();
    for (size_t at = 0; at < json_length(group->objects); at++) {
      json_append(specs, json_get(json_at(group->objects, at), "/spec"));
    }
    json_set(one, "missing", group->missing);
    json_set(one, "specs", specs);
    json_append(all, one);
  }
  return all;
}

tributary_error describe_read(const json *config, json **result) {
  tributary_filter filter = {
      .cluster = text_at(config, "/filter/cluster"),
      .namespace_ = text_at(config, "/filter/namespace"),
      .name = text_at(config, "/filter/name"),
      .labels = text_at(config, "/filter/labels"),
  };
  tributary_groups groups = {0};
  tributary_error error = tributary_cache_read(text_at(config, "/text"), filter, &groups);
  *result = describe(groups);
  return error;
}

tributary_error aggregate_apply(json *config, const tributary_input *input,
                                tributary_output *output) {
  const char *text = text_at(config, "/text");
  tributary_error error = NULL;
  json *result = json_object();
  if (does(config, "echo")) {
    json_set(result, "parent", json_get(input->parent, "/metadata/name"));
    json_set(result, "text", json_string(text));
    json_set(result, "now", json_string(input->now));
    json_set(result, "groups", describe(input->groups));
    output->requeue_after_ms = 90000;
  } else if (does(config, "list")) {
    return report(config, input, list_children(config, input), output);
  } else if (does(config, "call")) {
    result = run_calls(input);
  } else if (does(config, "read")) {
    error = describe_read(config, &result);
  } else if (does(config, "query")) {
    error = tributary_prometheus_query("main", text, &result);
    if (!result) result = json_string("pending");
  } else if (does(config, "log")) {
    tributary_log(TRIBUTARY_DEBUG, tributary_format("debug %s", text));
    tributary_log(TRIBUTARY_INFO, tributary_format("info %s", text));
    tributary_log(TRIBUTARY_WARN, tributary_format("warn %s", text));
    tributary_log(TRIBUTARY_ERROR, tributary_format("error %s", text));
    printf("printed %s", text);
    return NULL;
  } else {
    error = misbehave(config);
  }
  output->status = json_object();
  json_set(output->status, "result", result);
  return error;
}
