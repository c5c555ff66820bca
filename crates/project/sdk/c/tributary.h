// Write Tributary plugins in C.
//
// aggregate.c defines aggregate_check and aggregate_apply, and transform.c the two of transform.
// Every call runs in a new instance, so nothing needs to be freed. All text is UTF-8.
// tributary/reconcile.h is for a Controller's plugin, which computes children.
// tributary/pieces.h is for parents with very many children. tributary/quantity.h,
// tributary/conditions.h and tributary/duration.h handle those Kubernetes values.
// tributary/testing.h runs a plugin in a unit test.
//
// The sandbox's random numbers have a fixed seed, even those of getentropy and arc4random. They are
// no source of secrets, so never make a password, a token or a key from them. A reconciler can have
// the host make one, with the annotation tributary.dev/generate on a wanted Secret.

#pragma once

#include "json.h"

// Why a call failed, or NULL if it did not.
typedef const char *tributary_error;

// A kind of object that a plugin is about to be shown.
typedef struct {
  const char *source;  // NULL for the parent.
  const char *api_version;
  const char *kind;
} tributary_subject;

// What a plugin reads of a subject: JSON Pointers, in which * stands for every element or key,
// and then a NULL. The list must outlive the function. Without one, whole objects are shown.
typedef struct {
  const char *const *fields;
} tributary_needs;

typedef enum {
  TRIBUTARY_CURRENT,  // The cluster is being watched.
  TRIBUTARY_STALE,    // It stopped answering; the objects are the last ones seen.
  TRIBUTARY_UNKNOWN,  // It was never listed, so an empty group says nothing.
  TRIBUTARY_ABSENT,   // The source is optional, and its kind is not installed.
} tributary_freshness;

// The objects that one source has in one cluster.
typedef struct {
  const char *source;
  const char *cluster;   // A MemberCluster's name, or "local".
  json *cluster_labels;  // An object of strings.
  tributary_freshness freshness;
  json *objects;  // An array, ordered by namespace, then name.
  json *missing;  // An array: for a required source, the parent's keys that matched no object.
} tributary_group;

typedef struct {
  tributary_group *items;
  size_t length;
} tributary_groups;

typedef struct {
  json *parent;             // With the owned part of the status that it has now.
  tributary_groups groups;  // One for each source and cluster, in source order, then by cluster.
  const char *now;          // RFC 3339, UTC, whole seconds.
} tributary_input;

typedef struct {
  json *status;  // The host writes the parts that the Aggregation owns. NULL changes nothing.
  uint64_t requeue_after_ms;  // If not 0, asks for another call after this long.
} tributary_output;

// Validates the config. Called for the parent and for each source, before any object is seen.
tributary_error aggregate_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs);
// On an error the parent keeps its status, and the call is retried.
tributary_error aggregate_apply(json *config, const tributary_input *input,
                                tributary_output *output);

// Validates the config before any object is seen.
tributary_error transform_check(json *config, const tributary_subject *subject,
                                tributary_needs *needs);
// Changes or replaces the object to cache. Setting it to NULL leaves it out.
tributary_error transform_apply(json *config, json **object);

// Like sprintf, into a new string.
__attribute__((format(printf, 1, 2))) char *tributary_format(const char *format, ...);

typedef enum { TRIBUTARY_DEBUG, TRIBUTARY_INFO, TRIBUTARY_WARN, TRIBUTARY_ERROR } tributary_level;

// Writes a line to the operator's log.
void tributary_log(tributary_level level, const char *message);

// The rest is for aggregators and reconcilers. Only aggregate_apply, pieces_finish and
// reconcile_apply can read or query.

// An array of the objects of one source, or for NULL of all, from every cluster and however fresh.
json *tributary_children(const tributary_input *input, const char *source);

// Each part that is not NULL narrows a read.
typedef struct {
  const char *cluster;
  const char *namespace_;
  const char *name;
  const char *labels;  // A label selector, such as "tier=web,env in (a,b)".
} tributary_filter;

// Gives one group for each of the source's clusters. The host calls again when the answer changes.
// Fails for an undeclared source, a namespace that the parent may not see, or a malformed selector.
tributary_error tributary_cache_read(const char *source, tributary_filter filter,
                                     tributary_groups *groups);

// Gives the `data` member of an instant query's response. Never blocks: NULL means pending, and
// the host calls again when the answer is in.
tributary_error tributary_prometheus_query(const char *endpoint, const char *expression,
                                           json **data);
