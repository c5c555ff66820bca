// Runs the conformance plugin natively, against a fake host.

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "tributary/reconcile.h"
#include "tributary/testing.h"

static tributary_error read_cache(const char *source, tributary_filter filter,
                                  tributary_groups *groups) {
  static tributary_group group;
  group = tributary_test_group(source, tributary_format("[{\"spec\": \"%s\"}]", filter.name));
  *groups = (tributary_groups){&group, 1};
  return NULL;
}

static tributary_error query(const char *endpoint, const char *expression, json **data) {
  *data = json_string(tributary_format("%s %s", endpoint, expression));
  return NULL;
}

// Returns the status, or the error as a string.
static json *run(const char *config) {
  tributary_input input = {0};
  tributary_output output = {0};
  tributary_error error = aggregate_apply(tributary_test_json(config), &input, &output);
  return error ? json_string(error) : output.status;
}

static bool has(const json *value, const char *pointer, const char *text) {
  return !strcmp(json_as_string(json_get(value, pointer), ""), text);
}

static void a_reconciler_is_shown_its_children_and_can_hold_many(void) {
  tributary_group group = tributary_test_child_group("children", "a/v1", "Child", "[{}, {}]");
  tributary_reconcile_input input = {.children = {&group, 1}};
  tributary_reconcile_output output = {0};
  assert(!reconcile_apply(tributary_test_json("{\"do\": \"echo\"}"), &input, &output));
  assert(has(output.status, "/result/children/0/labels/kind", "Child"));
  json *all;
  assert(!tributary_children_of(&input, NULL, &all) && json_length(all) == 2);

  for (int at = 0; at < 100; at++) {
    char name[16];
    snprintf(name, sizeof name, "%d", at);
    tributary_hold(&output, (tributary_held_child){.name = name});
  }
  assert(output.held.length == 100 && !strcmp(output.held.items[64].name, "64"));
}

int main(void) {
  a_reconciler_is_shown_its_children_and_can_hold_many();

  const char *read = "{\"do\": \"read\", \"text\": \"settings\", \"filter\": {\"name\": \"main\"}}";
  tributary_test_host *host = tributary_test_new_host();
  assert(has(run(read), "", "the test's host has no cache"));

  host->cache = read_cache;
  assert(has(run(read), "/result/0/source", "settings"));
  assert(has(run(read), "/result/0/specs/0", "main"));

  host->prometheus = query;
  assert(has(run("{\"do\": \"query\", \"text\": \"up\"}"), "/result", "main up"));

  run("{\"do\": \"log\", \"text\": \"a\"}");
  assert(json_length(host->logs) == 4 && has(host->logs, "/2", "warn: warn a"));
  puts("\nok");
}
