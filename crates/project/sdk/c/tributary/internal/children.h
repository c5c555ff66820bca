// Defines tributary_children. One file of a component includes this, and so does testing.c.

#pragma once

#include <string.h>

#include "../../tributary.h"

json *tributary_children(const tributary_input *input, const char *source) {
  json *children = json_array();
  for (size_t at = 0; at < input->groups.length; at++) {
    const tributary_group *group = &input->groups.items[at];
    if (source && strcmp(source, group->source)) continue;
    for (size_t child = 0; child < json_length(group->objects); child++) {
      json_append(children, json_at(group->objects, child));
    }
  }
  return children;
}
