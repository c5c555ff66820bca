/**
 * Write Tributary plugins in JavaScript or TypeScript.
 *
 * `aggregate.js` exports `aggregate(config, input)`, and `transform.js` exports
 * `transform(config, object)`. Either may export `check(config, subject)`, which validates the config
 * and returns the JSON Pointers that the plugin reads, or nothing for whole objects. The host's
 * services are `#tributary/log`, `#tributary/cache` and `#tributary/prometheus`. The module
 * `#tributary/pieces` is for parents with very many children. The modules `#tributary/quantity`,
 * `#tributary/conditions` and `#tributary/duration` handle those Kubernetes values, and
 * `#tributary/testing` runs a plugin in Node.js. The plugin of a Controller is in `reconcile.js`; see
 * `#tributary/reconcile` and `#tributary/metacontroller`.
 *
 * The sandbox's random numbers have a fixed seed, even those of `crypto`. They are no source of
 * secrets, so never make a password, a token or a key from them. A Controller gets a password from
 * the annotation `tributary.dev/generate` on a wanted Secret.
 */

/** A parsed JSON object. */
export type Json = Record<string, unknown>;

/** Fails the call with this text. Any other exception counts as a crash. */
export class PluginError extends Error {}

/** A kind of object that a plugin is about to be shown. */
export interface Subject {
  /** The source's name. The parent has none. */
  source?: string;
  apiVersion: string;
  kind: string;
}

/** The objects that one source has in one cluster. */
export interface Group<Child = Json> {
  source: string;
  /** A MemberCluster's name, or `local`. */
  cluster: string;
  clusterLabels: Record<string, string>;
  /** How far the objects can be trusted. */
  freshness: "current" | "stale" | "unknown" | "absent";
  /** Ordered by namespace, then name. */
  objects: Child[];
  /** For a required source, the parent's keys that matched no object. */
  missing: string[];
}

/** One parent and its children. Nothing checks them against the types that you name. */
export interface Input<Child = Json, Parent = Json> {
  /** With the owned part of the status that it has now. */
  parent: Parent;
  /** One for each source and cluster, in source order, then by cluster. */
  groups: Group<Child>[];
  now: Date;
  /** The objects of one source or of all, from every cluster and however fresh. */
  children(source?: string): Child[];
}

/** What an aggregator asks the host to do. */
export interface Output {
  /** The host writes the parts that the Aggregation owns. Without it the parent stays as it is. */
  status?: object;
  /** Asks for another call after this long, even if nothing changes. It must be 0 or more. */
  requeueAfterMs?: number;
}
