/**
 * Runs the hooks of a Metacontroller CompositeController as a plugin.
 *
 *     export const { check, reconcile } = adapt({ sync });
 *
 * A hook takes the request's body and returns the response's. It cannot be `async`.
 */

import { buildRequest } from "./hook-request.ts";
import { PluginError, type Subject } from "./index.ts";
import type { Input, Output } from "./reconcile.ts";
import { BadResult, isRecord, lowerJson } from "./results.ts";

/** A Kubernetes object. A hook reads it without a schema, as it would read a request's body. */
// biome-ignore lint/suspicious/noExplicitAny: Hooks that are moved over must pass the type check.
export type Resource = any;

/** The plugin's config. */
export interface Config {
  /**
   * The CompositeController, or a part of it. Hooks get it in their requests, and its
   * `generateSelector`, `resyncPeriodSeconds` and hook versions take effect.
   */
  controller?: Resource;
  /** Maps a source's name to its key in the request's `related`, such as `ConfigMap.v1`. */
  related?: Record<string, string>;
}

/** What the sync and finalize hooks are given. Objects are indexed by `Kind.apiVersion` and name. */
export interface Request {
  controller: Resource;
  parent: Resource;
  children: Record<string, Record<string, Resource>>;
  related: Record<string, Record<string, Resource>>;
  finalizing: boolean;
}

/** What the sync and finalize hooks return. */
export interface Response {
  /** Only a response that is `finalized` may leave this out. */
  children?: Resource[];
  status?: object;
  resyncAfterSeconds?: number;
  finalized?: boolean;
}

export interface Hooks {
  sync: (request: Request) => Response;
  /** Needs a Controller with `finalize: true`. */
  finalize?: (request: Request) => Response;
  /**
   * For each resource that this asks for, such as `configmaps`, the Controller needs a source of
   * that name, listed in the config's `related`.
   */
  customize?: (request: Pick<Request, "controller" | "parent">) => {
    relatedResources?: Resource[];
  };
}

/** How soon a hook is called again if it reacts to the status that it has just returned. */
const STATUS_DELAY_MS = 1000;

/** Returns the `check` and the `reconcile` of a plugin that calls these hooks. */
export function adapt(hooks: Hooks) {
  if (typeof hooks?.sync !== "function") throw new TypeError("adapt needs { sync }, a function");

  function reconcile(config: Config, input: Input<Resource, Resource>): Output {
    const name = input.finalizing ? "finalize" : "sync";
    const hook = hooks[name];
    if (!hook) {
      throw new PluginError("the Controller has `finalize: true`, but there is no finalize hook");
    }
    const { customize } = hooks;
    const rules = (request: Pick<Request, "controller" | "parent">) =>
      customize ? (call(customize, "customize", request).relatedResources ?? []) : [];
    const request = buildRequest(config, input, name, rules);
    const response = call(hook, name, request);
    const output = toOutput(response, name, request, input);

    // A hook that returns no status may read one that another controller writes, and that one stays.
    if (!response.status) return output;

    // Metacontroller calls a hook again after each write of the status, and the host does not. To
    // ask for a call after every change would never end where a schema prunes a field of the status.
    const { parent } = request;
    const next = { ...request, parent: { ...parent, status: output.status } };
    if (isEqual(parent.status, output.status) || repeats(() => call(hook, name, next), response)) {
      return output;
    }
    const requeueAfterMs = Math.min(output.requeueAfterMs ?? Infinity, STATUS_DELAY_MS);
    return { ...output, requeueAfterMs };
  }

  return { check, reconcile };
}

/** Asks for whole objects, because a hook may read any field. */
function check(config: Config, { source, apiVersion, kind }: Subject): undefined {
  for (const [key, value] of Object.entries(config)) {
    if (!["controller", "related"].includes(key) || !isRecord(value)) {
      throw new PluginError(`config.${key}: the config takes the objects controller and related`);
    }
  }
  const key = `${kind}.${apiVersion}`;
  if (Object.entries(config.related ?? {}).some(([name, to]) => name === source && to !== key)) {
    throw new PluginError(`config.related.${source} must be ${key}, as that source is`);
  }
}

/** Hooks were written for HTTP, so each gets its own copy, and answers in JSON. */
function call<Given, Answer>(hook: (request: Given) => Answer, name: string, given: Given): Answer {
  const response = hook(JSON.parse(JSON.stringify(given)));
  if (response instanceof Promise) {
    throw new PluginError(`the ${name} hook returned a Promise; a hook cannot be async`);
  }
  if (!isRecord(response)) throw new PluginError(`the ${name} hook must return an object`);
  try {
    return JSON.parse(lowerJson(response));
  } catch (error) {
    if (!(error instanceof BadResult)) throw error;
    throw new PluginError(`the ${name} hook returned ${error.message}`);
  }
}

function toOutput(response: Response, name: string, request: Request, input: Input): Output {
  const rules: [keyof Response, (value: unknown) => boolean, string][] = [
    ["children", Array.isArray, "a list"],
    ["status", isRecord, "an object"],
    ["resyncAfterSeconds", Number.isFinite, "a number"],
    ["finalized", (value) => typeof value === "boolean", "true or false"],
  ];
  for (const [key, isValid, what] of rules) {
    const value = response[key] ?? undefined;
    if (value !== undefined && !isValid(value)) {
      throw new PluginError(`the ${name} hook's ${key} must be ${what}`);
    }
  }
  const finalized = input.finalizing && response.finalized === true;
  if (!response.children && !finalized) {
    throw new PluginError(`the ${name} hook returned no children; return [] to delete them all`);
  }
  const reason = "it is left to the garbage collector";
  const groups = response.children ? [] : input.childGroups;
  const kinds: Resource[] = groups.map((group) => group.clusterLabels);

  const { generateSelector, resyncPeriodSeconds } = request.controller.spec ?? {};
  const { uid = "", generation = 0 } = request.parent.metadata;
  const children = response.children ?? [];
  const delays = [response.resyncAfterSeconds, resyncPeriodSeconds].filter((delay) => delay > 0);
  return {
    children: generateSelector ? children.map((child) => withUidLabel(child, uid)) : children,
    held: kinds.map(({ apiVersion, kind }) => ({ apiVersion, kind, reason })),
    status: { ...response.status, observedGeneration: generation },
    finalized,
    ...(delays.length > 0 && { requeueAfterMs: Math.min(...delays) * 1000 }),
  };
}

function withUidLabel(child: Resource, uid: string): Resource {
  // The host reports a child that is malformed.
  if (!isRecord(child?.metadata)) return child;
  const labels = { "controller-uid": uid, ...child.metadata.labels };
  return { ...child, metadata: { ...child.metadata, labels } };
}

/** An exception counts as another answer, so that the next call reports it. */
function repeats(ask: () => Response, answer: Response): boolean {
  try {
    return isEqual(ask(), answer);
  } catch {
    return false;
  }
}

/** Compares JSON values, whatever the order of their keys. */
function isEqual(first: unknown, second: unknown): boolean {
  const sorted = (_key: string, value: unknown) =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return JSON.stringify(first, sorted) === JSON.stringify(second, sorted);
}
