// JSON values. Nothing is ever freed: an instance lasts for one call.
//
// NULL stands for an absent value, and every function that reads accepts it. A number keeps its
// text, so one that is passed on stays exact.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct json json;

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } json_type;

// NULL if the text is not JSON.
json *json_parse(const char *text, size_t length);
char *json_print(const json *value);

// The value at a JSON Pointer, such as "/status/conditions/0/type".
json *json_get(const json *value, const char *pointer);
json_type json_type_of(const json *value);

// The elements of an array, or the members of an object. Anything else has none.
size_t json_length(const json *value);
json *json_at(const json *value, size_t index);
const char *json_key_at(const json *object, size_t index);

// Each gives the fallback for a value that is absent or does not fit.
bool json_as_bool(const json *value, bool fallback);
int64_t json_as_integer(const json *value, int64_t fallback);
double json_as_number(const json *value, double fallback);
const char *json_as_string(const json *value, const char *fallback);

json *json_null(void);
json *json_bool(bool value);
json *json_integer(int64_t value);
// Null for a value that is not finite.
json *json_number(double value);
// Copies the text, which must be UTF-8. Null for NULL.
json *json_string(const char *text);
json *json_array(void);
json *json_object(void);

// These share the value rather than copy it, and abort if the container is of another type.
void json_append(json *array, json *value);
void json_set(json *object, const char *key, json *value);
void json_remove(json *object, const char *key);
