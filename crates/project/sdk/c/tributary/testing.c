// The SDK outside WebAssembly. This file is no part of a component.

#include "testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../json.c"
#include "../json_text.c"
#include "internal/children.h"
#include "internal/format.h"
#include "internal/reconcile.h"

static tributary_test_host *host;

tributary_test_host *tributary_test_new_host(void) {
  host = malloc(sizeof *host);
  *host = (tributary_test_host){.logs = json_array()};
  return host;
}

json *tributary_test_json(const char *text) {
  json *value = json_parse(text, strlen(text));
  if (!value) {
    fprintf(stderr, "this is not JSON: %s\n", text);
    abort();
  }
  return value;
}

tributary_group tributary_test_group(const char *source, const char *objects) {
  return (tributary_group){
      .source = source,
      .cluster = "local",
      .cluster_labels = json_object(),
      .freshness = TRIBUTARY_CURRENT,
      .objects = tributary_test_json(objects),
      .missing = json_array(),
  };
}

tributary_group tributary_test_child_group(const char *name, const char *api_version,
                                           const char *kind, const char *objects) {
  tributary_group group = tributary_test_group(name, objects);
  json_set(group.cluster_labels, "apiVersion", json_string(api_version));
  json_set(group.cluster_labels, "kind", json_string(kind));
  return group;
}

void tributary_log(tributary_level level, const char *message) {
  static const char *const names[] = {"debug", "info", "warn", "error"};
  const char *line = tributary_format("%s: %s", names[level], message);
  if (host) {
    json_append(host->logs, json_string(line));
  } else {
    fprintf(stderr, "%s\n", line);
  }
}

tributary_error tributary_cache_read(const char *source, tributary_filter filter,
                                     tributary_groups *groups) {
  if (!host || !host->cache) return "the test's host has no cache";
  return host->cache(source, filter, groups);
}

tributary_error tributary_prometheus_query(const char *endpoint, const char *expression,
                                           json **data) {
  *data = NULL;
  if (!host || !host->prometheus) return "the test's host has no prometheus";
  return host->prometheus(endpoint, expression, data);
}
