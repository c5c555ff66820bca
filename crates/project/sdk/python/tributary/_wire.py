"""Between the generated bindings' types and a plugin's."""

import json
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

from componentize_py_types import Err
from wit_world.imports import types

from . import Freshness, Group, Json, PluginError, Subject

T = TypeVar("T")

_FRESHNESS: list[Freshness] = ["current", "stale", "unknown", "absent"]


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
    fields = plugin.check(json.loads(config), shown)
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


def lower_json(value: Json | None) -> str | None:
    if value is None:
        return None
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
