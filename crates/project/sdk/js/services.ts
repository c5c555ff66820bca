/** The host's services. A call supplies them: the sandbox its imports, and a unit test its fakes. */

import type { Filter } from "./cache.ts";
import type { WireGroup } from "./wire.ts";

export type Level = "debug" | "info" | "warn" | "error";

export interface Host {
  write(level: Level, message: string): void;
  /** Throws an Error whose `payload` is the host's text. */
  read(source: string, filter: Filter): WireGroup[];
  query(
    endpoint: string,
    expression: string,
  ): { tag: "pending" } | { tag: "ready" | "failed"; val: string };
}

// This is the runtime's own console. QuickJS has none, and gets one later that writes to the log.
const { console } = globalThis as { console?: Record<Level, (message: string) => void> };

/** What there is outside a call. */
export const standalone: Host = {
  write: (level, message) => console?.[level](message),
  read() {
    throw new Error("the cache can be read only during a call of an aggregator or a controller");
  },
  query() {
    throw new Error(
      "Prometheus can be queried only during a call of an aggregator or a controller",
    );
  },
};

export const host: Host = { ...standalone };

/** Replaces the services. Any that is not given is as it is outside a call. */
export function connect(services: Partial<Host>): void {
  Object.assign(host, standalone, services);
}
