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
from datetime import UTC, datetime
from typing import Self, TypeVar

from . import Group, Input, Json, Output, _host
from ._host import Filter
from ._result import dump_object, dump_output

__all__ = ["Filter", "Host", "aggregate", "group", "transform"]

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


def group(source: str, objects: Iterable[Json]) -> Group:
    """A current group in the cluster `local`. Use `dataclasses.replace` to get any other."""
    return Group(source, "local", {}, "current", list(objects), [])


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


def transform(
    function: Callable[[_Config, Json], Json | None], config: _Config, obj: Json
) -> Json | None:
    """Calls a transform on a copy of the object, and checks the result as `aggregate` does."""
    return _parse(dump_object(function(*copy.deepcopy((config, obj)))))


def _parse(text: str | None) -> Json | None:
    return None if text is None else json.loads(text)
