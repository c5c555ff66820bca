// What all exports do alike.

#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tributary.h"

static const char *text_at(const json *config, const char *pointer) {
  return json_as_string(json_get(config, pointer), NULL);
}

static bool does(const json *config, const char *action) {
  return !strcmp(text_at(config, "/do"), action);
}

static tributary_error check(json *config, const tributary_subject *subject,
                             tributary_needs *needs) {
  static const char *const nothing[] = {NULL}, *const value[] = {"/spec/value", NULL};
  static const char *const listed[] = {"/spec/shown", "/spec/hidden", NULL};
  const char *const *of_parent = does(config, "list") ? listed : nothing;
  const char *source = subject->source;
  if (does(config, "reject") && !strcmp(text_at(config, "/text"), subject->kind)) {
    return tributary_format("отказ: %s is %s %s", source ? source : "the parent",
                            subject->api_version, subject->kind);
  }
  needs->fields = !source ? of_parent : strcmp(source, "settings") ? value : NULL;
  return NULL;
}

__attribute__((noinline)) static tributary_error misbehave(const json *config) {
  if (does(config, "crash")) {
    fprintf(stderr, "%s\n", text_at(config, "/text"));
    abort();
  }
  return text_at(config, "/text");
}
