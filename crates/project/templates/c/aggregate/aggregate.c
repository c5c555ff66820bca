// Counts a Pool's running Pods.

#include <string.h>

#include "tributary.h"

// Names the fields that aggregate_apply reads. It is shown no others.
tributary_error aggregate_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs) {
  static const char *const of_pool[] = {NULL}, *const of_pods[] = {"/status/phase", NULL};
  if (json_as_integer(json_get(config, "/minimum"), -1) < 0) {
    return "minimum must be a whole number, 0 or more";
  }
  needs->fields = subject->source ? of_pods : of_pool;
  return NULL;
}

tributary_error aggregate_apply(json *config, const tributary_input *input,
                                tributary_output *output) {
  json *pods = tributary_children(input, "pods");
  int64_t running = 0, minimum = json_as_integer(json_get(config, "/minimum"), 0);
  for (size_t at = 0; at < json_length(pods); at++) {
    const char *phase = json_as_string(json_get(json_at(pods, at), "/status/phase"), "");
    running += strcmp(phase, "Running") == 0;
  }
  output->status = json_object();
  json_set(output->status, "running", json_integer(running));
  json_set(output->status, "enough", json_bool(running >= minimum));
  return NULL;
}
