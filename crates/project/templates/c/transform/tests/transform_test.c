// Unit tests, which need no WebAssembly. Run them with:
//
//   cc -g -I.tributary *.c tests/*.c .tributary/tributary/testing.c -o unit-tests && ./unit-tests

#include <assert.h>
#include <stdio.h>

#include "tributary/testing.h"

static void a_finished_pod_is_left_out(void) {
  json *config = tributary_test_json("{\"maxRestarts\": 3}");
  json *pod = tributary_test_json("{\"status\": {\"phase\": \"Succeeded\"}}");
  tributary_error error = transform_apply(config, &pod);
  assert(!error);
  assert(pod == NULL);
}

int main(void) {
  a_finished_pod_is_left_out();
  puts("ok");
}
