// Gives a Pool one ConfigMap for each of its members.

#include "tributary/reconcile.h"

// Names the fields that reconcile_apply reads. It is shown no others.
tributary_error reconcile_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs) {
  static const char *const of_pool[] = {"/spec/members", NULL}, *const of_configs[] = {NULL};
  if (!json_as_string(json_get(config, "/greeting"), NULL)) return "greeting must be a string";
  needs->fields = subject->source ? of_configs : of_pool;
  return NULL;
}

// Adds every child that should exist. Any other is deleted.
tributary_error reconcile_apply(json *config, const tributary_reconcile_input *input,
                                tributary_reconcile_output *output) {
  const char *greeting = json_as_string(json_get(config, "/greeting"), "");
  const char *pool = json_as_string(json_get(input->parent, "/metadata/name"), "");
  json *members = json_get(input->parent, "/spec/members");
  // An error keeps the children, whereas an empty list would delete them.
  if (json_type_of(members) != JSON_ARRAY) return "spec.members must be a list";
  for (size_t at = 0; at < json_length(members); at++) {
    const char *member = json_as_string(json_at(members, at), NULL);
    if (!member) return "spec.members must hold only strings";
    json *child = json_object(), *metadata = json_object(), *data = json_object();
    json_set(metadata, "name", json_string(tributary_format("%s-%s", pool, member)));
    json_set(data, "greeting", json_string(tributary_format("%s, %s", greeting, member)));
    json_set(child, "apiVersion", json_string("v1"));
    json_set(child, "kind", json_string("ConfigMap"));
    json_set(child, "metadata", metadata);
    json_set(child, "data", data);
    tributary_want(output, child, tributary_format("spec.members lists %s", member));
  }
  output->complete = true;
  return NULL;
}
