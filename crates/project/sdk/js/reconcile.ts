/**
 * Computes the children that a parent should have, for a Controller.
 *
 * The project's `reconcile.js` exports `reconcile(config, input)`, and optionally `check`. The host
 * creates, updates and deletes the children to match.
 */

import type { Group, Json } from "./index.ts";

/**
 * One parent, the children that it has, and the objects of the Controller's sources. Nothing checks
 * them against the types that you name.
 */
export interface Input<Child = Json, Parent = Json> {
  /** With the status that it has now. */
  parent: Parent;
  /**
   * One for each entry of the Controller's `children`. Its `clusterLabels` are the entry's
   * `apiVersion` and `kind`. Each object has its verdict in the field `tributary.dev/health`, unless
   * `check` asks for other fields only.
   */
  childGroups: Group<Child>[];
  /** One for each source and cluster, in source order, then by cluster. */
  sourceGroups: Group[];
  now: Date;
  /** The parent is being deleted, and waits until an output is `finalized`. */
  finalizing: boolean;
  /**
   * The children of one entry of the Controller's `children`, or of all. Throws a PluginError if
   * there is no such entry.
   */
  children(name?: string): Child[];
  /**
   * The objects of one source or of all, from every cluster and however fresh. Throws a PluginError
   * if the Controller has no such source.
   */
  sources<Source = Json>(name?: string): Source[];
}

/** A child that should exist, and why. `tributary explain` shows the reason. */
export interface Wanted {
  object: object;
  reason?: string;
}

/** A child that cannot be computed yet. It is neither created, changed nor deleted. */
export interface Held {
  apiVersion: string;
  kind: string;
  /** Without a name, no child of the kind is deleted. */
  name?: string;
  /** Needed only for a namespaced child of a cluster-scoped parent. */
  namespace?: string;
  /** What it waits for. */
  reason: string;
}

/** What a controller asks the host to do. */
export interface Output {
  /** A child of the parent that is neither here nor in `held` is deleted. */
  children: (object | Wanted)[];
  held?: Held[];
  /** The host adds the children's health, so a `Ready` condition needs no status. */
  status?: object;
  /** The parent may go. This is read only while the input is `finalizing`. */
  finalized?: boolean;
  /** Asks for another call after this long, even if nothing changes. It must be 0 or more. */
  requeueAfterMs?: number;
}
