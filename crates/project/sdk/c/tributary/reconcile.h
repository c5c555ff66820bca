// Computes the children that a parent should have, for a Controller. The host creates, updates and
// deletes them, so a child that an output leaves out is deleted.
//
// A project exports the interface if it has the file reconcile.c, which defines reconcile_check and
// reconcile_apply. Beside an aggregator or a transform, a source file at its top level must also
// include this header.

#pragma once

#include "../tributary.h"

typedef struct {
  json *parent;  // With the status that it has now.
  // One group for each entry of the Controller's `children`. A group's source is the entry's name,
  // and its cluster_labels are the entry's apiVersion and kind. Each object has its verdict at
  // "/tributary.dev~1health", unless reconcile_check asks for other fields only.
  tributary_groups children;
  tributary_groups sources;  // One for each source and cluster, in source order, then by cluster.
  const char *now;           // RFC 3339, UTC, whole seconds.
  bool finalizing;           // The parent is being deleted, and waits for `finalized`.
} tributary_reconcile_input;

// A child that should exist.
typedef struct {
  json *object;        // With an apiVersion, a kind, a metadata.name and the fields to enforce.
  const char *reason;  // Why it is wanted, for `tributary explain`. It may be NULL.
} tributary_wanted_child;

// A child that cannot be computed yet. It is neither created, changed nor deleted.
typedef struct {
  const char *api_version;
  const char *kind;
  const char *namespace_;  // Needed only for a namespaced child of a cluster-scoped parent.
  const char *name;        // If it is NULL, no child of the kind is deleted.
  const char *reason;      // What it waits for.
} tributary_held_child;

typedef struct {
  // Add to these with tributary_want and tributary_hold. A child that is in neither is deleted.
  struct {
    tributary_wanted_child *items;
    size_t length;
  } children;
  struct {
    tributary_held_child *items;
    size_t length;
  } held;
  // Set this once both lists are whole. The call fails without it, so that an early return deletes
  // nothing.
  bool complete;
  // The host writes the parts that the Controller owns. It adds the children's health, so NULL is
  // enough for a Ready condition.
  json *status;
  bool finalized;             // Lets the parent go. It is read only while the input is finalizing.
  uint64_t requeue_after_ms;  // If not 0, asks for another call after this long.
} tributary_reconcile_output;

// Validates the config. Called for the parent, for each entry of the Controller's `children` and
// for each source, before any object is seen.
tributary_error reconcile_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs);
// On an error no child is touched, the parent keeps its status, and the call is retried.
tributary_error reconcile_apply(json *config, const tributary_reconcile_input *input,
                                tributary_reconcile_output *output);

// These set `objects` to an array of the objects of one entry of `children` or of one source, or for
// NULL of all. They fail if the Controller declares no such name.
__attribute__((warn_unused_result)) tributary_error tributary_children_of(
    const tributary_reconcile_input *input, const char *name, json **objects);
__attribute__((warn_unused_result)) tributary_error tributary_source(
    const tributary_reconcile_input *input, const char *name, json **objects);

// These copy the strings. They share the object, so make a new one for each child.
void tributary_want(tributary_reconcile_output *output, json *object, const char *reason);
void tributary_hold(tributary_reconcile_output *output, tributary_held_child child);
