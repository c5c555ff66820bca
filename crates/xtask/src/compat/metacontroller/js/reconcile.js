// One plugin for every example in JavaScript. The CompositeController's annotation picks the hook.

import { adapt } from "#tributary/metacontroller";
import * as examples from "./examples.js";

export function reconcile(config, input) {
  const { metadata, spec } = config.controller;
  function post(request) {
    const { status, body } = examples[metadata.annotations.module]({ request: { body: request } });
    if (status !== 200) throw new Error(`the hook answered ${status}: ${body}`);
    return body;
  }
  const hooks = Object.fromEntries(Object.keys(spec.hooks).map((name) => [name, post]));
  return adapt(hooks).reconcile(config, input);
}
