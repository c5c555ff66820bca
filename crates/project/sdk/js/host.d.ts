// The contract's imports, as jco binds them.

declare module "tributary:plugin/log@1.1.0" {
  export function write(level: "debug" | "info" | "warn" | "error", message: string): void;
}

declare module "tributary:plugin/cache@1.1.0" {
  /** Throws an Error whose `payload` is the host's text. */
  export function read(
    source: string,
    filter: import("./cache.ts").Filter,
  ): import("./wire.ts").WireGroup[];
}

declare module "tributary:plugin/prometheus@1.1.0" {
  export function query(
    endpoint: string,
    expression: string,
  ): { tag: "pending" } | { tag: "ready" | "failed"; val: string };
}

// The bundler maps the names of contract 1.0.0 to those above.

declare module "tributary:plugin/log@1.0.0" {
  export * from "tributary:plugin/log@1.1.0";
}

declare module "tributary:plugin/cache@1.0.0" {
  export * from "tributary:plugin/cache@1.1.0";
}

declare module "tributary:plugin/prometheus@1.0.0" {
  export * from "tributary:plugin/prometheus@1.1.0";
}
