// Runs a plugin in an ordinary program or a debugger, with no WebAssembly and no cluster.
//
// Compile the plugin and a test's main function with testing.c, which is the whole SDK for the
// machine's own compiler. Keep the test in a subfolder, because `tributary plugin build` compiles
// every .c file at the top level.
//
// A test calls the plugin's functions itself. The plugin sees objects exactly as they are given:
// they are not sorted, and not cut down to what its check asks for.

#pragma once

#include "../tributary.h"

// Answers a plugin's imports, and collects its log.
typedef struct {
  // Answers tributary_cache_read. If it is NULL, every read fails.
  tributary_error (*cache)(const char *source, tributary_filter filter, tributary_groups *groups);
  // Answers tributary_prometheus_query. If it is NULL, every query fails.
  tributary_error (*prometheus)(const char *endpoint, const char *expression, json **data);
  // An array with a string such as "warn: no Pods" for each call of tributary_log.
  json *logs;
} tributary_test_host;

// Returns the host that plugins use from now on, with no answers and an empty log. Until the first
// call, the log goes to standard error.
tributary_test_host *tributary_test_new_host(void);

// Parses JSON, and aborts if the text is malformed.
json *tributary_test_json(const char *text);

// A current group in the cluster "local", with the objects of a JSON array. Set its fields to get
// any other group.
tributary_group tributary_test_group(const char *source, const char *objects);

// The same for one entry of a Controller's `children`.
tributary_group tributary_test_child_group(const char *name, const char *api_version,
                                           const char *kind, const char *objects);
