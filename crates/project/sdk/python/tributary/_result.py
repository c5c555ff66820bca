"""Checks what a plugin's functions return, and writes it as JSON."""

import json
import math
from collections.abc import Iterator
from datetime import timedelta

from . import Output, reconcile


def dump_output(output: Output | reconcile.Output) -> tuple[str | None, int | None]:
    """Returns the status, and the delay in milliseconds."""
    if not hasattr(output, "status") or not hasattr(output, "requeue_after"):
        raise TypeError(f"return an Output, such as Output(status), not {_type_name(output)}")
    return dump_object(output.status, "status"), _milliseconds(output.requeue_after)


def dump_children(output: reconcile.Output) -> list[tuple[str, str | None]]:
    """Returns each wanted child with its reason, and checks `held` and `finalized` too.

    Nothing but an empty list may pass for "no children", because that deletes them all.
    """
    _require(output, reconcile.Output, "the result", "a tributary.reconcile.Output")
    _require(output.children, (list, tuple), "children", "a list")
    _require(output.held, (list, tuple), "held", "a list")
    _require(output.finalized, bool, "finalized", "True or False")
    for index, held in enumerate(output.held):
        _require(held, reconcile.Held, f"held[{index}]", "a Held")
        for field, text in vars(held).items():
            _require_text(text, f"held[{index}].{field}", optional=field in ("name", "namespace"))
    children = []
    for index, child in enumerate(output.children):
        wanted = child if isinstance(child, reconcile.Wanted) else reconcile.Wanted(child)
        _require(wanted.object, dict, f"children[{index}]", "a JSON object (a dict)")
        _require_text(wanted.reason, f"children[{index}].reason", optional=True)
        children.append((dump(wanted.object, f"children[{index}]"), wanted.reason))
    return children


def _require(value: object, kinds: type | tuple[type, ...], name: str, what: str) -> None:
    if not isinstance(value, kinds):
        raise TypeError(f"{name} must be {what}, not {_type_name(value)}")


def _require_text(text: str | None, name: str, *, optional: bool) -> None:
    if text is not None or not optional:
        _require(text, str, name, "a str")
        dump(text, name)


def dump_object(value: object, name: str = "result") -> str | None:
    if value is None:
        return None
    if not isinstance(value, dict):
        raise TypeError(f"the {name} must be a JSON object (a dict), not {_type_name(value)}")
    return dump(value, name)


def dump(value: object, name: str = "result") -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        for problem in _problems(value, name, set()):
            raise type(error)(f"{problem}, which JSON cannot represent") from None
        raise
    if not text.isascii():
        # This raises an error for half of a surrogate pair, which the bindings would crash on.
        text.encode()
    return text


def _problems(value: object, path: str, seen: set[int]) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        if id(value) not in seen:
            seen.add(id(value))
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _problems(item, f"{path}[{key!r}]", seen)
    elif isinstance(value, float):
        if not math.isfinite(value):
            yield f"{path} is {value}"
    elif not isinstance(value, str | int | None):
        yield f"{path} is of type {_type_name(value)}"


def _milliseconds(delay: object) -> int | None:
    if delay is None:
        return None
    if not isinstance(delay, timedelta):
        raise TypeError(
            "requeue_after must be a timedelta, such as timedelta(seconds=30), "
            f"not {_type_name(delay)}"
        )
    # Rounded up: a plugin that is woken before its deadline would only have to ask again.
    return max(0, math.ceil(delay / timedelta(milliseconds=1)))


def _type_name(value: object) -> str:
    if isinstance(value, Output):
        return "an aggregator's Output"
    return "None" if value is None else type(value).__name__
