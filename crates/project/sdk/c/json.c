#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json_internal.h"

// No allocation is checked: the sandbox ends a call at its memory limit instead of failing one.
static json *new_value(json_type type) {
  json *value = calloc(1, sizeof *value);
  value->type = type;
  return value;
}

json *json_scalar(json_type type, const char *text, size_t length) {
  json *value = new_value(type);
  value->length = length;
  value->text = memcpy(calloc(length + 1, 1), text, length);
  return value;
}

void json_push(json *container, json *item) {
  if (container->length == container->capacity) {
    container->capacity = container->capacity * 2 + 4;
    container->items = realloc(container->items, container->capacity * sizeof item);
  }
  container->items[container->length++] = item;
}

static json *scalar(json_type type, const char *text) {
  return json_scalar(type, text, strlen(text));
}

json *json_null(void) { return scalar(JSON_NULL, "null"); }
json *json_bool(bool value) { return scalar(JSON_BOOL, value ? "true" : "false"); }
json *json_string(const char *text) { return text ? scalar(JSON_STRING, text) : json_null(); }
json *json_array(void) { return new_value(JSON_ARRAY); }
json *json_object(void) { return new_value(JSON_OBJECT); }

json *json_integer(int64_t value) {
  char text[24];
  snprintf(text, sizeof text, "%" PRId64, value);
  return scalar(JSON_NUMBER, text);
}

json *json_number(double value) {
  char text[32];
  snprintf(text, sizeof text, "%.17g", value);
  return isfinite(value) ? scalar(JSON_NUMBER, text) : json_null();
}

json_type json_type_of(const json *value) { return value ? value->type : JSON_NULL; }

size_t json_length(const json *value) {
  json_type type = json_type_of(value);
  return type == JSON_ARRAY ? value->length : type == JSON_OBJECT ? value->length / 2 : 0;
}

json *json_at(const json *value, size_t index) {
  if (index >= json_length(value)) return NULL;
  return value->items[value->type == JSON_ARRAY ? index : index * 2 + 1];
}

const char *json_key_at(const json *object, size_t index) {
  bool exists = json_type_of(object) == JSON_OBJECT && index < json_length(object);
  return exists ? object->items[index * 2]->text : NULL;
}

// Whether a pointer's segment, with its ~0 and ~1, spells the key.
static bool spells(const char *segment, const char *end, const json *key) {
  size_t at = 0;
  for (; segment < end && at < key->length; segment++, at++) {
    char next = *segment;
    if (next == '~' && segment + 1 < end) next = *++segment == '1' ? '/' : '~';
    if (next != key->text[at]) return false;
  }
  return segment == end && at == key->length;
}

static json *step(const json *value, const char *segment, const char *end) {
  if (json_type_of(value) != JSON_OBJECT) {
    bool is_index = segment < end && segment + strspn(segment, "0123456789") == end;
    return is_index ? json_at(value, strtoul(segment, NULL, 10)) : NULL;
  }
  for (size_t at = 0; at < value->length; at += 2) {
    if (spells(segment, end, value->items[at])) return value->items[at + 1];
  }
  return NULL;
}

json *json_get(const json *value, const char *pointer) {
  assert((!*pointer || *pointer == '/') && "a JSON Pointer starts with a slash");
  while (*pointer) {
    const char *segment = pointer + 1;
    pointer = segment + strcspn(segment, "/");
    value = step(value, segment, pointer);
  }
  return (json *)value;
}

bool json_as_bool(const json *value, bool fallback) {
  return json_type_of(value) == JSON_BOOL ? value->text[0] == 't' : fallback;
}

int64_t json_as_integer(const json *value, int64_t fallback) {
  if (json_type_of(value) != JSON_NUMBER) return fallback;
  char *end;
  errno = 0;
  int64_t integer = strtoll(value->text, &end, 10);
  return errno || *end ? fallback : integer;
}

double json_as_number(const json *value, double fallback) {
  return json_type_of(value) == JSON_NUMBER ? strtod(value->text, NULL) : fallback;
}

const char *json_as_string(const json *value, const char *fallback) {
  return json_type_of(value) == JSON_STRING ? value->text : fallback;
}

void json_append(json *array, json *value) {
  assert(json_type_of(array) == JSON_ARRAY);
  json_push(array, value);
}

// The position of the key among the items, or their length.
static size_t find(const json *object, const char *key) {
  assert(json_type_of(object) == JSON_OBJECT);
  size_t at = 0, length = strlen(key);
  for (; at < object->length; at += 2) {
    if (object->items[at]->length == length && !strcmp(object->items[at]->text, key)) break;
  }
  return at;
}

void json_set(json *object, const char *key, json *value) {
  size_t at = find(object, key);
  if (at == object->length) {
    json_push(object, json_string(key));
    json_push(object, NULL);
  }
  object->items[at + 1] = value;
}

void json_remove(json *object, const char *key) {
  size_t at = find(object, key);
  if (at == object->length) return;
  object->length -= 2;
  memmove(&object->items[at], &object->items[at + 2], (object->length - at) * sizeof(json *));
}
