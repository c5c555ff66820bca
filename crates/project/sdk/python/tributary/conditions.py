"""Conditions, as children report them and as an aggregator returns them."""

from datetime import UTC, datetime
from typing import Literal, NotRequired, TypedDict

from . import Json, PluginError

__all__ = ["Condition", "Status", "create", "get", "is_true", "stamped"]

Status = Literal["True", "False", "Unknown"]
"""Whether a condition holds."""


class Condition(TypedDict):
    """An entry of a list of conditions. It is a dictionary, so it goes into a status as it is."""

    type: str
    status: Status
    reason: str
    """The cause, as one CamelCase word for programs."""
    message: str
    """The cause, for people."""
    observedGeneration: NotRequired[int]
    lastTransitionTime: NotRequired[str]


def create(type: str, status: bool | Status, reason: str, message: str = "") -> Condition:
    """A new condition. The host sets the time and the generation if the Aggregation owns it."""
    return {"type": type, "status": _read_status(status), "reason": reason, "message": message}


def get(conditions: object, type: str) -> Condition | None:
    """The first condition of this type in a list, such as a child's `status.conditions`.

    None, as the list or in it, is read as nothing, and a text that is absent or None as empty. A
    status may also be a boolean or in lower case, and any other word is read as `Unknown`. Raises
    PluginError if the list, an entry or a field is of the wrong type.
    """
    if conditions is None:
        return None
    if not isinstance(conditions, list):
        raise PluginError("conditions must be a list")
    entries = [_read(entry) for entry in conditions if entry is not None]
    return next((entry for entry in entries if entry["type"] == type), None)


def is_true(conditions: object, type: str) -> bool:
    """Whether `get` finds a condition of this type, with the status `True`."""
    found = get(conditions, type)
    return found is not None and found["status"] == "True"


def stamped(condition: Condition, previous: Condition | None, now: datetime) -> Condition:
    """A copy with a transition time: that of `previous` while the status is the same, else `now`.

    This is for a condition that the host does not stamp, such as one nested in a status field.
    """
    time = now.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
    if previous is not None and previous["status"] == condition["status"]:
        time = previous.get("lastTransitionTime") or time
    return {**condition, "lastTransitionTime": time}


def _read(entry: object) -> Condition:
    if not isinstance(entry, dict):
        raise PluginError("a condition must be an object")
    condition: Condition = {
        "type": _read_text(entry, "type"),
        "status": _read_status(entry.get("status")),
        "reason": _read_text(entry, "reason"),
        "message": _read_text(entry, "message"),
    }
    if (generation := entry.get("observedGeneration")) is not None:
        if isinstance(generation, bool) or not isinstance(generation, int):
            raise PluginError("a condition's observedGeneration must be an integer")
        condition["observedGeneration"] = generation
    if time := _read_text(entry, "lastTransitionTime"):
        condition["lastTransitionTime"] = time
    return condition


def _read_text(entry: Json, field: str) -> str:
    text = entry.get(field)
    if text is not None and not isinstance(text, str):
        raise PluginError(f"a condition's {field} must be a string")
    return text or ""


def _read_status(status: object) -> Status:
    if status is not None and not isinstance(status, bool | str):
        raise PluginError("a condition's status must be a string or a boolean")
    if status in (True, "True", "true"):
        return "True"
    return "False" if status in (False, "False", "false") else "Unknown"
