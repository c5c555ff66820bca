"""Runs the hooks of a Metacontroller CompositeController as a plugin.

    check, reconcile = metacontroller.adapt(sync)

A hook takes the request's body and returns the response's. The plugin's config has two keys, and
both are optional:

- `controller` is the CompositeController, or a part of it. Hooks get it in their requests, and its
  `generateSelector`, `resyncPeriodSeconds` and hook versions take effect.
- `related` maps a source's name to its key in the request's `related`, such as `ConfigMap.v1`.
"""

import copy
import json
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from . import Json, PluginError, Subject
from ._hook_request import build_request
from ._result import dump
from .reconcile import Held, Input, Output

Hook = Callable[[Json], Json]

# How soon a hook is called again if it reacts to the status that it has just returned.
_STATUS_DELAY = timedelta(seconds=1)


def adapt(
    sync: Hook, *, finalize: Hook | None = None, customize: Hook | None = None
) -> tuple[Callable[[Json, Subject], None], Callable[[Json, Input], Output]]:
    """Returns the `check` and the `reconcile` of a plugin that calls these hooks.

    `finalize` needs a Controller with `finalize: true`. For each resource that `customize` asks
    for, such as `configmaps`, the Controller needs a source of that name, listed in `related`.
    """

    def reconcile(config: Json, given: Input) -> Output:
        name, hook = ("finalize", finalize) if given.finalizing else ("sync", sync)
        if hook is None:
            raise PluginError("the Controller has `finalize: true`, but there is no finalize hook")
        request = build_request(config, given, name, customize)
        response = _call(hook, name, request)
        output = _to_output(response, name, request, given)
        if _reacts_to_status(hook, name, request, response, output.status):
            delay = min(output.requeue_after or _STATUS_DELAY, _STATUS_DELAY)
            return replace(output, requeue_after=delay)
        return output

    return _check, reconcile


def _check(config: Json, subject: Subject) -> None:
    """Asks for whole objects, because a hook may read any field."""
    for key, value in config.items():
        if key not in ("controller", "related") or not isinstance(value, dict):
            raise PluginError(f"config.{key}: the config takes the objects controller and related")
    key = f"{subject.kind}.{subject.api_version}"
    if config.get("related", {}).get(subject.source, key) != key:
        raise PluginError(f"config.related.{subject.source} must be {key}, as that source is")


def _call(hook: Hook, name: str, request: Json) -> Json:
    """Hooks were written for HTTP, so each gets its own copy, and answers in JSON."""
    response = hook(copy.deepcopy(request))
    if not isinstance(response, dict):
        raise PluginError(f"the {name} hook must return a dict with the key children")
    parsed: Json = json.loads(dump(response, "response"))
    return parsed


def _to_output(response: Json, name: str, request: Json, given: Input) -> Output:
    def field(key: str, kinds: type | tuple[type, ...], what: str) -> Any:  # noqa: ANN401
        value = response.get(key)
        if value is not None and not isinstance(value, kinds):
            raise PluginError(f"the {name} hook's {key} must be {what}")
        return value

    children = field("children", list, "a list")
    finalized = given.finalizing and bool(field("finalized", bool, "true or false"))
    held = []
    if children is None:
        if not finalized:
            raise PluginError(f"the {name} hook returned no children; return [] to delete them all")
        kinds = (group.cluster_labels for group in given.child_groups)
        reason = "it is left to the garbage collector"
        held = [Held(api_version=it["apiVersion"], kind=it["kind"], reason=reason) for it in kinds]

    spec, metadata = request["controller"].get("spec", {}), given.parent["metadata"]
    if spec.get("generateSelector"):
        children = [_with_uid_label(child, metadata.get("uid", "")) for child in children or []]

    status = field("status", dict, "an object") or {}
    delays = [
        field("resyncAfterSeconds", (int, float), "a number"),
        spec.get("resyncPeriodSeconds"),
    ]
    seconds = min((delay for delay in delays if delay and delay > 0), default=None)
    return Output(
        children or [],
        status={**status, "observedGeneration": metadata.get("generation", 0)},
        held=held,
        finalized=finalized,
        requeue_after=None if seconds is None else timedelta(seconds=seconds),
    )


def _with_uid_label(child: Json, uid: str) -> Json:
    # The host reports a child that is malformed.
    if not isinstance(child, dict) or not isinstance(child.get("metadata"), dict):
        return child
    labels = {"controller-uid": uid, **(child["metadata"].get("labels") or {})}
    return {**child, "metadata": {**child["metadata"], "labels": labels}}


def _reacts_to_status(
    hook: Hook, name: str, request: Json, response: Json, status: Json | None
) -> bool:
    """Whether the hook will answer differently once its status is written.

    Metacontroller calls a hook again after each write of the status, and the host does not. To ask
    for a call after every change would never end where a schema prunes a field of the status.
    A hook that returns no status may read one that another controller writes, and that one stays.
    """
    parent = request["parent"]
    if response.get("status") is None or parent.get("status") == status:
        return False
    try:
        return _call(hook, name, {**request, "parent": {**parent, "status": status}}) != response
    except Exception:  # noqa: BLE001 - The next call reports it.
        return True
