// The conformance reconciler.

#include "tributary/reconcile.h"

#include "list.h"
#include "shared.h"

tributary_error reconcile_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs) {
  return check(config, subject, needs);
}

static json *echo(const json *config, const tributary_reconcile_input *input) {
  json *result = json_object();
  json_set(result, "parent", json_get(input->parent, "/metadata/name"));
  json_set(result, "text", json_get(config, "/text"));
  json_set(result, "now", json_string(input->now));
  json_set(result, "finalizing", json_bool(input->finalizing));
  json_set(result, "children", describe(input->children));
  json_set(result, "sources", describe(input->sources));
  return result;
}

tributary_error reconcile_apply(json *config, const tributary_reconcile_input *input,
                                tributary_reconcile_output *output) {
  tributary_error error = NULL;
  json *result = NULL, *want = json_get(config, "/want"), *hold = json_get(config, "/hold");
  if (does(config, "forget")) {
    return NULL;
  } else if (does(config, "echo")) {
    result = echo(config, input);
    output->requeue_after_ms = 90000;
  } else if (does(config, "entry") || does(config, "source")) {
    json *objects;
    const char *name = text_at(config, "/text");
    error = does(config, "entry") ? tributary_children_of(input, name, &objects)
                                  : tributary_source(input, name, &objects);
    result = json_integer(json_length(objects));
  } else if (does(config, "read")) {
    error = describe_read(config, &result);
  } else if (!does(config, "want")) {
    error = misbehave(config);
  }
  if (result) {
    output->status = json_object();
    json_set(output->status, "result", result);
  }
  for (size_t at = 0; at < json_length(want); at++) {
    json *child = json_at(want, at);
    tributary_want(output, json_get(child, "/object"), text_at(child, "/reason"));
  }
  for (size_t at = 0; at < json_length(hold); at++) {
    json *child = json_at(hold, at);
    tributary_held_child held = {
        .api_version = text_at(child, "/apiVersion"),
        .kind = text_at(child, "/kind"),
        .namespace_ = text_at(child, "/namespace"),
        .name = text_at(child, "/name"),
        .reason = text_at(child, "/reason"),
    };
    tributary_hold(output, held);
  }
  output->finalized = json_as_bool(json_get(config, "/finalized"), false);
  output->complete = true;
  return error;
}
