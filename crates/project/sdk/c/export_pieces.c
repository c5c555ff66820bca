// The export `pieces`.

#include "tributary/pieces.h"
#include "wire_aggregate.h"

static const char UNREADABLE[] = "the partial result is nested too deeply to be read back";

__attribute__((weak)) tributary_error pieces_check(json *config, tributary_needs *needs) {
  static const char *const nothing[] = {NULL};
  (void)config;
  needs->fields = nothing;
  return NULL;
}

bool exports_tributary_plugin_pieces_check(bindings_string_t *config,
                                           tributary_plugin_types_needs_t *needs,
                                           bindings_string_t *error) {
  tributary_needs asked = {0};
  if (!wire_succeeded(pieces_check(wire_lift_json(*config), &asked), error)) return false;
  *needs = wire_lower_needs(asked);
  return true;
}

bool exports_tributary_plugin_pieces_summarize(exports_tributary_plugin_pieces_input_t *given,
                                               bindings_string_t *result,
                                               bindings_string_t *error) {
  tributary_input piece =
      wire_lift_input(given->parent, given->children.ptr, given->children.len, given->now);
  json *partial = NULL;
  if (!wire_succeeded(pieces_summarize(wire_lift_json(given->config), &piece, &partial), error)) {
    return false;
  }
  bindings_string_set(result, json_print(partial));
  return true;
}

bool exports_tributary_plugin_pieces_merge(exports_tributary_plugin_pieces_list_json_t *texts,
                                           bindings_string_t *config, bindings_string_t *result,
                                           bindings_string_t *error) {
  json *partials = json_array(), *merged = NULL;
  for (size_t at = 0; at < texts->len; at++) {
    json *partial = wire_lift_json(texts->ptr[at]);
    if (!partial) return wire_succeeded(UNREADABLE, error);
    json_append(partials, partial);
  }
  if (!wire_succeeded(pieces_merge(wire_lift_json(*config), partials, &merged), error)) {
    return false;
  }
  bindings_string_set(result, json_print(merged));
  return true;
}

bool exports_tributary_plugin_pieces_finish(exports_tributary_plugin_pieces_input_t *given,
                                            bindings_string_t *text,
                                            exports_tributary_plugin_pieces_output_t *result,
                                            bindings_string_t *error) {
  json *config = wire_lift_json(given->config), *partial = wire_lift_json(*text);
  if (!partial) return wire_succeeded(UNREADABLE, error);
  tributary_input input =
      wire_lift_input(given->parent, given->children.ptr, given->children.len, given->now);
  tributary_output output = {0};
  if (!wire_succeeded(pieces_finish(config, &input, partial, &output), error)) return false;
  WIRE_LOWER_OUTPUT(output, result);
  return true;
}
