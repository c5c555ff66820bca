"""Leaves out finished Pods, and marks those that keep restarting as failed."""

from typing import TypedDict

from tributary import Json, PluginError, Subject


class Config(TypedDict):
    maxRestarts: int


def check(config: Config, subject: Subject) -> list[str]:
    """Names the fields that `transform` reads or passes on. It is shown no others."""
    if not isinstance(config.get("maxRestarts"), int):
        raise PluginError("maxRestarts must be a whole number")
    return ["/status/phase", "/status/conditions", "/status/containerStatuses/*/restartCount"]


def transform(config: Config, pod: Json) -> Json | None:
    status = pod.get("status", {})
    if status.get("phase") == "Succeeded":
        return None
    restarts = sum(it.get("restartCount", 0) for it in status.get("containerStatuses", []))
    if restarts > config["maxRestarts"]:
        status["phase"] = "Failed"
    return pod
