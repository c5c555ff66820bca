/** Builds the request that Metacontroller sends to a sync or finalize hook. */

import * as cache from "./cache.ts";
import { PluginError } from "./index.ts";
import type { Config, Request, Resource } from "./metacontroller.ts";
import type { Input } from "./reconcile.ts";

type Index = Request["children"];

/** `customize` returns the rules of that hook. */
export function buildRequest(
  { controller = {}, related: keys = {} }: Config,
  input: Input<Resource, Resource>,
  hook: string,
  customize: (request: Pick<Request, "controller" | "parent">) => Resource[],
): Request {
  const parent = withoutAdditions(input.parent);
  const { namespace } = parent.metadata;
  const isV1 = (name: string) => controller.spec?.hooks?.[name]?.version !== "v2";

  function index(emptyKeys: string[], objects: Resource[]): Index {
    const result: Index = Object.fromEntries(emptyKeys.map((key) => [key, {}]));
    for (const object of objects) {
      const { name, namespace: own } = object.metadata;
      const isBare = !own || (own === namespace && isV1(hook));
      const key = keyOf(object);
      result[key] ??= {};
      result[key][isBare ? name : `${own}/${name}`] = withoutAdditions(object);
    }
    return result;
  }

  // In v1, a namespaced parent sees nothing outside its namespace.
  const only = isV1("customize") || isV1(hook) ? namespace : undefined;
  const selected = customize({ controller, parent }).flatMap((rule) => select(rule, keys, only));
  const childKeys = input.childGroups.map((group) => keyOf(group.clusterLabels));
  return {
    controller,
    parent,
    children: index(childKeys, input.children()),
    related: index(Object.values(keys), [...input.sources<Resource>(), ...selected]),
    finalizing: input.finalizing,
  };
}

function keyOf({ kind, apiVersion }: Resource): string {
  return `${kind}.${apiVersion}`;
}

/** Removes what only Tributary adds to an object. */
function withoutAdditions(object: Resource): Resource {
  const fields = Object.entries(object).filter(([key]) => !key.startsWith("tributary.dev/"));
  const { annotations: all, ...metadata } = object.metadata;
  const { "tributary.dev/applied": _, ...annotations } = all ?? {};
  if (Object.keys(annotations).length > 0) metadata.annotations = annotations;
  return { ...Object.fromEntries(fields), metadata };
}

/** The objects that a rule of the customize hook selects, in the namespace `only` if given. */
function select(rule: Resource, keys: Record<string, string>, only?: string): Resource[] {
  const { resource: source, apiVersion, namespaceSelector } = rule;
  if (String(keys[source]).replace(/^[^.]*\.?/, "") !== apiVersion) {
    throw new PluginError(
      `the customize hook asks for ${source} in ${apiVersion}, ` +
        `so config.related and the Controller need the source ${source} in that version`,
    );
  }
  const read = (source: string, filter: Resource) =>
    cache.read<Resource>(source, filter).flatMap((group) => group.objects);
  let namespaces: (string | undefined)[] = [rule.namespace || only];
  if (only && (namespaces[0] !== only || namespaceSelector)) {
    throw new PluginError(`the customize hook asks for ${source} outside ${only}, which needs v2`);
  }
  if (namespaceSelector) {
    const objects = read("namespaces", { labels: selector(namespaceSelector) });
    namespaces = objects.map((object) => object.metadata.name);
  }
  const labels = selector(rule.labelSelector ?? {});
  const names: (string | undefined)[] = rule.names?.length ? rule.names : [undefined];
  return namespaces
    .flatMap((namespace) => names.flatMap((name) => read(source, { namespace, name, labels })))
    .filter((object) => !only || object.metadata.namespace);
}

/** Writes a LabelSelector as text. An empty one selects everything. */
function selector({ matchLabels, matchExpressions }: Resource): string | undefined {
  const labels = Object.entries(matchLabels ?? {});
  const terms = labels.map(([key, value]) => `${word(key)}=${word(value)}`);
  return [...terms, ...(matchExpressions ?? []).map(expression)].join(",") || undefined;
}

function expression({ key, operator, values }: Resource): string {
  switch (operator) {
    case "In":
    case "NotIn":
      return `${word(key)} ${operator.toLowerCase()} (${(values ?? []).map(word).join(",")})`;
    case "Exists":
      return word(key);
    case "DoesNotExist":
      return `!${word(key)}`;
    default:
      throw new PluginError(`a selector has the unknown operator ${JSON.stringify(operator)}`);
  }
}

/** A selector often comes from a parent, whose text must not be read as further terms. */
function word(text: unknown): string {
  if (typeof text === "string" && /^[-\w./]*$/.test(text)) return text;
  const shown = JSON.stringify(text);
  throw new PluginError(`a selector has ${shown}, which is not a label's key or value`);
}
