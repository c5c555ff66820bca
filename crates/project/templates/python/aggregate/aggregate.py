"""Counts a Pool's running Pods."""

from typing import TypedDict

from tributary import Input, Output, PluginError, Subject


class Config(TypedDict):
    minimum: int


def check(config: Config, subject: Subject) -> list[str]:
    """Names the fields that `aggregate` reads. It is shown no others."""
    if not isinstance(config.get("minimum"), int) or config["minimum"] < 0:
        raise PluginError("minimum must be a whole number, 0 or more")
    return [] if subject.source is None else ["/status/phase"]


def aggregate(config: Config, given: Input) -> Output:
    phases = [pod.get("status", {}).get("phase") for pod in given.children()]
    running = phases.count("Running")
    return Output({"running": running, "enough": running >= config["minimum"]})
