#include "calls.h"

#include <string.h>

#include "tributary/conditions.h"
#include "tributary/duration.h"
#include "tributary/quantity.h"

static const char *text_of(const json *row, size_t at) {
  return json_as_string(json_at(row, at), "");
}

static bool is(const json *row, const char *operation) {
  return !strcmp(text_of(row, 0), operation);
}

static json *calculate(const json *row) {
  tributary_quantity total = {0}, term = {0};
  for (size_t at = 1; at < json_length(row); at++) {
    tributary_error error = tributary_quantity_from_json(json_at(row, at), &term);
    if (error) return json_string(error);
    if (at == 2 && is(row, "compare")) return json_integer(tributary_quantity_compare(total, term));
    error = at == 2 && is(row, "subtract") ? tributary_quantity_subtract(&total, term)
                                           : tributary_quantity_add(&total, term);
    if (error) return json_string(error);
  }
  if (is(row, "float")) return json_number(tributary_quantity_to_double(total));
  return json_string(tributary_quantity_format(total));
}

static json *create(const json *holds, const char *message) {
  tributary_condition_status status = TRIBUTARY_CONDITION_UNKNOWN;
  if (json_type_of(holds) == JSON_BOOL) status = json_as_bool(holds, false);
  return tributary_condition_create("Ready", status, "Counted", message);
}

static json *call(const json *row, const char *now) {
  json *found;
  if (is(row, "microseconds")) {
    int64_t nanoseconds;
    tributary_error error = tributary_duration_parse(text_of(row, 1), &nanoseconds);
    return error ? json_string(error) : json_integer(nanoseconds / 1000);
  }
  if (is(row, "get") || is(row, "isTrue")) {
    tributary_error error = tributary_condition_get(json_at(row, 1), text_of(row, 2), &found);
    if (error) return json_string("wrong type");
    return is(row, "get") ? found : json_bool(tributary_condition_is_true(found));
  }
  if (is(row, "create")) return create(json_at(row, 1), text_of(row, 2));
  if (is(row, "stamp")) {
    tributary_error error = tributary_condition_get(json_at(row, 2), "Ready", &found);
    json *condition = create(json_at(row, 1), NULL);
    tributary_condition_stamp(condition, found, now);
    return error ? json_string(error) : condition;
  }
  return calculate(row);
}

json *run_calls(const tributary_input *input) {
  json *given = json_get(tributary_children(input, NULL), "/0/spec/value"), *rows = json_array();
  for (size_t at = 0; at < json_length(given); at++) {
    json *cells = json_at(given, at), *row = json_array();
    for (size_t cell = 0; cell + 1 < json_length(cells); cell++) {
      json_append(row, json_at(cells, cell));
    }
    json_append(row, call(row, input->now));
    json_append(rows, row);
  }
  return rows;
}
