"""Runs a plugin in an ordinary unit test or a debugger, with no WebAssembly and no cluster.

The plugin sees objects exactly as they are given: they are not sorted, and not cut down to what its
`check` asks for. Any other function, such as `check` or a step in pieces, can be called directly.

    settings = testing.group("settings", [{"data": {"minimum": "2"}}])
    with testing.Host(cache=lambda source, filter: [settings]) as host:
        output = testing.aggregate(aggregate, {}, groups=[testing.group("pods", [pod])])
    assert output.status == {"running": 1}
    assert host.logs == [("info", "counted 1 Pod")]
"""

import copy
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self, TypeVar

from . import Group, Input, Json, Output, _host
from ._host import Filter
from ._result import dump_children, dump_object, dump_output
from .reconcile import Held
from .reconcile import Input as ReconcileInput
from .reconcile import Output as ReconcileOutput

__all__ = [
    "Filter",
    "Host",
    "Outcome",
    "aggregate",
    "child_group",
    "group",
    "reconcile",
    "transform",
]

_Config = TypeVar("_Config")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Host:
    """Answers the plugin's imports inside a `with` block, and collects its log.

    `cache` is given the source and the filter. `prometheus` is given the endpoint and the
    expression, and returns None for a pending query. Either fails by raising PluginError. Without
    one of them, every such call fails.
    """

    logs: list[tuple[str, str]]
    """Each line's level (`debug`, `info`, `warn` or `error`) and message."""

    def __init__(
        self,
        *,
        cache: Callable[[str, Filter], list[Group]] | None = None,
        prometheus: Callable[[str, str], Json | None] | None = None,
    ) -> None:
        self.logs = []
        self._imports = _host.Imports(lambda level, message: self.logs.append((level, message)))
        if cache:
            self._imports.read_cache = cache
        if prometheus:
            self._imports.query_prometheus = prometheus

    def __enter__(self) -> Self:
        self._previous, _host.native = _host.native, self._imports
        return self

    def __exit__(self, *_: object) -> None:
        _host.native = self._previous


@dataclass(frozen=True)
class Outcome:
    """What a controller returned, after the way through JSON."""

    children: list[Json]
    reasons: list[str | None]
    """One for each of the children."""
    held: list[Held]
    status: Json | None
    finalized: bool
    requeue_after: timedelta | None


def group(source: str, objects: Iterable[Json]) -> Group:
    """A current group in the cluster `local`. Use `dataclasses.replace` to get any other."""
    return Group(source, "local", {}, "current", list(objects), [])


def child_group(name: str, api_version: str, kind: str, objects: Iterable[Json] = ()) -> Group:
    """The group for one entry of a Controller's `children`."""
    return replace(group(name, objects), cluster_labels={"apiVersion": api_version, "kind": kind})


def aggregate(
    function: Callable[[_Config, Input], Output],
    config: _Config,
    *,
    parent: Json | None = None,
    groups: Iterable[Group] = (),
    now: datetime = _EPOCH,
) -> Output:
    """Calls an aggregator on a copy of the input, and returns the output as the host would read it.

    A result that would crash the call in the sandbox raises the same exception here.
    """
    output = function(*copy.deepcopy((config, Input(parent or {}, list(groups), now))))
    status, _ = dump_output(output)
    return Output(_parse(status), output.requeue_after)


def reconcile(
    function: Callable[[_Config, ReconcileInput], ReconcileOutput],
    config: _Config,
    *,
    parent: Json | None = None,
    children: Iterable[Group] = (),
    sources: Iterable[Group] = (),
    now: datetime = _EPOCH,
    finalizing: bool = False,
) -> Outcome:
    """Calls a controller on a copy of the input, and checks the result as `aggregate` does."""
    given = ReconcileInput(parent or {}, list(children), list(sources), now, finalizing)
    output = function(*copy.deepcopy((config, given)))
    wanted = dump_children(output)
    status, _ = dump_output(output)
    return Outcome(
        children=[json.loads(text) for text, _ in wanted],
        reasons=[reason for _, reason in wanted],
        held=list(output.held),
        status=_parse(status),
        finalized=output.finalized,
        requeue_after=output.requeue_after,
    )


def transform(
    function: Callable[[_Config, Json], Json | None], config: _Config, obj: Json
) -> Json | None:
    """Calls a transform on a copy of the object, and checks the result as `aggregate` does."""
    return _parse(dump_object(function(*copy.deepcopy((config, obj)))))


def _parse(text: str | None) -> Json | None:
    return None if text is None else json.loads(text)
