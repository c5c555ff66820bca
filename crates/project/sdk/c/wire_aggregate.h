// What the exports `aggregate`, `pieces` and `reconcile` share.

#pragma once

#include <stdlib.h>

#include "wire.h"

static inline tributary_groups wire_lift_groups(const tributary_plugin_types_group_t *wire,
                                                size_t length) {
  tributary_groups groups = {calloc(length, sizeof(tributary_group)), length};
  for (tributary_group *group = groups.items; length--; group++, wire++) {
    *group = (tributary_group){
        .source = wire_lift_text(wire->source),
        .cluster = wire_lift_text(wire->cluster),
        .cluster_labels = json_object(),
        .freshness = wire->freshness,
        .objects = wire_lift_json(wire->objects),
        .missing = json_array(),
    };
    for (size_t at = 0; at < wire->cluster_labels.len; at++) {
      json_set(group->cluster_labels, wire_lift_text(wire->cluster_labels.ptr[at].f0),
               json_string(wire_lift_text(wire->cluster_labels.ptr[at].f1)));
    }
    for (size_t at = 0; at < wire->missing.len; at++) {
      json_append(group->missing, json_string(wire_lift_text(wire->missing.ptr[at])));
    }
  }
  return groups;
}

static inline tributary_input wire_lift_input(bindings_string_t parent,
                                              const tributary_plugin_types_group_t *groups,
                                              size_t length, bindings_string_t now) {
  return (tributary_input){
      .parent = wire_lift_json(parent),
      .groups = wire_lift_groups(groups, length),
      .now = wire_lift_text(now),
  };
}

// This is a macro because each interface has its own type for `result`.
#define WIRE_LOWER_OUTPUT(output, result)                                                         \
  do {                                                                                            \
    (result)->status.is_some = (output).status != NULL;                                           \
    if ((output).status) bindings_string_set(&(result)->status.val, json_print((output).status)); \
    (result)->requeue_after_ms.is_some = (output).requeue_after_ms > 0;                           \
    (result)->requeue_after_ms.val = (output).requeue_after_ms;                                   \
  } while (0)
