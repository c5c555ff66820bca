"""Computes an aggregator in several calls, so that a change to one of many children is cheap.

The host cuts a large parent's children into consecutive pieces and keeps their partial results.
Wherever the cuts fall, the output must be that of `aggregate`. The host calls that instead when
there are few children, and when one of these functions fails.

A project exports the interface if a source file at its top level imports this module.
`aggregate.py` must then define `pieces = Pieces(summarize, merge, finish)`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from . import Input, Output

Config = TypeVar("Config")

Partial = TypeVar("Partial")
"""What some children come to. It passes between calls as JSON, and should stay small."""


@dataclass(frozen=True)
class Pieces(Generic[Config, Partial]):
    """The steps of an aggregator that works in pieces."""

    summarize: Callable[[Config, Input], Partial]
    """Reduces one piece to a partial result.

    The piece has only the groups that it has objects of, and their `missing` is empty. Its time is
    the Unix epoch, and no import but the log works.
    """
    merge: Callable[[Config, list[Partial]], Partial]
    """Combines the partial results of two or more consecutive pieces, which come in order."""
    finish: Callable[[Config, Input, Partial], Output]
    """Computes the output from the partial result of all the children.

    The input is that of `aggregate`, except that its groups have no objects.
    """
    check: Callable[[Config], list[str] | None] | None = None
    """Returns the JSON Pointers that `summarize` reads of the parent, or None for all that it gets.

    A PluginError is no fault: it says why this config must be computed whole. Without this
    function, `summarize` is shown only the parent's apiVersion, kind, name and namespace.
    """
