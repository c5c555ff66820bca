// Leaves out finished Pods, and marks those that keep restarting as failed.

#include <string.h>

#include "tributary.h"

// Names the fields that transform_apply reads or passes on. It is shown no others.
tributary_error transform_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs) {
  static const char *const fields[] = {"/status/phase", "/status/conditions",
                                       "/status/containerStatuses/*/restartCount", NULL};
  (void)subject;
  if (json_as_integer(json_get(config, "/maxRestarts"), -1) < 0) {
    return "maxRestarts must be a whole number, 0 or more";
  }
  needs->fields = fields;
  return NULL;
}

tributary_error transform_apply(json *config, json **pod) {
  json *status = json_get(*pod, "/status"), *containers = json_get(status, "/containerStatuses");
  int64_t restarts = 0;
  for (size_t at = 0; at < json_length(containers); at++) {
    restarts += json_as_integer(json_get(json_at(containers, at), "/restartCount"), 0);
  }
  if (strcmp(json_as_string(json_get(status, "/phase"), ""), "Succeeded") == 0) {
    *pod = NULL;
  } else if (restarts > json_as_integer(json_get(config, "/maxRestarts"), 0)) {
    json_set(status, "phase", json_string("Failed"));
  }
  return NULL;
}
