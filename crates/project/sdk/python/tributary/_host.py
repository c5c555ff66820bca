"""What `log`, `cache` and `prometheus` share, and what they call outside the sandbox."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from . import Group, Json, PluginError

IN_SANDBOX = sys.platform == "wasi"


@dataclass(frozen=True)
class Filter:
    """The keyword arguments of a call to `cache.read`."""

    cluster: str | None = None
    namespace: str | None = None
    name: str | None = None
    labels: str | None = None


def _print_log(level: str, message: str) -> None:
    print(f"{level}: {message}", file=sys.stderr)


def _fail(*_: object) -> NoReturn:
    raise PluginError("outside the sandbox, only a tributary.testing.Host can answer this call")


@dataclass
class Imports:
    write_log: Callable[[str, str], None] = _print_log
    read_cache: Callable[[str, Filter], list[Group]] = _fail
    query_prometheus: Callable[[str, str], Json | None] = _fail


native = Imports()
"""A `testing.Host` replaces these during a test."""


def require_text(optional: bool = False, **arguments: object) -> None:
    """The bindings crash on an argument of another type, and leave no traceback."""
    for name, value in arguments.items():
        if not isinstance(value, str) and not (optional and value is None):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")
