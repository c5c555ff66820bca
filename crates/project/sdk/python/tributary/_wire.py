"""Between the generated bindings' types and a plugin's."""

import json
import math
import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from types import ModuleType
from typing import Protocol, TypeVar

from componentize_py_types import Err
from wit_world.imports import types

from . import Freshness, Group, Input, Json, Output, PluginError, Subject

T = TypeVar("T")

_FRESHNESS: list[Freshness] = ["current", "stale", "unknown", "absent"]


class WireInput(Protocol):
    """The bindings have one such class for `aggregate`, and another for `pieces`."""

    parent: str
    children: list[types.Group]
    now: str


def enter(call: Callable[[], T]) -> T:
    """Runs a plugin's code. The runtime prints any other exception's traceback, and traps."""
    try:
        return call()
    except PluginError as error:
        raise Err(str(error)) from None
    finally:
        # The instance is dropped with whatever `print` has buffered.
        sys.stdout.flush()


def check(plugin: ModuleType, config: str, subject: types.Subject) -> types.Needs:
    if not hasattr(plugin, "check"):
        return types.Needs(None)
    shown = Subject(subject.source, subject.api_version, subject.kind)
    return lower_needs(plugin.check(json.loads(config), shown))


def lower_needs(fields: object) -> types.Needs:
    if fields is None:
        return types.Needs(None)
    if not isinstance(fields, list | tuple) or not all(isinstance(it, str) for it in fields):
        raise TypeError(f"check must return a list of JSON Pointers or None, not {fields!r}")
    return types.Needs(list(fields))


def lift_group(group: types.Group) -> Group:
    return Group(
        source=group.source,
        cluster=group.cluster,
        cluster_labels=dict(group.cluster_labels),
        freshness=_FRESHNESS[group.freshness.value],
        objects=json.loads(group.objects),
        missing=group.missing,
    )


def lift_input(given: WireInput) -> Input:
    groups = [lift_group(group) for group in given.children]
    return Input(json.loads(given.parent), groups, datetime.fromisoformat(given.now))


def lower_output(output: Output) -> tuple[str | None, int | None]:
    delay = output.requeue_after
    # Rounded up: a plugin that is woken before its deadline would only have to ask again.
    millis = None if delay is None else max(0, math.ceil(delay / timedelta(milliseconds=1)))
    return lower_json(output.status), millis


def lower_json(value: Json | None) -> str | None:
    return None if value is None else dump(value)


def dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
