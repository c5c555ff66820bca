// The conformance aggregator, in pieces.

#include "tributary/pieces.h"

#include <string.h>

#include "list.h"

static tributary_error fail_if_named(const json *config, const char *step) {
  const char *text = json_as_string(json_get(config, "/text"), "");
  return strcmp(text, step) ? NULL : tributary_format("ошибка в %s", step);
}

static json *join(const json *config, const json *partials) {
  json *joined = json_array();
  for (size_t at = 0; at < json_length(partials); at++) {
    const json *partial = json_at(partials, at);
    if (at > 0) json_append(joined, json_get(config, "/text"));
    for (size_t item = 0; item < json_length(partial); item++) {
      json_append(joined, json_at(partial, item));
    }
  }
  return joined;
}

json *list_children(const json *config, const tributary_input *input) {
  json *entries = json_array();
  for (size_t at = 0; at < input->groups.length; at++) {
    const tributary_group *group = &input->groups.items[at];
    for (size_t child = 0; child < json_length(group->objects); child++) {
      json *entry = describe_group(group), *alone = json_array();
      json_set(entry, "value", json_get(json_at(group->objects, child), "/spec/value"));
      json_set(entry, "shown", json_get(input->parent, "/spec/shown"));
      json_append(alone, entry);
      json_append(entries, alone);
    }
  }
  return join(config, entries);
}

tributary_error report(const json *config, const tributary_input *input, json *children,
                       tributary_output *output) {
  tributary_groups settings;
  tributary_error error = tributary_cache_read("settings", (tributary_filter){0}, &settings);
  if (error) return error;
  json *result = json_object(), *missing = json_array();
  for (size_t at = 0; at < input->groups.length; at++) {
    json_append(missing, input->groups.items[at].missing);
  }
  json_set(result, "children", children);
  json_set(result, "hidden", json_get(input->parent, "/spec/hidden"));
  json_set(result, "text", json_get(config, "/text"));
  json_set(result, "now", json_string(input->now));
  json_set(result, "missing", missing);
  json_set(result, "settings", json_integer(json_length(settings.items[0].objects)));
  *output = (tributary_output){.status = json_object(), .requeue_after_ms = 90000};
  json_set(output->status, "result", result);
  return NULL;
}

tributary_error pieces_check(json *config, tributary_needs *needs) {
  static const char *const shown[] = {"/spec/shown", NULL};
  const char *action = json_as_string(json_get(config, "/do"), "");
  needs->fields = shown;
  return strcmp(action, "list") ? tributary_format("целиком: %s", action) : NULL;
}

tributary_error pieces_summarize(json *config, const tributary_input *piece, json **partial) {
  if (json_get(piece->parent, "/spec/hidden") || strcmp(piece->now, "1970-01-01T00:00:00Z")) {
    return "summarize is shown too much";
  }
  *partial = list_children(config, piece);
  return fail_if_named(config, "summarize");
}

tributary_error pieces_merge(json *config, json *partials, json **partial) {
  *partial = join(config, partials);
  return fail_if_named(config, "merge");
}

tributary_error pieces_finish(json *config, const tributary_input *input, json *partial,
                              tributary_output *output) {
  tributary_error error = fail_if_named(config, "finish");
  return error ? error : report(config, input, partial, output);
}
