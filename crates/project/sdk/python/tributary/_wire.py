"""Between the generated bindings' types and a plugin's."""

import json
import sys
from collections.abc import Callable
from datetime import datetime
from types import ModuleType
from typing import Any, Protocol, TypeVar

from componentize_py_types import Err
from wit_world.imports import types

from . import Freshness, Group, Input, PluginError, Subject
from ._crash import crash, watch_return

T = TypeVar("T")

_FRESHNESS: list[Freshness] = ["current", "stale", "unknown", "absent"]


class WireInput(Protocol):
    """The bindings have one such class for `aggregate`, and another for `pieces`."""

    parent: str
    children: list[types.Group]
    now: str


def enter(function: Callable[..., Any], *arguments: object, lower: Callable[[Any], T]) -> T:
    """Calls one of a plugin's functions, and converts its result with `lower`."""
    try:
        watch_return(function)
        return lower(function(*arguments))
    except PluginError as error:
        raise Err(str(error)) from None
    except BaseException as error:  # noqa: BLE001 - `crash` reports it.
        crash(error, function)
    finally:
        # The instance is dropped with whatever `print` has buffered.
        sys.stdout.flush()


def check(plugin: ModuleType, config: str, subject: types.Subject) -> types.Needs:
    if not hasattr(plugin, "check"):
        return types.Needs(None)
    shown = Subject(subject.source, subject.api_version, subject.kind)
    return enter(plugin.check, json.loads(config), shown, lower=lower_needs)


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
