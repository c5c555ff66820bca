// Defines the functions of tributary/reconcile.h. One file of a component includes this, and so does
// testing.c.

#pragma once

#include <stdlib.h>
#include <string.h>

#include "../reconcile.h"

static bool lacks_group(tributary_groups groups, const char *name) {
  for (size_t at = 0; name && at < groups.length; at++) {
    if (!strcmp(groups.items[at].source, name)) return false;
  }
  return name != NULL;
}

tributary_error tributary_children_of(const tributary_reconcile_input *input, const char *name,
                                      json **objects) {
  *objects = tributary_children(&(tributary_input){.groups = input->children}, name);
  if (!lacks_group(input->children, name)) return NULL;
  return tributary_format("the Controller's children have no entry called \"%s\"", name);
}

tributary_error tributary_source(const tributary_reconcile_input *input, const char *name,
                                 json **objects) {
  *objects = tributary_children(&(tributary_input){.groups = input->sources}, name);
  if (!lacks_group(input->sources, name)) return NULL;
  // A source has no group if it selects no cluster. Only the host can tell that from a misspelt
  // name, and a read of the empty name asks it for nothing more.
  tributary_groups unused;
  tributary_error cause = tributary_cache_read(name, (tributary_filter){.name = ""}, &unused);
  return cause ? tributary_format("cannot read source \"%s\": %s", name, cause) : NULL;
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
