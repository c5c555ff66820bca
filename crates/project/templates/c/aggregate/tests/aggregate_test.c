// Unit tests, which need no WebAssembly. Run them with:
//
//   cc -g -I.tributary *.c tests/*.c .tributary/tributary/testing.c -o unit-tests && ./unit-tests

#include <assert.h>
#include <stdio.h>

#include "tributary/testing.h"

static void a_pod_with_no_status_is_not_running(void) {
  json *config = tributary_test_json("{\"minimum\": 2}");
  const char *objects = "[{\"status\": {\"phase\": \"Running\"}}, {}]";
  tributary_group pods = tributary_test_group("pods", objects);
  tributary_input input = {json_object(), {&pods, 1}, "2026-01-01T00:00:00Z"};
  tributary_output output = {0};
  tributary_error error = aggregate_apply(config, &input, &output);
  assert(!error);
  assert(json_as_integer(json_get(output.status, "/running"), -1) == 1);
  assert(!json_as_bool(json_get(output.status, "/enough"), true));
}

int main(void) {
  a_pod_with_no_status_is_not_running();
  puts("ok");
}
