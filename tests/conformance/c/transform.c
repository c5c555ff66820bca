// The conformance transform.

#include "shared.h"

tributary_error transform_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs) {
  return check(config, subject, needs);
}

tributary_error transform_apply(json *config, json **child) {
  if (does(config, "echo")) {
    json_set(*child, "text", json_get(config, "/text"));
  } else if (does(config, "log")) {
    tributary_log(TRIBUTARY_INFO, tributary_format("info %s", text_at(config, "/text")));
    *child = NULL;
  } else {
    return misbehave(config);
  }
  return NULL;
}
