// Implements tributary/conditions.h. It is a header, so that a project that does not include it
// compiles none of it. Names that start with tributary_internal are not part of the API.

#pragma once

#include <string.h>

#include "../conditions.h"

static inline json *tributary_condition_create(const char *type, tributary_condition_status status,
                                               const char *reason, const char *message) {
  const char *word = status == TRIBUTARY_CONDITION_TRUE    ? "True"
                     : status == TRIBUTARY_CONDITION_FALSE ? "False"
                                                           : "Unknown";
  json *condition = json_object();
  json_set(condition, "type", json_string(type));
  json_set(condition, "status", json_string(word));
  json_set(condition, "reason", json_string(reason));
  json_set(condition, "message", json_string(message ? message : ""));
  return condition;
}

static inline const char *tributary_internal_text(const json *condition, const char *pointer) {
  return json_as_string(json_get(condition, pointer), "");
}

static inline tributary_condition_status tributary_internal_status(const json *condition) {
  const json *status = json_get(condition, "/status");
  const char *word = json_as_string(status, "");
  if (json_as_bool(status, false) || !strcmp(word, "True") || !strcmp(word, "true")) {
    return TRIBUTARY_CONDITION_TRUE;
  }
  if (!json_as_bool(status, true) || !strcmp(word, "False") || !strcmp(word, "false")) {
    return TRIBUTARY_CONDITION_FALSE;
  }
  return TRIBUTARY_CONDITION_UNKNOWN;
}

static inline tributary_error tributary_internal_check_condition(const json *entry) {
  static const char *const texts[] = {"/type", "/reason", "/message", "/lastTransitionTime", NULL};
  if (json_type_of(entry) != JSON_OBJECT) return "a condition must be an object";
  for (const char *const *pointer = texts; *pointer; pointer++) {
    json_type type = json_type_of(json_get(entry, *pointer));
    if (type != JSON_NULL && type != JSON_STRING) {
      return tributary_format("a condition's %s must be a string", *pointer + 1);
    }
  }
  json_type status = json_type_of(json_get(entry, "/status"));
  if (status != JSON_NULL && status != JSON_STRING && status != JSON_BOOL) {
    return "a condition's status must be a string or a boolean";
  }
  // Only an integer gives the same result with two different fallbacks.
  const json *generation = json_get(entry, "/observedGeneration");
  bool is_integer = json_as_integer(generation, 0) == json_as_integer(generation, 1);
  if (json_type_of(generation) != JSON_NULL && !is_integer) {
    return "a condition's observedGeneration must be an integer";
  }
  return NULL;
}

static inline json *tributary_internal_copy_condition(const json *entry) {
  json *copy = tributary_condition_create(
      tributary_internal_text(entry, "/type"), tributary_internal_status(entry),
      tributary_internal_text(entry, "/reason"), tributary_internal_text(entry, "/message"));
  json *generation = json_get(entry, "/observedGeneration");
  if (json_type_of(generation) != JSON_NULL) json_set(copy, "observedGeneration", generation);
  const char *time = tributary_internal_text(entry, "/lastTransitionTime");
  if (*time) json_set(copy, "lastTransitionTime", json_string(time));
  return copy;
}

static inline tributary_error tributary_condition_get(const json *conditions, const char *type,
                                                      json **condition) {
  *condition = NULL;
  json_type list = json_type_of(conditions);
  if (list != JSON_NULL && list != JSON_ARRAY) return "conditions must be a list";
  const json *found = NULL;
  for (size_t at = 0; at < json_length(conditions); at++) {
    const json *entry = json_at(conditions, at);
    if (json_type_of(entry) == JSON_NULL) continue;
    tributary_error error = tributary_internal_check_condition(entry);
    if (error) return error;
    if (!found && !strcmp(tributary_internal_text(entry, "/type"), type)) found = entry;
  }
  if (found) *condition = tributary_internal_copy_condition(found);
  return NULL;
}

static inline bool tributary_condition_is_true(const json *condition) {
  return tributary_internal_status(condition) == TRIBUTARY_CONDITION_TRUE;
}

static inline void tributary_condition_stamp(json *condition, const json *previous,
                                             const char *now) {
  const char *time = tributary_internal_text(previous, "/lastTransitionTime");
  bool is_same = tributary_internal_status(previous) == tributary_internal_status(condition);
  json_set(condition, "lastTransitionTime", json_string(is_same && *time ? time : now));
}
