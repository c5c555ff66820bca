// Unit tests, which need no WebAssembly. Run them with:
//
//   cc -g -I.tributary *.c tests/*.c .tributary/tributary/testing.c -o unit-tests && ./unit-tests

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "tributary/reconcile.h"
#include "tributary/testing.h"

static void a_member_gets_a_config_map(void) {
  json *config = tributary_test_json("{\"greeting\": \"Hi\"}");
  const char *pool = "{\"metadata\": {\"name\": \"web\"}, \"spec\": {\"members\": [\"ada\"]}}";
  tributary_reconcile_input input = {.parent = tributary_test_json(pool)};
  tributary_reconcile_output output = {0};
  tributary_error error = reconcile_apply(config, &input, &output);
  assert(!error && output.complete && output.children.length == 1);
  json *child = output.children.items[0].object;
  assert(!strcmp(json_as_string(json_get(child, "/metadata/name"), ""), "web-ada"));
  assert(!strcmp(json_as_string(json_get(child, "/data/greeting"), ""), "Hi, ada"));
}

int main(void) {
  a_member_gets_a_config_map();
  puts("ok");
}
