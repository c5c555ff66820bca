/** Reads the declared sources, during `aggregate`, `finish` and `reconcile` only. */

import { type Group, type Json, PluginError } from "./index.ts";
import { host } from "./services.ts";
import { liftGroup, lowerFilter, lowerText } from "./wire.ts";

/** Each part that is set narrows a read. */
export interface Filter {
  cluster?: string;
  namespace?: string;
  name?: string;
  /** A label selector, such as `tier=web,env in (a,b)`. */
  labels?: string;
}

/**
 * One group for each of the source's clusters. The host calls again when the answer changes. Throws a
 * PluginError for an undeclared source, a namespace that the parent may not see, or a malformed selector.
 */
export function read<Child = Json>(source: string, filter: Filter = {}): Group<Child>[] {
  try {
    return host.read(lowerText(source, "the source"), lowerFilter(filter)).map(liftGroup<Child>);
  } catch (error) {
    // The bindings have a realm of their own, so theirs is no instance of our Error.
    const { payload } = error as { payload?: string };
    throw payload === undefined ? error : new PluginError(payload);
  }
}
