#pragma once

#include "json.h"

struct json {
  json_type type;
  // The bytes of a scalar's text, which also ends in a NUL, or a container's items.
  size_t length, capacity;
  union {
    char *text;
    // An object's alternate between key and value.
    json **items;
  };
};

json *json_scalar(json_type type, const char *text, size_t length);
void json_push(json *container, json *item);
