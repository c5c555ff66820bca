"""Gives each member of a Pool a ConfigMap."""

from typing import TypedDict

from tributary import PluginError, Subject
from tributary.reconcile import Input, Output, Wanted


class Config(TypedDict):
    greeting: str


def check(config: Config, subject: Subject) -> list[str]:
    """Names the fields that `reconcile` reads. It is shown no others."""
    if not isinstance(config.get("greeting"), str):
        raise PluginError("greeting must be a string")
    return ["/spec/members"] if subject.source is None else []


def reconcile(config: Config, given: Input) -> Output:
    members = given.parent.get("spec", {}).get("members")
    # An error changes nothing, while an empty list would delete every child.
    if not isinstance(members, list):
        raise PluginError("spec.members must be a list")
    children = []
    for member in members:
        config_map = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": f"{given.parent['metadata']['name']}-{member}"},
            "data": {"greeting": f"{config['greeting']}, {member}"},
        }
        children.append(Wanted(config_map, reason=f"spec.members lists {member}"))
    return Output(children)
