// Defines the functions of tributary/reconcile.h. One file of a component includes this, and so does
// testing.c.

#pragma once

#include <stdlib.h>

#include "../reconcile.h"

json *tributary_objects(tributary_groups groups, const char *name) {
  return tributary_children(&(tributary_input){.groups = groups}, name);
}

static const char *copy_or_null(const char *text) {
  return text ? tributary_format("%s", text) : NULL;
}

// Makes room for one more item. The capacity doubles whenever the length is a power of two.
static void *grow(void *items, size_t length, size_t size) {
  if (length & (length - 1)) return items;
  items = realloc(items, (length ? 2 * length : 1) * size);
  if (!items) abort();
  return items;
}

void tributary_want(tributary_reconcile_output *output, json *object, const char *reason) {
  tributary_wanted_child child = {object, copy_or_null(reason)};
  output->children.items = grow(output->children.items, output->children.length, sizeof child);
  output->children.items[output->children.length++] = child;
}

void tributary_hold(tributary_reconcile_output *output, tributary_held_child child) {
  output->held.items = grow(output->held.items, output->held.length, sizeof child);
  output->held.items[output->held.length++] = (tributary_held_child){
      .api_version = copy_or_null(child.api_version),
      .kind = copy_or_null(child.kind),
      .namespace_ = copy_or_null(child.namespace_),
      .name = copy_or_null(child.name),
      .reason = copy_or_null(child.reason),
  };
}
