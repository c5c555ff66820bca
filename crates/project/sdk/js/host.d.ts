// The contract's imports, as both engines bind them.

declare module "tributary:plugin/log@1.1.0" {
  export const write: import("./services.ts").Host["write"];
}

declare module "tributary:plugin/cache@1.1.0" {
  export const read: import("./services.ts").Host["read"];
}

declare module "tributary:plugin/prometheus@1.1.0" {
  export const query: import("./services.ts").Host["query"];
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
